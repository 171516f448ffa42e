/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/view/charts.h"
#include "cli/view/rerun.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/receipt/receipt.h"
#include "shared/user/run/cost.h"
#include "shared/user/text/human.h"

#define MAX_RANGES 24
#define RANGES_IN_A_WORD 4
#define MAX_OUTLIERS 3

size_t array_extent(const struct run_list *runs)
{
    const struct kept_run *first = runs->items, *run = first;
    bool several = false;
    for (; run < first + runs->count && run->is_task && run->group_id == first->group_id &&
           run->uid == first->uid && kept_compare_clusters(run, first) == 0;
         run++)
        several |= run->member != first->member;
    return several ? (size_t)(run - first) : 0;
}

/* It lasts as long as the array. */
static const struct run *load(struct array *array, const struct kept_run *kept)
{
    return collection_load(array->runs.collection, kept, &array->arena);
}

static bool outcome_includes(const struct task_group *outcome, const struct run *task)
{
    return text_is(run_state(task), run_state(outcome->first)) &&
           task->outcome == outcome->first->outcome && task->cause == outcome->first->cause &&
           run_never_started(task) == run_never_started(outcome->first) &&
           (task->phase != PHASE_PENDING || !task->reason ||
            text_is(task->reason, outcome->first->reason));
}

static void count_task(struct array *array, const struct run *task, const struct kept_run *kept)
{
    struct array_task *counted = &array->tasks[array->task_count++];
    array->failed += run_has_failed(task);
    array->doubtful += task->outcome == OUTCOME_DOUBTFUL;
    array->size =
        (size_t)max(max(array->size, array->task_count), int_or(task->script.array_size, 0));
    array->succeeded += run_succeeded(task);
    size_t place = 0;
    while (place < array->outcome_count && !outcome_includes(&array->outcomes[place], task))
        place++;
    *counted = (struct array_task){kept->member, place};
    if (place == ARRAY_MAX_OUTCOMES)
        return;
    if (place == array->outcome_count)
        array->outcomes[array->outcome_count++].first = load(array, kept);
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

#define ASKED(member) offsetof(struct run, member)

static const struct measure {
    const char *label;
    maybe_int (*of)(const struct run *run);
    bool is_share; /* in thousandths, of a count that was asked for */
    struct short_text (*words)(int64_t amount);
    size_t asked;
    const char *superlative; /* NULL if its outliers are not named */
    int64_t margin;
} measures[ARRAY_MEASURE_COUNT] = {
    {"Time", elapsed, false, human_duration, ASKED(time_limit_s), "Slowest", 5},
    {"CPU", cpu, true, human_permille, ASKED(cpus), NULL, 0},
    {"Memory", memory, false, human_size, ASKED(mem_alloc_bytes), "Largest", 64 * MIB},
    {"GPU", gpu, true, human_permille, ASKED(gpus), NULL, 0},
};

static int by_amount(const void *left, const void *right)
{
    return compare_numbers(((const struct task_value *)left)->amount,
                           ((const struct task_value *)right)->amount);
}

static void measure_task(struct array *array, const struct run *task, const struct kept_run *kept)
{
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++) {
        struct spread *spread = &array->spreads[i];
        maybe_int amount = measures[i].of(task);
        if (amount.known)
            spread->values[spread->count++] = (struct task_value){amount.value, kept};
    }
}

static void finish_spread(struct spread *spread, const struct measure *measure,
                          const struct run *last_started)
{
    const maybe_int *asked = (const void *)((const char *)last_started + measure->asked);
    spread->label = measure->label;
    spread->words = measure->words;
    spread->limit = measure->is_share ? known_int(1000) : *asked;
    spread->asked = (struct short_text){"-"};
    if (asked->known)
        spread->asked =
            measure->is_share ? human_count(asked->value) : measure->words(asked->value);
    qsort(spread->values, spread->count, sizeof *spread->values, by_amount);
}

static void add_to_totals(struct array *array, const struct run *run, const struct policy *policy)
{
    struct waste waste = waste_of(run);
    if (run->request.mem_is_default || trait_has_whole_memory(run))
        waste.mem = (struct hours){0};
    if (!trait_wastes_cpus(run, policy))
        waste.cpu.wasted = UNKNOWN_REAL;
    if (trait_is_long(run, policy))
        waste_add(&array->waste, &waste);
    struct cost cost = cost_of(run, policy);
    cost_add(&array->cost, &cost);
    class_ms_add(array->class_ms, run);
    array->profile_samples += min(run->profile_samples.value, UINT32_MAX);
}

/* The first of the highest rank is the model. */
static int64_t rank_as_model(const struct run *run)
{
    if (run_never_started(run))
        return -2;
    return run_succeeded(run) ? run->elapsed_s.value : -1;
}

void array_create(struct array *array, const struct run_list *runs, const struct policy *policy)
{
    qsort(runs->items, runs->count, sizeof *runs->items, kept_compare_ids);
    *array =
        (struct array){.runs = *runs, .tasks = must(calloc(runs->count, sizeof *array->tasks))};
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++)
        array->spreads[i].values = must(calloc(runs->count, sizeof(struct task_value)));
    const struct kept_run *model = NULL, *last_started = NULL;
    int64_t model_rank = INT64_MIN;
    for (size_t i = 0; i < runs->count; i++) {
        const struct kept_run *kept = &runs->items[i];
        const struct run *run = run_list_at(runs, i);
        add_to_totals(array, run, policy);
        if (rank_as_model(run) > model_rank) {
            model = kept;
            model_rank = rank_as_model(run);
        }
        if (i + 1 < runs->count && kept[1].member == kept->member)
            continue;
        count_task(array, run, kept);
        measure_task(array, run, kept);
        if (!last_started || !run_never_started(run))
            last_started = kept;
    }
    array->model = load(array, model);
    const struct run *last = load(array, last_started);
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++)
        finish_spread(&array->spreads[i], &measures[i], last);
}

void array_destroy(struct array *array)
{
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++)
        free(array->spreads[i].values);
    free(array->tasks);
    arena_free(&array->arena);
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
    size_t earlier = array->runs.count - array->task_count;
    if (earlier)
        prose_add(&scope, "%s%zu earlier run%s of these tasks had been requeued.",
                  *scope.text ? " " : "", earlier, human_plural((int64_t)earlier));
    return scope;
}

/* The index of the last task in the unbroken range of one outcome which starts at `first`. */
static size_t range_end(const struct array *array, size_t first)
{
    size_t last = first;
    while (last + 1 < array->task_count && array->tasks[last + 1].id == array->tasks[last].id + 1 &&
           array->tasks[last + 1].outcome == array->tasks[first].outcome)
        last++;
    return last;
}

/* A space after every few ranges lets a long list wrap. */
static void add_ranges(struct prose *prose, const struct array *array,
                       const struct task_group *outcome)
{
    size_t ranges = 0, listed = 0;
    for (size_t first = 0; first < array->task_count && ranges < MAX_RANGES; first++) {
        if (array->outcomes + array->tasks[first].outcome != outcome)
            continue;
        size_t last = range_end(array, first);
        if (ranges)
            prose_add(prose, ranges % RANGES_IN_A_WORD ? "," : ", ");
        prose_add(prose, "%" PRId64, array->tasks[first].id);
        if (last > first)
            prose_add(prose, "-%" PRId64, array->tasks[last].id);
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
static void add_outliers(struct prose *prose, const struct run_list *runs,
                         const struct spread *spread, const char *superlative, int64_t margin)
{
    size_t listed = 0;
    for (; listed < MAX_OUTLIERS && listed < spread->count; listed++) {
        const struct task_value *value = &spread->values[spread->count - 1 - listed];
        if (value->amount <= 2 * spread_median(spread) + margin)
            break;
        if (!listed)
            prose_add(prose, "%s%s by far: ", *prose->text ? " " : "", superlative);
        const struct run *run = run_list_at(runs, (size_t)(value->run - runs->items));
        prose_add(prose, "%s%s (%s)", listed ? ", " : "", run_label(run).text,
                  spread->words(value->amount).text);
    }
    prose_add(prose, "%s", listed ? "." : "");
}

struct prose array_outliers(const struct array *array)
{
    struct prose outliers = {""};
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++)
        if (measures[i].superlative)
            add_outliers(&outliers, &array->runs, &array->spreads[i], measures[i].superlative,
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

struct prose array_waste(const struct array *array)
{
    struct prose prose = {""};
    add_hours(&prose, "GPU", &array->waste.gpu);
    add_hours(&prose, "CPU", &array->waste.cpu);
    add_hours(&prose, "GiB", &array->waste.mem);
    prose_add(&prose, "%s", *prose.text ? "." : "");
    return prose;
}

struct prose array_cost(const struct array *array, const struct policy *policy)
{
    struct prose figures = {""}, prose = {""};
    const char *label = cost_line_describe_total(&figures, &array->cost, &policy->price);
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
                                                .run_at = run_list_at,
                                                .list = &array->runs,
                                                .run_count = array->runs.count,
                                                .earlier = style->earlier,
                                                .policy = style->policy});
    receipt_write_advice(out, &advice);
    rerun_write(out, "", &array->runs, array->model->array_job_id);
}
