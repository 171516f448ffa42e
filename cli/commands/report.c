/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/env/temp_file.h"
#include "cli/formats/formats.h"
#include "cli/options/words.h"
#include "cli/read/cache_file.h"
#include "cli/read/second_visit.h"
#include "cli/report/coverage.h"
#include "cli/report/metrics.h"
#include "cli/report/page.h"
#include "cli/report/savings.h"
#include "cli/report/suspect_table.h"
#include "shared/core/util/child.h"
#include "shared/user/run/profile.h"

#define KEY_COLUMNS 28
#define MAX_KEYS 2
#define DEFAULT_DAYS 30
#define MAX_FILE_BYTES ((size_t)256 * MIB)

enum {
    REPORT_BY = QUERY_OPTION_COUNT,
    REPORT_SUSPECTS,
    REPORT_PROMETHEUS,
    REPORT_OUTPUT,
};

static const struct command_option options[] = {
    QUERY_OPTIONS,
    {"by", "KEY", "what each row adds up; see below", 0},
    {"suspects", NULL, "list only the nodes on which several users' jobs go wrong", 0},
    {"prometheus", NULL, "print metrics for node_exporter's textfile folder", 0},
    {"output", "FILE", "replace this file, but only with a whole report", 0},
};

struct table_report {
    struct tally tally;
    bool has_suspects;
    struct placements placements;
};

static void place_run(void *placements, const struct run *run)
{
    placements_add(placements, run);
}

static void add_run(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct table_report *gathered = context;
    struct sums sums = sums_of(run, &site()->settings.policy);
    tally_add(&gathered->tally, run, &sums);
    if (gathered->has_suspects)
        second_visit_ask(place_run, &gathered->placements, run);
}

static void add_total(void *context, const struct run *group_key, const struct monthly_total *total)
{
    struct table_report *gathered = context;
    struct sums sums = sums_of_total(total);
    tally_add(&gathered->tally, group_key, &sums);
}

struct shown_sums {
    size_t count;
    enum sum items[SUM_COUNT];
};

/* People get a few, and those of the profile, the cost and the energy only if some run has them. */
static struct shown_sums columns_for(const struct tally *tally, const struct format *format)
{
    static const enum sum for_people[] = {
        SUM_RUNS,      SUM_FAILED,    SUM_CPU_HOURS, SUM_CPU_USED,  SUM_CPU_COMPUTE, SUM_CPU_LOST,
        SUM_GPU_HOURS, SUM_GPU_USED,  SUM_GPU_LOST,  SUM_GIB_HOURS, SUM_GIB_USED,    SUM_GIB_LOST,
        SUM_COST,      SUM_COST_LOST, SUM_KWH,       SUM_CO2};
    struct shown_sums columns = {0};
    for (enum sum sum = 0; !format->is_for_people && sum < SUM_COUNT; sum++)
        columns.items[columns.count++] = sum;
    for (size_t i = 0; format->is_for_people && i < COUNT_OF(for_people); i++) {
        struct cell total = sums_cell(&tally->total, for_people[i]);
        if (for_people[i] < SUM_COST || cell_is_known(&total))
            columns.items[columns.count++] = for_people[i];
    }
    return columns;
}

static void add_row(struct table *table, const struct shown_sums *columns, struct group_key key,
                    const struct sums *sums)
{
    struct cell cells[MAX_KEYS + SUM_COUNT] = {{.text = key.name}, {.text = key.user}};
    for (size_t i = 0; i < columns->count; i++)
        cells[table->count - columns->count + i] = sums_cell(sums, columns->items[i]);
    table_add(table, cells);
}

static void print_table(const struct tally *tally, const struct format *format, bool no_header)
{
    struct shown_sums columns = columns_for(tally, format);
    struct heading headings[MAX_KEYS + SUM_COUNT] = {tally->grouping->heading,
                                                     grouping_named("user")->heading};
    struct table table = {.format = format,
                          .headings = headings,
                          .count = 1 + tally->grouping->per_user,
                          .text_columns = KEY_COLUMNS,
                          .no_header = no_header};
    for (size_t i = 0; i < columns.count; i++)
        headings[table.count++] = sum_columns[columns.items[i]].heading;
    table_begin(&table);
    for (size_t i = 0; i < tally->count; i++)
        add_row(&table, &columns, tally->groups[i]->key, &tally->groups[i]->sums);
    if (format == &text_format && tally->count > 1)
        add_row(&table, &columns, (struct group_key){.name = "(total)"}, &tally->total);
    table_end(&table);
}

static void print_classes(const struct sums *total)
{
    if (!(class_hours_placed(&total->classes) > 0))
        return;
    double hours[CLASS_COUNT], left[CLASS_COUNT];
    sums_class_hours(hours, total);
    memcpy(left, hours, sizeof left);
    struct prose text = {"Where the CPU time went:"};
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        enum cpu_class most = class_take_largest(left);
        if (hours[most] > 0)
            prose_add(&text, "%s %s %s", i ? "," : "", class_title(most),
                      human_percent(hours[most] / total->waste.cpu.used.value).text);
    }
    prose_add(&text, ".");
    if (total->classes.profiled > 0)
        prose_add(
            &text,
            " COMPUTE is USED without MPI and threading, of only the runs that have a profile.");
    if (total->classes.spun >= WASTE_MIN_HOURS)
        prose_add(&text,
                  " Beside what was LOST, %s CPU-hours were spun away in deadlocks, uneven ranks "
                  "and idle threads, and count in the order.",
                  human_amount(total->classes.spun).text);
    putchar('\n');
    prose_write(stdout, "", "", text.text);
}

static void print_caption(const struct query *query, const struct tally *tally)
{
    const struct grouping *grouping = tally->grouping;
    struct prose caption = coverage_of(query, tally->runs_seen > 0);
    if (grouping->scope && tally->runs_seen)
        prose_add(&caption, " %s", grouping->scope);
    if (tally->count && grouping->order == ORDER_MOST_LOST)
        prose_add(&caption, " Most wasteful first.");
    if (tally->count)
        prose_add(&caption, " USED and LOST cover only what was measured.");
    if (tally->has_dropped)
        prose_add(&caption,
                  " A user had too many rows, of which the least are in " TALLY_OTHERS ".");
    coverage_add_left_out(&caption, query);
    coverage_add_approximate(&caption, &tally->total);
    if (tally->total.cost.energy_basis == ENERGY_PARTIAL)
        prose_add(&caption, " KWH is of only the runs whose energy is known.");
    fputs(tally->count ? "\n" : "", stdout);
    prose_write(stdout, "", "", caption.text);
    print_classes(&tally->total);
}

static void print_suspects_below(struct placements *placements)
{
    struct suspects suspects = suspects_among(placements);
    if (!suspects.count)
        return;
    puts("\nSuspect nodes:");
    suspects_print_table(&suspects, (struct table){.format = &text_format, .indent = "  "});
    prose_write(stdout, "", "", suspects_caption(&suspects).text);
}

static bool report_table(struct query *query, const struct grouping *grouping)
{
    const struct invocation *invocation = query->invocation;
    struct table_report gathered = {.tally = tally_of(grouping, 0),
                                    .has_suspects = invocation->format == &text_format};
    struct tally *tally = &gathered.tally;
    query->visit = add_run;
    query->visit_total = grouping->is_in_totals ? add_total : NULL;
    bool is_whole = query_run(query, &gathered);
    if (!query->scan.was_overtaken) {
        tally_sort(tally);
        print_table(tally, invocation->format, invocation->options[QUERY_NO_HEADER]);
        if (invocation->format != &text_format)
            coverage_warn(query, tally->runs_seen > 0);
        else if (is_whole || tally->count)
            print_caption(query, tally);
        print_suspects_below(&gathered.placements);
    }
    tally_free(tally);
    placements_free(&gathered.placements);
    return is_whole;
}

static void add_placements(void *placements, const struct run *run, size_t order)
{
    (void)order;
    placements_add(placements, run);
}

static bool report_suspects(struct query *query)
{
    const struct invocation *invocation = query->invocation;
    struct placements placements = {0};
    query->visit = add_placements;
    bool is_whole = query_run(query, &placements);
    struct suspects suspects = suspects_among(&placements);
    suspects_print_table(&suspects,
                         (struct table){.format = invocation->format,
                                        .no_header = invocation->options[QUERY_NO_HEADER]});
    if (invocation->format == &text_format) {
        fputs(suspects.count ? "\n" : "", stdout);
        prose_write(stdout, "", "", suspects_caption(&suspects).text);
    }
    coverage_warn(query, query->scan.visited > 0);
    placements_free(&placements);
    return is_whole;
}

/* A shorter period, or a choice among a user's runs, can leave out a kill. */
static bool has_all_runs_for_advice(const struct query *query)
{
    static const int filters[] = {QUERY_STATE, QUERY_OUTCOME, QUERY_NAME, QUERY_PARTITION,
                                  QUERY_ACCOUNT};
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        if (query->invocation->options[filters[i]])
            return false;
    return query->period.since.value <= query->scan.whole_since.value;
}

static bool report_page(struct query *query)
{
    struct overview overview;
    if (!query->invocation->operand_count)
        query->scan.whole_since = known_int(
            min(time(NULL), int_or(query->period.until, INT64_MAX)) - SAVINGS_DAYS * SEC_PER_DAY);
    query->scan.summaries = query->scan.whole_since.known;
    overview_begin(&overview, query->scan.whole_since);
    query->visit = overview_add;
    query->visit_total = overview_add_pruned;
    bool is_whole = query_run(query, &overview);
    if (query->scan.whole_since.known && !has_all_runs_for_advice(query))
        savings_doubt(&overview.of[FACET_KINDS]);
    overview_sort(&overview);
    if (!query->scan.was_overtaken)
        page_print(&overview, query, is_whole);
    overview_free(&overview);
    return is_whole;
}

static struct prose grouping_words(void)
{
    struct prose words = {""};
    for (size_t i = 0; grouping_at(i); i++)
        prose_add(&words, "%s%s",
                  !i                   ? ""
                  : grouping_at(i + 1) ? ", "
                                       : " or ",
                  grouping_at(i)->heading.key);
    return words;
}

static enum exit_status refuse_grouping(const char *typed)
{
    struct near_miss miss = {.typed = typed};
    for (size_t i = 0; grouping_at(i); i++)
        near_miss_consider(&miss, grouping_at(i)->heading.key);
    return usage_error(&report_command, "--by takes %s%s", grouping_words().text,
                       near_miss_hint(&miss, "").text);
}

static bool try_report(struct query *query)
{
    const struct invocation *invocation = query->invocation;
    const char *by = invocation->options[REPORT_BY];
    if (invocation->options[REPORT_PROMETHEUS])
        return metrics_report(query);
    if (invocation->options[REPORT_SUSPECTS])
        return report_suspects(query);
    if (invocation->format == &html_format && !by)
        return report_page(query);
    return report_table(query, by ? grouping_named(by) : grouping_at(0));
}

/* It takes no lock, so that nobody can hold it up. One that is overtaken has printed nothing. */
static bool print_report(struct query *query)
{
    for (const struct query unread = *query;; *query = unread) {
        bool is_whole = try_report(query);
        if (!query->scan.was_overtaken)
            return is_whole;
    }
}

/* False unless the report is worth more than the last one. */
static bool print_for_file(const void *argument)
{
    struct query query = *(const struct query *)argument;
    prose_set_columns(PROSE_COLUMNS);
    print_report(&query);
    return !query.is_cut_short;
}

/* The child never holds the file, and its crash is a failure like any other. */
static bool report_to_file(const struct query *query, const char *path)
{
    struct child_work work = {print_for_file, query, .max_output_bytes = MAX_FILE_BYTES,
                              .keeps_descriptors = true};
    struct buffer text = {0};
    bool is_done = child_run(&work, &text, NEVER) == CHILD_SUCCEEDED
                       ? file_replace(path, &text)
                       : print_error("the report failed, so %s is left as it was", path);
    free(text.bytes);
    return is_done;
}

/* Cron asks for these every few minutes. */
static bool metrics_to_file(struct query query, const char *path)
{
    struct cache_file cache;
    cache_file_open(&cache, path);
    query.scan.cache = &cache;
    bool is_done = report_to_file(&query, path);
    cache_file_close(&cache, !is_done);
    return is_done;
}

static enum exit_status report(const struct invocation *invocation)
{
    const char *by = invocation->options[REPORT_BY];
    const char *file = invocation->options[REPORT_OUTPUT];
    bool as_metrics = invocation->options[REPORT_PROMETHEUS] != NULL;
    if (by && !grouping_named(by))
        return refuse_grouping(by);
    if (as_metrics && invocation->format != &text_format)
        return usage_error(&report_command, "choose one of --%s and --prometheus",
                           invocation->format->name);
    if (as_metrics && by)
        return usage_error(&report_command, "choose one of --by and --prometheus");
    if (invocation->options[REPORT_SUSPECTS] && (by || as_metrics))
        return usage_error(&report_command, "choose one of --%s and --suspects",
                           by ? "by" : "prometheus");
    struct query query = {.by_end = true, .scan.summaries = true};
    if (query_parse(&query, invocation, DEFAULT_DAYS) != EXIT_OK)
        return EXIT_USAGE;
    bool has_cache = as_metrics && !invocation->operand_count && !slurm_scan_replaces_store();
    bool is_done = !file       ? print_report(&query)
                   : has_cache ? metrics_to_file(query, file)
                               : report_to_file(&query, file);
    return is_done ? EXIT_OK : EXIT_UNREADABLE;
}

static void print_groupings(FILE *out)
{
    struct prose text = {""};
    prose_add(&text,
              "KEY is %s. The first is the default. \"work\" is a user's kind of work, and \"gpu\" "
              "a model of GPU.",
              grouping_words().text);
    fputc('\n', out);
    prose_write(out, "", "", text.text);
}

const struct command report_command = {
    .name = "report",
    .summary = "totals, waste and cost: as a table, a page or metrics",
    .operands = "[JOB|FILE|DIR|-]...",
    .description =
        "Adds up the runs that you may read, of the last 30 days or in the files and\n"
        "folders given: the CPU-, GPU- and GiB-hours that they held, the share used, and\n"
        "the hours lost. A run counts, whole, in the period in which it ended.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes_format = format_prints_tables,
    .more_help = print_groupings,
    .examples = "  sreceipt report --since 2025-06-01 --until 2025-07-01\n"
                "  sreceipt report --by work --me\n"
                "  sreceipt report --by partition --csv captures/\n"
                "  sreceipt report --html --account physics --output physics.html\n",
    .run = report,
};
