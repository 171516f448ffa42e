#include "cli/view/array_summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "shared/diagnose/traits.h"
#include "shared/run/failure.h"
#include "shared/run/waste.h"

#define MAX_LISTED 6
#define MAX_OUTLIERS 3
/* An outlier is more than twice the median, and this much more. */
#define OUTLIER_TIME_S 5
#define OUTLIER_BYTES (64 * MIB)

/* The last run of each task. */
struct tasks {
    const struct run **items;
    size_t count;
};

size_t array_extent(const struct run *const runs[], size_t count)
{
    size_t extent = 0;
    bool several = false;
    while (extent < count && runs[extent]->array_task_id.known &&
           runs[extent]->array_job_id.value == runs[0]->array_job_id.value &&
           runs[extent]->uid.value == runs[0]->uid.value)
        several |= runs[extent++]->array_task_id.value != runs[0]->array_task_id.value;
    return several ? extent : 0;
}

static const char *outcome_of(const struct run *run)
{
    return run_is(run, "COMPLETED") && !run_succeeded(run) ? "COMPLETED with a memory kill"
                                                           : run_state(run);
}

static void list_ranges(struct prose *prose, const struct tasks *tasks, const char *outcome)
{
    size_t listed = 0;
    for (size_t i = 0; i < tasks->count && listed <= MAX_LISTED; i++) {
        int64_t first = tasks->items[i]->array_task_id.value, last = first;
        if (!text_is(outcome_of(tasks->items[i]), outcome))
            continue;
        for (; i + 1 < tasks->count && tasks->items[i + 1]->array_task_id.value == last + 1 &&
               text_is(outcome_of(tasks->items[i + 1]), outcome);
             i++)
            last++;
        if (listed++ == MAX_LISTED)
            prose_add(prose, ",...");
        else
            prose_add(prose, "%s%" PRId64, listed > 1 ? "," : "", first);
        if (last > first && listed <= MAX_LISTED)
            prose_add(prose, "-%" PRId64, last);
    }
}

struct outcomes {
    size_t count;
    struct outcome {
        const char *name;
        const struct run *first;
        size_t tasks;
    } items[16];
};

static struct outcomes count_outcomes(const struct tasks *tasks)
{
    struct outcomes outcomes = {0};
    for (size_t i = 0; i < tasks->count; i++) {
        const char *name = outcome_of(tasks->items[i]);
        size_t place = 0;
        while (place < outcomes.count && !text_is(outcomes.items[place].name, name))
            place++;
        if (place == COUNT_OF(outcomes.items))
            continue;
        if (place == outcomes.count)
            outcomes.items[outcomes.count++] = (struct outcome){name, tasks->items[i], 0};
        outcomes.items[place].tasks++;
    }
    return outcomes;
}

static void write_outcomes(FILE *out, const struct tasks *tasks, const struct receipt_style *style)
{
    struct outcomes outcomes = count_outcomes(tasks);
    size_t failed = 0, succeeded = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        failed += run_has_failed(tasks->items[i]);
        succeeded += run_succeeded(tasks->items[i]);
    }
    struct prose what = {""}, state = {""};
    prose_add(&what, "Array %" PRId64, tasks->items[0]->array_job_id.value);
    prose_add(&state, "%zu of %zu %s", failed ? failed : succeeded, tasks->count,
              failed ? "failed" : "completed");
    receipt_write_title(out, what.text, tasks->items[0]->name, state.text,
                        failed                      ? TONE_BAD
                        : succeeded == tasks->count ? TONE_GOOD
                                                    : TONE_NEUTRAL,
                        style);
    fputs("Tasks that have not started have no capture, and are not counted.\n\n", out);
    for (const struct outcome *outcome = outcomes.items; outcome < outcomes.items + outcomes.count;
         outcome++) {
        struct prose line = {""};
        prose_add(&line, "%zu %s: task%s ", outcome->tasks,
                  human_text(outcome->name, CHARSET_ASCII, 32).text,
                  human_plural((int64_t)outcome->tasks));
        list_ranges(&line, tasks, outcome->name);
        if (run_has_failed(outcome->first))
            prose_add(&line, ". %s: %s", run_label(outcome->first).text,
                      verdict_of(outcome->first).prose.text);
        prose_write(out, "  ", "    ", line.text);
    }
}

static maybe_int in_thousandths(maybe_real ratio)
{
    return (maybe_int){(int64_t)((ratio.value < 1e6 ? ratio.value : 1e6) * 1000), ratio.known};
}

static maybe_int elapsed(const struct run *run)
{
    return run->phase == PHASE_ENDED ? run->elapsed_s : UNKNOWN_INT;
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
    struct short_text (*words)(int64_t value);
    size_t asked;
    struct short_text (*asked_words)(int64_t value);
    int64_t outlier_margin; /* 0 for none */
    const char *outlier_words;
} measures[] = {
    {"Time", elapsed, human_duration, MEMBER(time_limit_s), human_duration, OUTLIER_TIME_S,
     "Slowest"},
    {"CPU", cpu, human_permille, MEMBER(cpus), human_count, 0, NULL},
    {"Memory", memory, human_size, MEMBER(mem_alloc_bytes), human_size, OUTLIER_BYTES, "Largest"},
    {"GPU", gpu, human_permille, MEMBER(gpus), human_count, 0, NULL},
};

struct value {
    int64_t amount;
    const struct run *run;
};

static int by_amount(const void *left, const void *right)
{
    return compare_numbers(((const struct value *)left)->amount,
                           ((const struct value *)right)->amount);
}

static void write_spread(FILE *out, const struct tasks *tasks, const struct measure *measure,
                         struct prose *outliers)
{
    struct value *values = must(calloc(tasks->count, sizeof *values));
    size_t count = 0;
    for (size_t i = 0; i < tasks->count; i++) {
        maybe_int amount = measure->of(tasks->items[i]);
        if (amount.known)
            values[count++] = (struct value){amount.value, tasks->items[i]};
    }
    qsort(values, count, sizeof *values, by_amount);
    const maybe_int *asked =
        (const void *)((const char *)tasks->items[tasks->count - 1] + measure->asked);
    int64_t median = count ? values[(count - 1) / 2].amount : 0;
    if (count)
        fprintf(out, "  %-8s%12s%12s%12s%12s\n", measure->label,
                measure->words(values[0].amount).text, measure->words(median).text,
                measure->words(values[count - 1].amount).text,
                asked->known ? measure->asked_words(asked->value).text : "-");
    size_t listed = 0;
    for (; measure->outlier_margin && listed < MAX_OUTLIERS && listed < count; listed++) {
        const struct value *value = &values[count - 1 - listed];
        if (value->amount <= 2 * median + measure->outlier_margin)
            break;
        if (!listed)
            prose_add(outliers, "%s by far: ", measure->outlier_words);
        prose_add(outliers, "%s%s (%s)", listed ? ", " : "", run_label(value->run).text,
                  measure->words(value->amount).text);
    }
    prose_add(outliers, "%s", listed ? ". " : "");
    free(values);
}

static void describe_hours(struct prose *prose, const char *unit, const struct hours *hours)
{
    if (hours->wasted.value < 1)
        return;
    prose_add(prose, "%s%s of %s %s-hours",
              *prose->text ? ", " : "Unused in all: ", human_amount(hours->wasted.value).text,
              human_amount(hours->allocated.value).text, unit);
}

static void write_waste(FILE *out, const struct run *const runs[], size_t count,
                        const struct policy *policy)
{
    struct waste total = {0};
    for (size_t i = 0; i < count; i++) {
        struct waste part = waste_of(runs[i]);
        if (runs[i]->request.mem_is_default || trait_has_whole_memory(runs[i]))
            part.mem = (struct hours){0};
        if (!trait_wastes_cpus(runs[i], policy))
            part.cpu.wasted = UNKNOWN_REAL;
        if (trait_is_long(runs[i], policy))
            waste_add(&total, &part);
    }
    struct prose prose = {""};
    describe_hours(&prose, "GPU", &total.gpu);
    describe_hours(&prose, "CPU", &total.cpu);
    describe_hours(&prose, "GiB", &total.mem);
    prose_add(&prose, "%s", *prose.text ? "." : "");
    fputs(*prose.text ? "\n" : "", out);
    prose_write(out, "* ", "  ", prose.text);
}

static int by_task(const void *left, const void *right)
{
    return run_compare_ids(*(const struct run *const *)left, *(const struct run *const *)right);
}

void array_summary_write(FILE *out, const struct run *runs[], size_t count,
                         const struct receipt_style *style)
{
    qsort(runs, count, sizeof *runs, by_task);
    struct tasks tasks = {must(calloc(count, sizeof *tasks.items)), 0};
    const struct run *model = runs[0];
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || runs[i + 1]->array_task_id.value != runs[i]->array_task_id.value)
            tasks.items[tasks.count++] = runs[i];
        if (run_succeeded(runs[i]) &&
            (!run_succeeded(model) || runs[i]->elapsed_s.value > model->elapsed_s.value))
            model = runs[i];
    }
    write_outcomes(out, &tasks, style);
    if (count > tasks.count)
        fprintf(out, "  %zu earlier run%s of these tasks had been requeued\n", count - tasks.count,
                human_plural((int64_t)(count - tasks.count)));
    if (model->phase == PHASE_ENDED || model->cpu_us.known)
        fprintf(out, "\n  %-8s%12s%12s%12s%12s\n", "", "LEAST", "MEDIAN", "MOST", "ASKED");
    struct prose outliers = {""};
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        write_spread(out, &tasks, &measures[i], &outliers);
    if (*outliers.text) {
        outliers.text[strlen(outliers.text) - 1] = '\0';
        fputc('\n', out);
        prose_write(out, "* ", "  ", outliers.text);
    }
    write_waste(out, runs, count, style->policy);
    struct advice advice;
    advice_for(&advice, model, runs, count, style->policy);
    receipt_write_advice(out, &advice);
    fprintf(out, "\nOne task: sreceipt %s   A row for each: sreceipt list %" PRId64 "\n",
            run_label(model).text, model->array_job_id.value);
    free(tasks.items);
}
