/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/message.h"
#include "cli/formats/formats.h"
#include "cli/options/words.h"
#include "cli/select/query.h"
#include "cli/view/sorted_runs.h"
#include "shared/user/text/human.h"

#define DEFAULT_DAYS 7
#define MAX_COLUMNS 96
#define NAME_COLUMNS 18

#define FOR_SPREADSHEETS                                                                          \
    "job,rawid,name,user,account,partition,state,exit,submit,start,end,elapsed,limit,nodes,cpus," \
    "gpus,memory,cputime,peak,read,write,oom,cpu,mem,gpu,cpuwaste,gpuwaste,memwaste"

enum {
    LIST_SORT = QUERY_OPTION_COUNT,
    LIST_OUTPUT
};

static const struct command_option options[] = {
    QUERY_OPTIONS,
    {"sort", "COLUMNS", "oldest first by default; -cpu for descending", 0},
    {"output", "COLUMNS", "these columns; +gpus,peak adds to the usual ones", 'o'},
};

struct chosen {
    size_t count;
    const struct column *columns[MAX_COLUMNS];
    bool descending[MAX_COLUMNS];
};

static void refuse_column(const char *typed)
{
    struct near_miss miss = {.typed = typed};
    struct columns columns = columns_all();
    for (size_t i = 0; i < columns.count; i++) {
        near_miss_consider(&miss, columns.items[i].name);
        near_miss_consider(&miss, columns.items[i].heading.key);
    }
    usage_error(&list_command, "there is no column \"%s\"%s", typed,
                near_miss_hint(&miss, "").text);
}

/* A width, as in sacct's "JobName%30", is ignored. */
static bool choose(struct chosen *chosen, const char *list)
{
    struct list_item item;
    while (chosen->count < MAX_COLUMNS && list_next(&list, &item)) {
        item.text[strcspn(item.text, "%")] = '\0';
        const char *name = item.text + strspn(item.text, "+-");
        const struct column *column = column_named(name);
        if (!column) {
            refuse_column(name);
            return false;
        }
        chosen->descending[chosen->count] = *item.text == '-';
        chosen->columns[chosen->count++] = column;
    }
    return true;
}

static void choose_for_spreadsheets(struct chosen *chosen)
{
    choose(chosen, FOR_SPREADSHEETS);
    struct columns columns = columns_all();
    for (size_t i = 0; i < columns.count && chosen->count < MAX_COLUMNS; i++) {
        bool is_new = columns.items[i].places & COLUMN_IN_CSV;
        for (size_t j = 0; j < chosen->count; j++)
            is_new &= chosen->columns[j] != &columns.items[i];
        if (is_new)
            chosen->columns[chosen->count++] = &columns.items[i];
    }
}

/* The runs, and what they differ in. */
struct listed {
    struct sorted_runs runs;
    bool is_for_people;
    int64_t first_uid;
    struct short_text first_cluster; /* empty until a run names one */
    bool several_users;
    bool several_clusters;
    bool any_gpus;
    bool any_state_misleads; /* looked for only for people */
};

static bool state_misleads(const struct run *run)
{
    return run_went_wrong(run) && tone_of_state(run->state) != TONE_BAD;
}

static void add_run(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct listed *listed = context;
    struct short_text *cluster = &listed->first_cluster;
    if (!listed->runs.count)
        listed->first_uid = run->uid.value;
    if (run->cluster && !*cluster->text)
        snprintf(cluster->text, sizeof cluster->text, "%s", run->cluster);
    listed->several_users |= run->uid.value != listed->first_uid;
    listed->several_clusters |=
        run->cluster && strncmp(run->cluster, cluster->text, sizeof cluster->text - 1) != 0;
    listed->any_gpus |= run->gpu_utilisation.known;
    if (listed->is_for_people && !listed->any_state_misleads)
        listed->any_state_misleads = state_misleads(run);
    sorted_runs_add(&listed->runs, run);
}

/* A column that would say the same in every row makes room for the others. The outcome is there
 * where a state alone would mislead. */
static void choose_for_people(struct chosen *chosen, const struct listed *listed, const char *added)
{
    choose(chosen, listed->several_clusters ? "job,cluster,name" : "job,name");
    choose(chosen, listed->several_users ? "user,state" : "state");
    if (listed->any_state_misleads && !(added && strstr(added, "outcome")))
        choose(chosen, "outcome");
    if (listed->any_state_misleads && !(added && strstr(added, "cause")))
        choose(chosen, "cause");
    choose(chosen, "elapsed,time,cpu,mem");
    if (listed->any_gpus)
        choose(chosen, "gpu");
}

static void print_table(struct listed *listed, const struct invocation *invocation)
{
    const struct format *format = invocation->format;
    const char *output = invocation->options[LIST_OUTPUT];
    struct chosen chosen = {0};
    bool usual = !output || *output == '+';
    if (usual && format->is_for_people)
        choose_for_people(&chosen, listed, output);
    else if (usual)
        choose_for_spreadsheets(&chosen);
    if (usual && !format->is_for_people && listed->several_clusters)
        choose(&chosen, "cluster");
    choose(&chosen, output);
    struct heading headings[MAX_COLUMNS];
    for (size_t i = 0; i < chosen.count; i++)
        headings[i] = chosen.columns[i]->heading;
    struct table table = {.format = format,
                          .headings = headings,
                          .count = chosen.count,
                          .text_columns = usual ? NAME_COLUMNS : 0,
                          .no_header = invocation->options[QUERY_NO_HEADER]};
    table_begin(&table);
    for (size_t row = 0; row < listed->runs.count; row++) {
        const struct run *run = sorted_runs_at(&listed->runs, row);
        struct cell cells[MAX_COLUMNS];
        for (size_t i = 0; i < chosen.count; i++)
            cells[i] = column_cell(chosen.columns[i], run);
        table_add(&table, cells);
    }
    table_end(&table);
}

static void print_whole_runs(struct sorted_runs *runs, const struct format *format)
{
    struct document document = {0};
    for (; document.count < runs->count; document.count++)
        format->list_run(&document, sorted_runs_at(runs, document.count));
    format->end_document(&document);
}

static enum exit_status list(const struct invocation *invocation)
{
    const char *output = invocation->options[LIST_OUTPUT];
    struct listed listed = {.is_for_people = invocation->format->is_for_people};
    struct query query = {.visit = add_run, .scan.summaries = true};
    struct chosen keys = {0};
    if (query_parse(&query, invocation, DEFAULT_DAYS) != EXIT_OK ||
        !choose(&keys, invocation->options[LIST_SORT]) || !choose(&(struct chosen){0}, output))
        return EXIT_USAGE;
    listed.runs = (struct sorted_runs){
        .keys = keys.columns, .descending = keys.descending, .key_count = keys.count};
    bool whole = query_run(&query, &listed);
    sorted_runs_sort(&listed.runs);
    if (invocation->format->list_run && !output)
        print_whole_runs(&listed.runs, invocation->format);
    else
        print_table(&listed, invocation);
    if (whole && !listed.runs.count && invocation->format->is_for_people &&
        query.period.since.known)
        print_error("no such jobs since %s; --since 90d looks further back",
                    human_moment(query.period.since.value).text);
    else if (whole && !listed.runs.count && invocation->format->is_for_people)
        print_error("no such jobs");
    sorted_runs_free(&listed.runs);
    return whole ? EXIT_OK : EXIT_UNREADABLE;
}

const struct command list_command = {
    .name = "list",
    .summary = "recent jobs, a row each",
    .operands = "[JOB|FILE|DIR|-]...",
    .description = "Lists your jobs of the last 7 days, or those in the files and folders given.\n"
                   "TIME, CPU, MEM and GPU are the shares of the request that were used.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes_format = format_prints_tables,
    .more_help = columns_print_names,
    .examples = "  sreceipt list --since yesterday --state FAILED,OOM\n"
                "  sreceipt list --name 'train*' --sort -peak -o +start,peak\n"
                "  sreceipt list --csv --since 2025-01-01 >jobs.csv\n",
    .run = list,
};
