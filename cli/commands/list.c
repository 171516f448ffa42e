#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/formats/run_json.h"
#include "cli/read/collection.h"
#include "cli/select/query.h"
#include "cli/view/columns.h"
#include "shared/text/human.h"

#define DEFAULT_DAYS 7
#define MAX_COLUMNS 64
#define NAME_COLUMNS 18

#define FOR_PEOPLE "state,elapsed,time,cpu,mem"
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

static bool choose(struct chosen *chosen, const char *list)
{
    struct list_item item;
    while (chosen->count < MAX_COLUMNS && list_next(&list, &item)) {
        const struct column *column = column_named(item.text + strspn(item.text, "+-"));
        if (!column) {
            usage_error(&list_command, "there is no column \"%s\"", item.text);
            return false;
        }
        chosen->descending[chosen->count] = *item.text == '-';
        chosen->columns[chosen->count++] = column;
    }
    return true;
}

static int by_chosen(const void *left, const void *right, void *context)
{
    const struct run *a = *(const struct run *const *)left, *b = *(const struct run *const *)right;
    const struct chosen *keys = context;
    for (size_t i = 0; i < keys->count; i++) {
        struct cell of_a = column_cell(keys->columns[i], a),
                    of_b = column_cell(keys->columns[i], b);
        int order = cell_compare(&of_a, &of_b);
        if (order)
            return keys->descending[i] ? -order : order;
    }
    int order = compare_numbers(int_or(a->start_at, INT64_MAX), int_or(b->start_at, INT64_MAX));
    return order ? order : run_compare_ids(a, b);
}

/* A column that would say the same in every row makes room for the others. */
static void choose_usual(struct chosen *chosen, enum format format, const struct run *const runs[],
                         size_t count)
{
    bool several_users = false, any_gpus = false;
    for (size_t i = 0; i < count; i++) {
        several_users |= runs[i]->uid.value != runs[0]->uid.value;
        any_gpus |= runs[i]->gpu_utilisation.known;
    }
    if (format == FORMAT_TEXT)
        choose(chosen, several_users ? "job,name,user," FOR_PEOPLE : "job,name," FOR_PEOPLE);
    else
        choose(chosen, FOR_SPREADSHEETS);
    if (format == FORMAT_TEXT && any_gpus)
        choose(chosen, "gpu");
}

static void print_table(const struct run *const runs[], size_t count, enum format format,
                        const char *output)
{
    struct chosen chosen = {0};
    bool usual = !output || *output == '+';
    if (usual)
        choose_usual(&chosen, format, runs, count);
    choose(&chosen, output);
    struct heading headings[MAX_COLUMNS];
    for (size_t i = 0; i < chosen.count; i++)
        headings[i] = chosen.columns[i]->heading;
    struct table table = {.format = format,
                          .headings = headings,
                          .count = chosen.count,
                          .text_columns = usual ? NAME_COLUMNS : 0};
    table_begin(&table);
    for (size_t row = 0; row < count; row++) {
        struct cell cells[MAX_COLUMNS];
        for (size_t i = 0; i < chosen.count; i++)
            cells[i] = column_cell(chosen.columns[i], runs[row]);
        table_add(&table, cells);
    }
    table_end(&table);
}

static void print_json(const struct run *const runs[], size_t count)
{
    struct json_output output = {0};
    for (size_t i = 0; i < count; i++)
        json_output_add(&output, run_json(runs[i], RUN_BRIEF));
    json_output_end(&output);
}

static enum exit_status list(const struct invocation *invocation)
{
    const char *output = invocation->options[LIST_OUTPUT];
    struct collection collection = {0};
    struct query query = {.visit = collection_add, .context = &collection};
    struct chosen keys = {0};
    if (query_parse(&query, invocation, DEFAULT_DAYS) != EXIT_OK ||
        !choose(&keys, invocation->options[LIST_SORT]) || !choose(&(struct chosen){0}, output))
        return EXIT_USAGE;
    bool whole = query_run(&query);
    const struct run **runs = collection_runs(&collection);
    qsort_r(runs, collection.count, sizeof *runs, by_chosen, &keys);
    if (query.format == FORMAT_JSON && !output)
        print_json(runs, collection.count);
    else
        print_table(runs, collection.count, query.format, output);
    if (whole && !collection.count && query.format == FORMAT_TEXT && query.period.since.known)
        print_error("no such jobs since %s; --since 90d looks further back",
                    human_moment(query.period.since.value).text);
    else if (whole && !collection.count && query.format == FORMAT_TEXT)
        print_error("no such jobs");
    arena_free(&collection.arena);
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
    .more_help = columns_print_names,
    .examples = "  sreceipt list --since yesterday --state FAILED,OOM\n"
                "  sreceipt list --name 'train*' --sort -peak -o +start,peak\n"
                "  sreceipt list --csv --since 2025-01-01 >jobs.csv\n",
    .run = list,
};
