#include "cli/view/detail.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/view/charts.h"

#define SPARK_CELLS 48
#define MAX_NODES 8
#define MAX_ROWS 16
#define TEXT_COLUMNS 20

static void print_sparkline(const struct chart *chart, bool blocks)
{
    static const char *const bars[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                       "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char plain[] = "_.:-=+*#";
    size_t count = chart->points.count, per_cell = (count + SPARK_CELLS - 1) / SPARK_CELLS;
    printf("  %-8s ", chart->label);
    for (size_t first = 0; first < count; first += per_cell) {
        maybe_int value = UNKNOWN_INT;
        for (size_t i = first; i < first + per_cell && i < count; i++)
            value = maybe_max(value, chart->points.items[i]);
        int level = (int)((double)value.value / (double)chart_top(chart) * 7 + 0.5);
        if (!value.known)
            putchar(' ');
        else if (blocks)
            fputs(bars[level], stdout);
        else
            putchar(plain[level]);
    }
    printf("  up to %s\n", chart->words(chart->points.largest.value).text);
}

void detail_print_timeline(const struct run *run, const struct receipt_style *style)
{
    const struct run_node *node = run->fullest ? run->fullest : run->per_node;
    struct charts charts = {0};
    if (run->per_node_count)
        charts_of(&charts, run, &node->usage);
    if (!charts.count || charts.items[0].points.count < 4)
        return;
    printf("\nOver time");
    if (run->per_node_count > 1)
        printf(" on %s", human_text(node->usage.node, CHARSET_ASCII, TEXT_COLUMNS).text);
    puts(", where full height is the limit:");
    for (size_t i = 0; i < charts.count; i++)
        print_sparkline(&charts.items[i], style->blocks);
}

static maybe_real ratio(maybe_int part, double whole)
{
    return part.known && whole > 0 ? known_real((double)part.value / whole) : UNKNOWN_REAL;
}

#define BEGIN_TABLE(format, headings) begin_table(format, headings, COUNT_OF(headings))

static struct table begin_table(enum format format, const struct heading headings[], size_t count)
{
    struct table table = {.format = format,
                          .headings = headings,
                          .count = count,
                          .indent = "  ",
                          .text_columns = TEXT_COLUMNS};
    putchar('\n');
    table_begin(&table);
    return table;
}

static void end_table(struct table *table, size_t shown, size_t count, const char *which)
{
    table_end(table);
    if (shown < count)
        printf("  (%s%zu of %zu; --all shows more)\n", which, shown, count);
}

static int by_load(const void *left, const void *right)
{
    const struct node_usage *a = *(const struct node_usage *const *)left;
    const struct node_usage *b = *(const struct node_usage *const *)right;
    int order = compare_numbers(b->oom_kills.value, a->oom_kills.value);
    if (!order)
        order = compare_numbers(b->cpu_us.value, a->cpu_us.value);
    return order ? order : compare_numbers(a - b, 0);
}

static void print_nodes(const struct run *run, enum format format, bool all)
{
    static const struct heading headings[] = {{"", "NODE", CELL_TEXT},     {"", "CPUS", CELL_COUNT},
                                              {"", "BUSY", CELL_RATIO},    {"", "PEAK", CELL_BYTES},
                                              {"", "MEMORY", CELL_BYTES},  {"", "READ", CELL_BYTES},
                                              {"", "WRITTEN", CELL_BYTES}, {"", "OOM", CELL_COUNT}};
    size_t count = run->per_node_count, shown = all || count < MAX_NODES ? count : MAX_NODES;
    const struct node_usage **nodes = must(calloc(count, sizeof *nodes));
    for (size_t i = 0; i < count; i++)
        nodes[i] = &run->per_node[i].usage;
    if (shown < count)
        qsort(nodes, count, sizeof *nodes, by_load);
    struct table table = BEGIN_TABLE(format, headings);
    for (size_t i = 0; i < shown; i++) {
        const struct node_usage *node = nodes[i < shown / 2 ? i : count - shown + i];
        double held_us = (double)node->cpus.value * (double)run->elapsed_s.value * 1e6;
        table_add(&table, (struct cell[]){{.text = node->node},
                                          {.whole = node->cpus},
                                          {.real = ratio(node->cpu_us, held_us)},
                                          {.whole = node->mem_peak_bytes},
                                          {.whole = run_node_limit(run, node)},
                                          {.whole = node->read_bytes},
                                          {.whole = node->write_bytes},
                                          {.whole = node->oom_kills}});
    }
    end_table(&table, shown, count, "the busiest and the idlest, ");
    free(nodes);
}

static void print_gpus(const struct run *run, enum format format, size_t limit, size_t count)
{
    static const struct heading headings[] = {{"", "GPU", CELL_TEXT},   {"", "MODEL", CELL_TEXT},
                                              {"", "BUSY", CELL_RATIO}, {"", "IDLE", CELL_SECONDS},
                                              {"", "PEAK", CELL_BYTES}, {"", "MEMORY", CELL_BYTES},
                                              {"", "ENERGY", CELL_ID}};
    struct table table = BEGIN_TABLE(format, headings);
    size_t shown = 0;
    for (const struct run_node *node = run->per_node; node < run->per_node + run->per_node_count;
         node++) {
        for (size_t i = 0; i < node->usage.gpu_count && shown < limit; i++, shown++) {
            const struct gpu_usage *gpu = &node->usage.gpus[i];
            struct cell cells[] = {{0},
                                   {.text = *gpu->model ? gpu->model : NULL},
                                   {.real = ratio(gpu->util_permille, 1000)},
                                   {.whole = gpu->idle_s},
                                   {.whole = gpu->mem_peak_bytes},
                                   {.whole = gpu->mem_total_bytes},
                                   {0}};
            snprintf(cells[0].own_text.text, sizeof cells[0].own_text.text, "%.24s:%d",
                     node->usage.node ? node->usage.node : "", (int)gpu->index.value);
            if (gpu->energy_mj.known)
                cells[6].own_text = human_energy(gpu->energy_mj.value);
            table_add(&table, cells);
        }
    }
    end_table(&table, shown, count, "");
}

static struct cell step_result(const struct step_usage *step)
{
    struct cell cell = {0};
    char *text = cell.own_text.text;
    if (int_or(step->oom_kills, 0))
        cell.text = "out of memory";
    else if (int_or(step->exit_signal, 0))
        snprintf(text, sizeof cell.own_text.text, "signal %d", (int)step->exit_signal.value);
    else if (step->exit_code.known)
        snprintf(text, sizeof cell.own_text.text, step->exit_code.value ? "exit %d" : "ok",
                 (int)step->exit_code.value);
    return cell;
}

static void print_steps(const struct run *run, enum format format, size_t limit, size_t count)
{
    static const struct heading headings[] = {
        {"", "STEP", CELL_TEXT},       {"", "NODE", CELL_TEXT},           {"", "TASKS", CELL_COUNT},
        {"", "ELAPSED", CELL_SECONDS}, {"", "CPUTIME", CELL_CPU_SECONDS}, {"", "PEAK", CELL_BYTES},
        {"", "RESULT", CELL_ID}};
    struct table table = BEGIN_TABLE(format, headings);
    size_t shown = 0;
    int64_t steps_run = 0;
    for (const struct run_node *node = run->per_node; node < run->per_node + run->per_node_count;
         node++) {
        steps_run += node->usage.steps_run.value;
        for (size_t i = 0; i < node->usage.step_count && shown < limit; i++, shown++) {
            const struct step_usage *step = &node->usage.steps[i];
            table_add(&table, (struct cell[]){{.text = step->id},
                                              {.text = node->usage.node},
                                              {.whole = step->tasks},
                                              {.whole = step->elapsed_s},
                                              {.real = ratio(step->cpu_us, 1e6)},
                                              {.whole = step->mem_peak_bytes},
                                              step_result(step)});
        }
    }
    end_table(&table, shown, count, "");
    if (shown == count && steps_run > (int64_t)count)
        printf("  (the costliest %zu of %s)\n", count, human_count(steps_run).text);
}

void detail_print_tables(const struct run *run, enum format format, bool all)
{
    size_t gpus = 0, steps = 0, limit = all ? SIZE_MAX : MAX_ROWS;
    for (size_t i = 0; i < run->per_node_count; i++) {
        gpus += run->per_node[i].usage.gpu_count;
        steps += run->per_node[i].usage.step_count;
    }
    if (run->per_node_count > 1)
        print_nodes(run, format, all);
    if (gpus)
        print_gpus(run, format, limit, gpus);
    if (steps > 1)
        print_steps(run, format, limit, steps);
}
