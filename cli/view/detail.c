/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/detail.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/options/words.h"
#include "shared/user/receipt/programs.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/gpus.h"

#define MAX_NODES 8
#define MAX_ROWS 16

static void begin(struct detail *detail, const char *subject, const struct heading headings[],
                  size_t count)
{
    *detail = (struct detail){.subject = subject, .column_count = count};
    memcpy(detail->headings, headings, count * sizeof *headings);
}

static void reserve(struct detail *detail, struct arena *arena, size_t rows)
{
    detail->cells = must(arena_alloc(arena, rows * detail->column_count + 1, sizeof(struct cell)));
}

static void add_row(struct detail *detail, const struct cell cells[])
{
    memcpy(&detail->cells[detail->row_count++ * detail->column_count], cells,
           detail->column_count * sizeof *cells);
}

static int by_load(const void *left, const void *right)
{
    const struct run_node *a = *(const struct run_node *const *)left;
    const struct run_node *b = *(const struct run_node *const *)right;
    int order = compare_numbers(b->usage.oom_kills.value, a->usage.oom_kills.value);
    if (!order)
        order = compare_numbers(b->usage.cpu_us.value, a->usage.cpu_us.value);
    return order ? order : compare_numbers(a - b, 0);
}

void detail_of_nodes(struct detail *detail, struct arena *arena, const struct run *run, bool all)
{
    static const struct heading headings[] = {{"", "NODE", CELL_TEXT},     {"", "CPUS", CELL_COUNT},
                                              {"", "BUSY", CELL_RATIO},    {"", "PEAK", CELL_BYTES},
                                              {"", "MEMORY", CELL_BYTES},  {"", "READ", CELL_BYTES},
                                              {"", "WRITTEN", CELL_BYTES}, {"", "OOM", CELL_COUNT}};
    begin(detail, "nodes", headings, COUNT_OF(headings));
    size_t count = run->per_node_count, shown = all || count < MAX_NODES ? count : MAX_NODES;
    if (count < 2)
        return;
    const struct run_node **nodes = must(arena_alloc(arena, count, sizeof *nodes));
    for (size_t i = 0; i < count; i++)
        nodes[i] = &run->per_node[i];
    if (shown < count) {
        qsort(nodes, count, sizeof *nodes, by_load);
        prose_add(&detail->footnote, "(the busiest and the idlest, %zu of %zu; --all shows more)",
                  shown, count);
    }
    reserve(detail, arena, shown);
    for (size_t i = 0; i < shown; i++) {
        const struct run_node *node = nodes[i < shown / 2 ? i : count - shown + i];
        add_row(detail, (struct cell[]){{.text = node->usage.node},
                                        {.whole = node->usage.cpus},
                                        {.real = node->cpu_efficiency},
                                        {.whole = node->usage.mem_peak_bytes},
                                        {.whole = run_node_limit(run, &node->usage)},
                                        {.whole = node->usage.read_bytes},
                                        {.whole = node->usage.write_bytes},
                                        {.whole = node->usage.oom_kills}});
    }
}

/* Where a column of a kind of row gets its cells. */
struct row_column {
    const struct key *key; /* NULL for the node and the result */
    bool is_node;
};

static const struct key *key_named(const struct row_kind *kind, const char *name)
{
    size_t next = 0;
    return key_find(kind->keys, &next, name);
}

static void choose_columns(struct detail *detail, struct row_column columns[],
                           const struct row_kind *kind)
{
    struct list_item item;
    for (const char *list = kind->columns; list_next(&list, &item);) {
        struct row_column column = {key_named(kind, item.text), text_is(item.text, "node")};
        struct heading heading = {"", "RESULT", CELL_ID};
        if (column.key)
            heading = (struct heading){"", column.key->title, CELL_TYPE_OF(column.key->unit)};
        else if (column.is_node)
            heading = (struct heading){"", "NODE", CELL_TEXT};
        columns[detail->column_count] = column;
        detail->headings[detail->column_count++] = heading;
    }
}

static struct cell result_of(const struct row_kind *kind, const void *row)
{
    return (struct cell){.own_text = result_in_words(key_number(key_named(kind, "oom_kills"), row),
                                                     key_number(key_named(kind, "signal"), row),
                                                     key_number(key_named(kind, "exit"), row))};
}

/* Slurm's names for the steps that no srun started mean nothing to most users. */
static struct step_usage in_plain_words(struct step_usage step)
{
    static const char *const names[][2] = {{"batch", PROGRAM_JOB_SCRIPT},
                                           {"extern", "ssh sessions"},
                                           {"interactive", "salloc's shell"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_is(step.id, names[i][0])) {
            snprintf(step.name, sizeof step.name, "%s", names[i][1]);
            snprintf(step.id, sizeof step.id, "-");
        }
    }
    return step;
}

/* Slurm keeps a step on each node for logins, whether or not there are any. */
static bool is_worth_a_row(const struct step_usage *step)
{
    return !text_is(step->id, "extern") || int_or(step->oom_kills, 0) ||
           int_or(step->cpu_us, 0) > UNUSED_NODE_MAX_CPU_US;
}

static struct rows rows_to_show(struct arena *arena, const struct node_usage *node,
                                enum row_kind_id id)
{
    if (id != ROWS_STEPS || !node->step_count)
        return rows_of(node, &row_kinds[id]);
    struct step_usage *steps = must(arena_alloc(arena, node->step_count, sizeof *steps));
    size_t count = 0;
    for (size_t i = 0; i < node->step_count; i++)
        if (is_worth_a_row(&node->steps[i]))
            steps[count++] = in_plain_words(node->steps[i]);
    return (struct rows){&row_kinds[id], steps, count};
}

static void add_rows(struct detail *detail, const struct row_column columns[], struct rows rows,
                     const char *node, size_t limit)
{
    for (size_t i = 0; i < rows.count && detail->row_count < limit; i++) {
        struct cell cells[DETAIL_MAX_COLUMNS] = {0};
        for (size_t j = 0; j < detail->column_count; j++) {
            if (columns[j].key)
                cells[j] = cell_of_key(columns[j].key, rows_at(rows, i));
            else if (columns[j].is_node)
                cells[j] = (struct cell){.text = node};
            else
                cells[j] = result_of(rows.kind, rows_at(rows, i));
        }
        add_row(detail, cells);
    }
}

/* A node keeps only its costliest steps. */
static void note_dropped_steps(struct detail *detail, const struct run *run)
{
    int64_t steps_run = 0;
    for (size_t i = 0; i < run->per_node_count; i++)
        steps_run += run->per_node[i].usage.steps_run.value;
    if (steps_run > (int64_t)detail->row_count)
        prose_add(&detail->footnote, "(the costliest %zu of %s)", detail->row_count,
                  human_count(steps_run).text);
}

static void tabulate(struct detail *detail, struct arena *arena, const struct run *run,
                     enum row_kind_id id, const struct row_kind *kind, bool all)
{
    struct row_column columns[DETAIL_MAX_COLUMNS] = {0};
    *detail = (struct detail){.subject = kind->plural};
    choose_columns(detail, columns, kind);

    /* Like programs are one row over all nodes; other rows stay with their node. */
    bool merged = id == ROWS_PROGRAMS;
    size_t count = merged ? run->program_count : 0;
    for (size_t i = 0; !merged && i < run->per_node_count; i++)
        count += rows_to_show(arena, &run->per_node[i].usage, id).count;
    if (count < kind->min_shown)
        return;
    size_t limit = all || merged || count < MAX_ROWS ? count : MAX_ROWS;
    reserve(detail, arena, limit);
    if (merged)
        add_rows(detail, columns, (struct rows){kind, run->programs, count}, NULL, limit);
    for (size_t i = 0; !merged && i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        add_rows(detail, columns, rows_to_show(arena, node, id), node->node, limit);
    }
    if (limit < count)
        prose_add(&detail->footnote, "(%zu of %zu; --all shows more)", limit, count);
    else if (id == ROWS_STEPS)
        note_dropped_steps(detail, run);
}

void detail_of_rows(struct detail *detail, struct arena *arena, const struct run *run,
                    enum row_kind_id id, bool all)
{
    tabulate(detail, arena, run, id, &row_kinds[id], all);
}

static bool tells_of_activity(const struct gpu_usage *gpu)
{
    return gpu->sm_permille.known || gpu->power_permille.known || gpu->xid.known ||
           gpu->ecc_uncorrected.known;
}

void detail_of_gpu_activity(struct detail *detail, struct arena *arena, const struct run *run,
                            bool all)
{
    struct row_kind kind = row_kinds[ROWS_GPUS];
    kind.plural = "activity of GPUs";
    kind.columns = "node,index,sm_permille,tensor_permille,bandwidth_permille,power_permille,"
                   "power_capped_s,throttled_s,ecc_uncorrected,xid";
    *detail = (struct detail){.subject = kind.plural};
    if (run_find_gpu(run, tells_of_activity).usage)
        tabulate(detail, arena, run, ROWS_GPUS, &kind, all);
}

void detail_of_figures(struct detail *detail, struct arena *arena, const struct run *run)
{
    static const struct heading headings[] = {{"", "FIGURE", CELL_ID}, {"", "VALUE", CELL_COUNT}};
    begin(detail, "figures", headings, COUNT_OF(headings));
    reserve(detail, arena, FIGURE_COUNT);
    for (enum figure id = 0; id < FIGURE_COUNT; id++) {
        const struct figure_info *figure = &figure_table[id];
        struct cell value = cell_of_number(run->figures[id], figure->unit);
        if (!cell_is_known(&value))
            continue;
        struct cell cells[] = {{.text = figure->description}, {0}};
        struct inert_text words =
            cell_for_people(&value, CELL_TYPE_OF(figure->unit), sizeof cells[1].own_text.text - 1);
        memcpy(cells[1].own_text.text, words.text, strlen(words.text) + 1);
        add_row(detail, cells);
    }
}
