/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/view/rerun.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/receipt/receipt.h"
#include "shared/user/run/cost.h"
#include "shared/user/text/human.h"

#define MAX_RANGES 24
#define RANGES_IN_A_WORD 4
#define MAX_OUTLIERS 3

size_t array_extent(const struct run *const runs[], size_t count)
{
    size_t extent = 0;
    bool several = false;
    while (extent < count && runs[extent]->array_task_id.known &&
           runs[extent]->array_job_id.value == runs[0]->array_job_id.value &&
           runs[extent]->uid.value == runs[0]->uid.value &&
           run_compare_clusters(runs[extent], runs[0]) == 0)
        several |= runs[extent++]->array_task_id.value != runs[0]->array_task_id.value;
    return several ? extent : 0;
}

static bool outcome_includes(const struct task_group *outcome, const struct run *task)
{
    return text_is(run_state(task), run_state(outcome->first)) &&
           task->outcome == outcome->first->outcome && task->cause == outcome->first->cause &&
           run_never_started(task) == run_never_started(outcome->first) &&
           (task->phase != PHASE_PENDING || !task->reason ||
            text_is(task->reason, outcome->first->reason));
}

static void count_task(struct array *array, const struct run *task)
{
    array->tasks[array->task_count++] = task;
    array->failed += run_has_failed(task);
    array->doubtful += task->outcome == OUTCOME_DOUBTFUL;
    array->size =
        (size_t)max(max(array->size, array->task_count), int_or(task->script.array_size, 0));
    array->succeeded += run_succeeded(task);
    size_t place = 0;
    while (place < array->outcome_count && !outcome_includes(&array->outcomes[place], task))
        place++;
    if (place == ARRAY_MAX_OUTCOMES)
        return;
    if (place == array->outcome_count)
        array->outcomes[array->outcome_count++].first = task;
    array->outcomes[place].task_count++;
}

static maybe_int in_thousandths(maybe_real ratio)
{
    return (maybe_int){(int64_t)((ratio.value < 1e6 ? ratio.value : 1e6) * 1000), ratio.known};
}

static maybe_int elapsed(const struct run *run)
{
    return run->phase == PHASE_ENDED && !run_never_started(run) ? run->elapsed_s : UNKNOWN_INT;
}

static maybe_int cpu(const struct run *run)
{
    return in_thousandths(run->cpu_efficiency);
}

static maybe_int memory(const struct run *run)
{
    return run->mem_peak_bytes;
}

static maybe_int gpu(const struct run *run)
{
    return in_thousandths(run->gpu_utilisation);
}

#define MEMBER(member) offsetof(struct run, member)

static const struct measure {
    const char *label;
    maybe_int (*of)(const struct run *run);
    bool is_share; /* in thousandths, of a count that was asked for */
    struct short_text (*words)(int64_t amount);
    size_t asked;
    const char *superlative; /* NULL if its outliers are not named */
    int64_t margin;
} measures[ARRAY_MEASURE_COUNT] = {
    {"Time", elapsed, false, human_duration, MEMBER(time_limit_s), "Slowest", 5},
    {"CPU", cpu, true, human_permille, MEMBER(cpus), NULL, 0},
    {"Memory", memory, false, human_size, MEMBER(mem_alloc_bytes), "Largest", 64 * MIB},
    {"GPU", gpu, true, human_permille, MEMBER(gpus), NULL, 0},
};

static int by_amount(const void *left, const void *right)
{
    return compare_numbers(((const struct task_value *)left)->amount,
                           ((const struct task_value *)right)->amount);
}

static const struct run *last_started(const struct array *array)
{
    size_t i = array->task_count - 1;
    while (i && run_never_started(array->tasks[i]))
        i--;
    return array->tasks[i];
}

static struct spread spread_of(const struct array *array, const struct measure *measure)
{
    const maybe_int *asked = (const void *)((const char *)last_started(array) + measure->asked);
    struct spread spread = {.label = measure->label,
                            .words = measure->words,
                            .values = must(calloc(array->task_count, sizeof *spread.values)),
                            .limit = measure->is_share ? known_int(1000) : *asked,
                            .asked = {"-"}};
    if (asked->known)
        spread.asked = measure->is_share ? human_count(asked->value) : measure->words(asked->value);
    for (size_t i = 0; i < array->task_count; i++) {
        maybe_int amount = measure->of(array->tasks[i]);
        if (amount.known)
            spread.values[spread.count++] = (struct task_value){amount.value, array->tasks[i]};
    }
    qsort(spread.values, spread.count, sizeof *spread.values, by_amount);
    return spread;
}

static bool is_better_model(const struct run *run, const struct run *model)
{
    if (run_never_started(model))
        return !run_never_started(run);
    return run_succeeded(run) &&
           (!run_succeeded(model) || run->elapsed_s.value > model->elapsed_s.value);
}

void array_create(struct array *array, const struct run *runs[], size_t count)
{
    qsort(runs, count, sizeof *runs, run_pointers_by_id);
    *array = (struct array){.runs = runs,
                            .run_count = count,
                            .tasks = must(calloc(count, sizeof *array->tasks)),
                            .model = runs[0]};
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || runs[i + 1]->array_task_id.value != runs[i]->array_task_id.value)
            count_task(array, runs[i]);
        if (is_better_model(runs[i], array->model))
            array->model = runs[i];
    }
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++)
        array->spreads[i] = spread_of(array, &measures[i]);
}

void array_destroy(struct array *array)
{
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++)
        free(array->spreads[i].values);
    free(array->tasks);
}

int64_t spread_median(const struct spread *spread)
{
    return spread->values[(spread->count - 1) / 2].amount;
}

/* The task that is most worth a look: one that failed, if any did. */
static const struct run *array_example(const struct array *array)
{
    for (size_t i = 0; i < array->outcome_count; i++)
        if (run_went_wrong(array->outcomes[i].first))
            return array->outcomes[i].first;
    return array->model;
}

struct array_title array_title_of(const struct array *array)
{
    struct array_title title = {.tone = TONE_NEUTRAL};
    if (array->failed || array->doubtful)
        title.tone = TONE_BAD;
    else if (array->succeeded == array->size)
        title.tone = TONE_GOOD;
    prose_add(&title.what, "Array %" PRId64, array->model->array_job_id.value);
    size_t wrong = array->failed ? array->failed : array->doubtful;
    prose_add(&title.state, "%zu of %zu %s", wrong ? wrong : array->succeeded, array->size,
              array->failed     ? "failed"
              : array->doubtful ? "doubtful"
                                : "completed");
    if (array->failed && array->doubtful)
        prose_add(&title.state, ", %zu doubtful", array->doubtful);
    return title;
}

struct prose array_scope(const struct array *array)
{
    struct prose scope = {""};
    size_t unknown = array->size - array->task_count;
    if (array->model->source != FROM_CAPTURE)
        prose_add(&scope, "These figures are from Slurm, and approximate.");
    else if (unknown)
        prose_add(&scope, "Nothing is recorded of %zu task%s, as when a task has not started.",
                  unknown, human_plural((int64_t)unknown));
    else if (!array->model->script.array_size.known)
        prose_add(&scope,
                  "Unrecorded tasks, such as those that have not started, are not counted.");
    size_t earlier = array->run_count - array->task_count;
    if (earlier)
        prose_add(&scope, "%s%zu earlier run%s of these tasks had been requeued.",
                  *scope.text ? " " : "", earlier, human_plural((int64_t)earlier));
    return scope;
}

/* The index of the last task in the unbroken range of that outcome which starts at `first`. */
static size_t range_end(const struct array *array, const struct task_group *outcome, size_t first)
{
    size_t last = first;
    while (last + 1 < array->task_count &&
           array->tasks[last + 1]->array_task_id.value ==
               array->tasks[last]->array_task_id.value + 1 &&
           outcome_includes(outcome, array->tasks[last + 1]))
        last++;
    return last;
}

/* A space after every few ranges lets a long list wrap. */
static void add_ranges(struct prose *prose, const struct array *array,
                       const struct task_group *outcome)
{
    size_t ranges = 0, listed = 0;
    for (size_t first = 0; first < array->task_count && ranges < MAX_RANGES; first++) {
        if (!outcome_includes(outcome, array->tasks[first]))
            continue;
        size_t last = range_end(array, outcome, first);
        if (ranges)
            prose_add(prose, ranges % RANGES_IN_A_WORD ? "," : ", ");
        prose_add(prose, "%" PRId64, array->tasks[first]->array_task_id.value);
        if (last > first)
            prose_add(prose, "-%" PRId64, array->tasks[last]->array_task_id.value);
        ranges++;
        listed += last - first + 1;
        first = last;
    }
    if (listed < outcome->task_count)
        prose_add(prose, " and %zu more", outcome->task_count - listed);
}

/* Whether the cause adds anything to Slurm's state. */
static bool cause_is_news(const struct run *run)
{
    enum cause cause = run->cause;
    if (cause == CAUSE_NONE || cause == CAUSE_EXIT_CODE)
        return false;
    return cause == CAUSE_OUT_OF_MEMORY ? !run_is(run, "OUT_OF_MEMORY")
                                        : run_is(run, "FAILED") || run_is(run, "COMPLETED");
}

struct prose outcome_in_words(const struct array *array, const struct task_group *outcome)
{
    const struct run *first = outcome->first;
    struct prose words = {""};
    prose_add(&words, "%zu %s", outcome->task_count,
              human_text(run_state(first), CHARSET_ASCII, 32).text);
    if (run_is(first, "COMPLETED") && run_went_wrong(first))
        prose_add(&words, ", but %s", run_has_failed(first) ? "failed inside" : "doubtful");
    if (cause_is_news(first))
        prose_add(&words, " (%s)", cause_words[first->cause]);
    prose_add(&words, ": task%s ", human_plural((int64_t)outcome->task_count));
    add_ranges(&words, array, outcome);
    if (run_went_wrong(first) || run_never_started(first))
        prose_add(&words, ". %s: %s", run_label(first).text, verdict_of(first).prose.text);
    return words;
}

/* An outlier is more than twice the median, and `margin` more. */
static void add_outliers(struct prose *prose, const struct spread *spread, const char *superlative,
                         int64_t margin)
{
    size_t listed = 0;
    for (; listed < MAX_OUTLIERS && listed < spread->count; listed++) {
        const struct task_value *value = &spread->values[spread->count - 1 - listed];
        if (value->amount <= 2 * spread_median(spread) + margin)
            break;
        if (!listed)
            prose_add(prose, "%s%s by far: ", *prose->text ? " " : "", superlative);
        prose_add(prose, "%s%s (%s)", listed ? ", " : "", run_label(value->run).text,
                  spread->words(value->amount).text);
    }
    prose_add(prose, "%s", listed ? "." : "");
}

struct prose array_outliers(const struct array *array)
{
    struct prose outliers = {""};
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++)
        if (measures[i].superlative)
            add_outliers(&outliers, &array->spreads[i], measures[i].superlative,
                         measures[i].margin);
    return outliers;
}

static void add_hours(struct prose *prose, const char *unit, const struct hours *hours)
{
    if (hours->wasted.value < 1)
        return;
    prose_add(prose, "%s%s of %s %s-hours",
              *prose->text ? ", " : "Unused in all: ", human_amount(hours->wasted.value).text,
              human_amount(hours->allocated.value).text, unit);
}

struct prose array_waste(const struct array *array, const struct policy *policy)
{
    struct waste total = {0};
    for (size_t i = 0; i < array->run_count; i++) {
        const struct run *run = array->runs[i];
        struct waste part = waste_of(run);
        if (run->request.mem_is_default || trait_has_whole_memory(run))
            part.mem = (struct hours){0};
        if (!trait_wastes_cpus(run, policy))
            part.cpu.wasted = UNKNOWN_REAL;
        if (trait_is_long(run, policy))
            waste_add(&total, &part);
    }
    struct prose prose = {""};
    add_hours(&prose, "GPU", &total.gpu);
    add_hours(&prose, "CPU", &total.cpu);
    add_hours(&prose, "GiB", &total.mem);
    prose_add(&prose, "%s", *prose.text ? "." : "");
    return prose;
}

struct prose array_cost(const struct array *array, const struct policy *policy)
{
    struct cost total = {0};
    for (size_t i = 0; i < array->run_count; i++) {
        struct cost part = cost_of(array->runs[i], policy);
        cost_add(&total, &part);
    }
    struct prose figures = {""}, prose = {""};
    const char *label = cost_line_describe_total(&figures, &total, &policy->price);
    if (*figures.text)
        prose_add(&prose, "%s in all: %s.", label, figures.text);
    return prose;
}

struct prose array_more(const struct array *array)
{
    struct prose more = {""};
    prose_add(&more, "One task: sreceipt %s   A row for each: sreceipt list %" PRId64,
              run_label(array_example(array)).text, array->model->array_job_id.value);
    return more;
}

void array_write_advice(FILE *out, const struct array *array, const struct receipt_style *style)
{
    struct advice advice;
    advice_from(&advice, &(struct advice_input){.model = array->model,
                                                .runs = array->runs,
                                                .run_count = array->run_count,
                                                .earlier = style->earlier,
                                                .policy = style->policy});
    receipt_write_advice(out, &advice);
    rerun_write(out, "", array->runs, array->run_count, array->model->array_job_id);
}
