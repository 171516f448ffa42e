#include <search.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/formats/formats.h"
#include "cli/formats/table.h"
#include "cli/read/totals.h"
#include "cli/select/query.h"
#include "shared/run/failure.h"
#include "shared/run/waste.h"
#include "shared/text/human.h"
#include "shared/text/prose.h"

#define DEFAULT_DAYS 30
#define KEY_COLUMNS 28

enum {
    REPORT_BY = QUERY_OPTION_COUNT
};

static const struct command_option options[] = {
    QUERY_OPTIONS,
    {"by", "KEY", "user (the default), account, partition or name", 0},
};

static const struct grouping {
    struct heading heading;
    size_t offset;
    bool is_in_totals; /* of pruned runs */
} groupings[] = {
    {{"user", "USER", CELL_TEXT}, offsetof(struct run, user), true},
    {{"account", "ACCOUNT", CELL_TEXT}, offsetof(struct run, account), true},
    {{"partition", "PARTITION", CELL_TEXT}, offsetof(struct run, partition), true},
    {{"name", "NAME", CELL_TEXT}, offsetof(struct run, name), false},
};

struct group {
    const char *key; /* NULL for the runs that do not say */
    int64_t runs;
    int64_t failed;
    struct waste waste;
};

struct tally {
    const struct grouping *grouping;
    struct arena arena;
    void *tree;
    struct group **groups;
    size_t count;
    size_t capacity;
};

static int by_key(const void *left, const void *right)
{
    const char *a = ((const struct group *)left)->key, *b = ((const struct group *)right)->key;
    return a && b ? strcmp(a, b) : !a - !b;
}

static struct group *group_for(struct tally *tally, const char *key)
{
    struct group *const *found = tfind(&(struct group){.key = key}, &tally->tree, by_key);
    if (found)
        return *found;
    struct group *group = must(arena_alloc(&tally->arena, 1, sizeof *group));
    group->key = key ? must(arena_copy(&tally->arena, key, strlen(key))) : NULL;
    must(tsearch(group, &tally->tree, by_key));
    tally->groups = must(
        arena_grow(&tally->arena, tally->groups, tally->count, &tally->capacity, sizeof group));
    return tally->groups[tally->count++] = group;
}

static struct group *group_of(struct tally *tally, const struct run *run)
{
    return group_for(tally, *(const char *const *)((const char *)run + tally->grouping->offset));
}

static void add_run(void *context, const struct run *run, size_t order)
{
    (void)order;
    if (run->phase == PHASE_PENDING)
        return;
    struct group *group = group_of(context, run);
    struct waste waste = waste_of(run);
    group->runs++;
    group->failed += run_has_failed(run);
    waste_add(&group->waste, &waste);
}

static void add_pruned(void *context, const struct run *likeness, const struct monthly_total *total)
{
    struct group *group = group_of(context, likeness);
    group->runs += total->runs;
    group->failed += total->failed;
    waste_add(&group->waste, &total->waste);
}

static int worst_first(const void *left, const void *right)
{
    const struct group *a = *(const struct group *const *)left,
                       *b = *(const struct group *const *)right;
    double lost_a = waste_cost(&a->waste), lost_b = waste_cost(&b->waste);
    return lost_a != lost_b ? (lost_a > lost_b ? -1 : 1) : by_key(a, b);
}

static void add_row(struct table *table, const struct group *group)
{
    const struct hours *hours[] = {&group->waste.cpu, &group->waste.gpu, &group->waste.mem};
    struct cell cells[3 + 3 * COUNT_OF(hours)] = {{.text = group->key},
                                                  {.whole = known_int(group->runs)},
                                                  {.whole = known_int(group->failed)}};
    for (size_t i = 0; i < COUNT_OF(hours); i++) {
        cells[3 + 3 * i].real = hours[i]->allocated;
        cells[4 + 3 * i].real = hours_efficiency(hours[i]);
        if (cells[4 + 3 * i].real.known || !(hours[i]->allocated.value > 0))
            cells[5 + 3 * i].real = hours[i]->wasted;
    }
    table_add(table, cells);
}

static void print_groups(const struct tally *tally, const struct invocation *invocation)
{
    const struct format *format = invocation->format;
    const struct heading headings[] = {
        tally->grouping->heading,
        {"runs", "RUNS", CELL_COUNT},
        {"failed", "FAILED", CELL_COUNT},
        {"cpu_hours", "CPU-H", CELL_HOURS},
        {"cpu_efficiency", "USED", CELL_RATIO},
        {"cpu_hours_wasted", "LOST", CELL_HOURS},
        {"gpu_hours", "GPU-H", CELL_HOURS},
        {"gpu_utilisation", "USED", CELL_RATIO},
        {"gpu_hours_wasted", "LOST", CELL_HOURS},
        {"gib_hours", "GIB-H", CELL_HOURS},
        {"mem_efficiency", "USED", CELL_RATIO},
        {"gib_hours_wasted", "LOST", CELL_HOURS},
    };
    struct table table = {.format = format,
                          .headings = headings,
                          .count = COUNT_OF(headings),
                          .text_columns = KEY_COLUMNS,
                          .no_header = invocation->options[QUERY_NO_HEADER]};
    struct group total = {.key = "(total)"};
    table_begin(&table);
    for (size_t i = 0; i < tally->count; i++) {
        add_row(&table, tally->groups[i]);
        total.runs += tally->groups[i]->runs;
        total.failed += tally->groups[i]->failed;
        waste_add(&total.waste, &tally->groups[i]->waste);
    }
    if (format == &text_format && tally->count > 1)
        add_row(&table, &total);
    table_end(&table);
}

static void print_coverage(const struct query *query, const struct tally *tally)
{
    const struct scan *scan = &query->scan;
    struct prose prose = {""};
    prose_add(&prose, tally->count ? "Runs" : "No runs");
    if (query->period.since.known)
        prose_add(&prose, " from %s", human_moment(query->period.since.value).text);
    if (query->period.until.known)
        prose_add(&prose, " until %s", human_moment(query->period.until.value).text);
    if (query->invocation->operand_count)
        prose_add(&prose, " in what was named.");
    else if (slurm_scan_replaces_store())
        prose_add(&prose, " that sacct shows you.");
    else
        prose_add(&prose, " of the %zu user%s whose captures you may read.", scan->users_read,
                  human_plural((int64_t)scan->users_read));
    if (scan->users_closed)
        prose_add(&prose, " Those of %zu more are closed to you.", scan->users_closed);
    if (query->pruned_runs_counted)
        prose_add(&prose, " Of these, %s were pruned, and count by their monthly totals.",
                  human_count(query->pruned_runs_counted).text);
    if (query->pruned_runs_left_out)
        prose_add(&prose,
                  " Up to %s pruned runs are left out: their totals are of whole months, with no "
                  "names or states.",
                  human_count(query->pruned_runs_left_out).text);
    if (query->invocation->format != &text_format &&
        (scan->users_closed || query->pruned_runs_left_out))
        print_error("%s", prose.text);
    if (query->invocation->format != &text_format)
        return;
    if (tally->count)
        prose_add(&prose, " Most wasteful first. USED and LOST cover only what was measured.");
    fputs(tally->count ? "\n" : "", stdout);
    prose_write(stdout, "", "", prose.text);
}

static void keep_node(void *group)
{
    (void)group;
}

static enum exit_status report(const struct invocation *invocation)
{
    const char *by = invocation->options[REPORT_BY];
    struct tally tally = {.grouping = by ? NULL : groupings};
    for (size_t i = 0; i < COUNT_OF(groupings); i++)
        if (text_is(by, groupings[i].heading.key))
            tally.grouping = &groupings[i];
    if (!tally.grouping)
        return usage_error(&report_command, "--by takes user, account, partition or name");
    struct query query = {.by_end = true,
                          .everyone = true,
                          .visit = add_run,
                          .visit_total = tally.grouping->is_in_totals ? add_pruned : NULL,
                          .context = &tally,
                          .scan.brief = true};
    if (query_parse(&query, invocation, DEFAULT_DAYS) != EXIT_OK)
        return EXIT_USAGE;
    bool whole = query_run(&query);
    if (tally.count)
        qsort(tally.groups, tally.count, sizeof *tally.groups, worst_first);
    print_groups(&tally, invocation);
    if (whole || tally.count)
        print_coverage(&query, &tally);
    tdestroy(tally.tree, keep_node);
    arena_free(&tally.arena);
    return whole ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command report_command = {
    .name = "report",
    .summary = "totals, efficiency and waste by user, account, partition or name",
    .operands = "[JOB|FILE|DIR|-]...",
    .description =
        "Adds up the runs that you may read, of the last 30 days or in the files and\n"
        "folders given: the CPU-, GPU- and GiB-hours that they held, the share used, and\n"
        "the hours lost. A run counts, whole, in the period in which it ended.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes_format = format_prints_tables,
    .examples = "  sreceipt report --since 2025-06-01 --until 2025-07-01\n"
                "  sreceipt report --by name --user \"$USER\"\n"
                "  sreceipt report --by partition --csv captures/\n",
    .run = report,
};
