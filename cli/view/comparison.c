/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/comparison.h"

#include "cli/env/message.h"
#include "shared/user/run/failure.h"

/* Like runs differ by less than this share of the larger figure. */
#define NOISE 0.1
#define EXACT 0
#define MAX_PROGRAM_CHANGES 5

const char *const topic_labels[TOPIC_COUNT] = {
    [TOPIC_OUTCOME] = "Outcome",   [TOPIC_REQUEST] = "Request", [TOPIC_NODES] = "Nodes",
    [TOPIC_PROGRAMS] = "Programs", [TOPIC_TIME] = "Time",       [TOPIC_USE] = "Use",
    [TOPIC_SCALING] = "Scaling",
};

#define MIN_SECONDS 3
#define MIN_BYTES (16.0 * MIB)
#define MIN_SHARE 0.05

static const struct aspect_rule {
    enum topic topic;
    const char *label;
    const char *column;
    double min_change; /* in the column's unit; EXACT for what is not measured */
} rules[] = {
    {TOPIC_OUTCOME, "state", "state", EXACT},
    {TOPIC_OUTCOME, "cause", "cause", EXACT},
    {TOPIC_REQUEST, "script", "script", EXACT},
    {TOPIC_REQUEST, "partition", "partition", EXACT},
    {TOPIC_REQUEST, "QOS", "qos", EXACT},
    {TOPIC_REQUEST, "nodes", "nodes", EXACT},
    {TOPIC_REQUEST, "CPUs", "cpus", EXACT},
    {TOPIC_REQUEST, "GPUs", "gpus", EXACT},
    {TOPIC_REQUEST, "memory", "memory", EXACT},
    {TOPIC_REQUEST, "time limit", "limit", EXACT},
    {TOPIC_NODES, "ran on", "nodelist", EXACT},
    {TOPIC_TIME, "waited", "wait", 60},
    {TOPIC_TIME, "elapsed", "elapsed", MIN_SECONDS},
    {TOPIC_USE, "CPU time", "cputime", 1},
    {TOPIC_USE, "CPUs busy", "cpu", MIN_SHARE},
    {TOPIC_USE, "peak memory", "peak", MIN_BYTES},
    {TOPIC_USE, "mapped files", "mapped", MIN_BYTES},
    {TOPIC_USE, "GPUs busy", "gpu", MIN_SHARE},
    {TOPIC_USE, "read", "read", MIN_BYTES},
    {TOPIC_USE, "written", "write", MIN_BYTES},
};

_Static_assert(COUNT_OF(rules) <= COMPARISON_MAX_ASPECTS, "raise COMPARISON_MAX_ASPECTS");

static double amount_of(const struct cell *cell)
{
    return cell->real.known ? cell->real.value : (double)cell->whole.value;
}

static bool differ(const struct cell cells[2], double min_change)
{
    if (min_change <= EXACT)
        return cell_compare(&cells[0], &cells[1]) != 0;
    if (!cell_is_known(&cells[0]) || !cell_is_known(&cells[1]))
        return false;
    double first = amount_of(&cells[0]), second = amount_of(&cells[1]);
    double larger = first > second ? first : second, smaller = first + second - larger;
    return larger - smaller >= min_change && larger - smaller > NOISE * larger;
}

struct short_text aspect_change(const struct aspect *aspect)
{
    struct short_text words = {""};
    if (!aspect->has_changed)
        return words;
    double first = amount_of(&aspect->cells[0]), second = amount_of(&aspect->cells[1]);
    if (first <= 0 || second <= 0 || aspect->column->heading.type == CELL_RATIO)
        return (struct short_text){"changed"};
    if (second >= 2 * first)
        snprintf(words.text, sizeof words.text, "%.24sx", human_amount(second / first).text);
    else
        snprintf(words.text, sizeof words.text, "%c%.24s", second > first ? '+' : '-',
                 human_percent(second > first ? second / first - 1 : 1 - second / first).text);
    return words;
}

/* A name or path is one word, which must fit a line beside its label. */
static size_t value_columns(void)
{
    return prose_columns() / 2;
}

static struct inert_text value_in_words(const struct cell *cell, enum cell_type type)
{
    if (!cell_is_known(cell))
        return human_text("none", CHARSET_ASCII, value_columns());
    if (cell_text(cell))
        return human_path(cell_text(cell), CHARSET_ASCII, value_columns());
    return cell_for_people(cell, type, value_columns());
}

static void add_change(struct prose *changes, const char *what, const struct cell cells[2],
                       enum cell_type type)
{
    prose_add(changes, "%s%s %s, was %s", *changes->text ? "; " : "", what,
              value_in_words(&cells[1], type).text, value_in_words(&cells[0], type).text);
}

static void add_aspect(struct comparison *comparison, const struct aspect_rule *rule)
{
    struct aspect aspect = {rule->topic, rule->label, column_named(rule->column), {{0}}, false};
    for (size_t i = 0; i < 2; i++)
        aspect.cells[i] = column_cell(aspect.column, comparison->runs[i]);
    if (!cell_is_known(&aspect.cells[0]) && !cell_is_known(&aspect.cells[1]))
        return;
    aspect.has_changed = differ(aspect.cells, rule->min_change);
    if (aspect.has_changed)
        add_change(&comparison->changes[rule->topic], rule->label, aspect.cells,
                   aspect.column->heading.type);
    comparison->aspects[comparison->aspect_count++] = aspect;
}

static void add_if_edited(struct prose *changes, maybe_int first, maybe_int second,
                          const char *words)
{
    if (first.known && second.known && first.value != second.value)
        prose_add(changes, "%s%s", *changes->text ? "; " : "", words);
}

static void pair_programs(struct comparison *comparison, struct arena *arena)
{
    size_t capacity = comparison->runs[0]->program_count + comparison->runs[1]->program_count;
    comparison->pairs = must(arena_alloc(arena, capacity + 1, sizeof *comparison->pairs));
    for (size_t side = 0; side < 2; side++) {
        const struct run *run = comparison->runs[side];
        for (size_t i = 0; i < run->program_count; i++) {
            size_t place = 0;
            while (place < comparison->pair_count &&
                   !text_is(comparison->pairs[place].name, run->programs[i].name))
                place++;
            comparison->pair_count += place == comparison->pair_count;
            comparison->pairs[place].name = run->programs[i].name;
            comparison->pairs[place].programs[side] = &run->programs[i];
        }
    }
}

static maybe_int lasted_s(const struct program_usage *program)
{
    return (maybe_int){program->end_s.value - program->start_s.value,
                       program->start_s.known && program->end_s.known};
}

/* Empty if the program behaved alike in both runs. */
static struct prose program_change(const struct program_pair *pair)
{
    const struct program_usage *first = pair->programs[0], *second = pair->programs[1];
    struct prose change = {""};
    /* A brief program is seen in one run and missed in the next. */
    if (!first || !second) {
        if (lasted_s(first ? first : second).value >= MIN_SECONDS)
            prose_add(&change, first ? "did not run" : "is new");
        return change;
    }
    const struct {
        const char *label;
        maybe_int first, second;
        enum unit unit;
        double min_change;
    } figures[] = {
        {"ran", lasted_s(first), lasted_s(second), UNIT_SECONDS, MIN_SECONDS},
        {"processes", first->processes, second->processes, UNIT_COUNT, 1},
        {"CPU time", first->cpu_us, second->cpu_us, UNIT_MICROSECONDS, 1},
        {"peak memory", first->mem_peak_bytes, second->mem_peak_bytes, UNIT_BYTES, MIN_BYTES},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        struct cell cells[] = {cell_of_number(figures[i].first, figures[i].unit),
                               cell_of_number(figures[i].second, figures[i].unit)};
        if (differ(cells, figures[i].min_change))
            add_change(&change, figures[i].label, cells, CELL_TYPE_OF(figures[i].unit));
    }
    return change;
}

static void describe_programs(struct comparison *comparison)
{
    struct prose *changes = &comparison->changes[TOPIC_PROGRAMS];
    if (!comparison->runs[0]->program_count || !comparison->runs[1]->program_count)
        return;
    size_t count = 0;
    for (size_t i = 0; i < comparison->pair_count; i++) {
        const struct program_pair *pair = &comparison->pairs[i];
        const struct program_usage *either = pair->programs[!pair->programs[0]];
        struct prose change = program_change(pair);
        if (!*change.text || program_only_waits(either) || count++ >= MAX_PROGRAM_CHANGES)
            continue;
        prose_add(changes, "%s%s%s %s", *changes->text ? ". " : "",
                  human_text(pair->name, CHARSET_ASCII, value_columns()).text,
                  pair->programs[0] && pair->programs[1] ? ":" : "", change.text);
    }
    if (count > MAX_PROGRAM_CHANGES)
        prose_add(changes, ". %zu more changed", count - MAX_PROGRAM_CHANGES);
}

void comparison_of(struct comparison *comparison, struct arena *arena, const struct run *first,
                   const struct run *second)
{
    *comparison = (struct comparison){.runs = {first, second}};
    struct prose *request = &comparison->changes[TOPIC_REQUEST];
    add_if_edited(request, first->script.text, second->script.text,
                  "the script's commands changed");
    add_if_edited(request, first->script.arguments, second->script.arguments,
                  "the script's arguments changed");
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        add_aspect(comparison, &rules[i]);
    pair_programs(comparison, arena);
    describe_programs(comparison);
    comparison->scaling = scaling_of(first, second);
    if (comparison->scaling.found)
        scaling_explain(&comparison->changes[TOPIC_SCALING], &comparison->scaling);
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++)
        if (*comparison->changes[topic].text)
            prose_add(&comparison->changes[topic], ".");
}
