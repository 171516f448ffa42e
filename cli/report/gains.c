#include "cli/report/gains.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/select/pools.h"

#define MAX_KINDS 2048
#define MAX_SAMPLES 64
#define NEWEST_SAMPLES 32

struct gain {
    struct arena arena; /* of the model */
    struct run model;
    struct sample *samples;
    size_t count;
    size_t capacity;
};

static bool any_run(const struct sample *sample)
{
    (void)sample;
    return true;
}

static bool succeeded(const struct sample *sample)
{
    return sample->succeeded && sample->measured;
}

static bool lacked_memory(const struct sample *sample)
{
    return sample->out_of_memory || sample->thrashed;
}

static bool lacked_time(const struct sample *sample)
{
    return sample->timed_out;
}

static bool worked_in_few_tasks(const struct sample *sample)
{
    return sample->few_tasks;
}

static bool was_parallel(const struct sample *sample)
{
    return succeeded(sample) && !sample->serial;
}

static bool fed_its_gpus(const struct sample *sample)
{
    return succeeded(sample) && !sample->starved_gpus;
}

#define MOST(member, among)                       \
    {                                             \
        offsetof(struct sample, member), among, 1 \
    }
#define FOOTPRINT(member, among) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    MOST(member.node_bytes, among), MOST(member.task_bytes, among), MOST(member.total_bytes, among)

/* The runs that evidence_of would take a figure from. To forget one could lower a request too far.
 */
static const struct extreme {
    size_t offset;
    bool (*among)(const struct sample *sample);
    int sign;
} extremes[] = {
    /* Memory */
    FOOTPRINT(working, any_run),
    FOOTPRINT(resident, any_run),
    FOOTPRINT(steps, any_run),
    FOOTPRINT(limit, lacked_memory),
    MOST(start_at, lacked_memory),
    MOST(limit.node_bytes, any_run),
    MOST(process_bytes, any_run),
    MOST(share_bytes, any_run),
    MOST(jvm_bytes, any_run),
    /* Time */
    MOST(elapsed_s, any_run),
    MOST(time_limit_s, any_run),
    MOST(time_limit_s, lacked_time),
    MOST(start_at, lacked_time),
    /* CPUs, GPUs and tasks */
    MOST(busy_cpus, any_run),
    MOST(burst_cpus, any_run),
    MOST(workers, any_run),
    MOST(used_gpus, any_run),
    MOST(cpus_per_task, succeeded),
    MOST(busy_cpus, was_parallel),
    MOST(start_at, worked_in_few_tasks),
    MOST(busy_cpus, fed_its_gpus),
    {offsetof(struct sample, tasks), any_run, -1},
};

_Static_assert(NEWEST_SAMPLES + COUNT_OF(extremes) < MAX_SAMPLES, "thinning makes room");

static int newest_first(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    int order = compare_numbers(b->start_at.value, a->start_at.value);
    return order ? order : compare_numbers(b->job_id.value, a->job_id.value);
}

static size_t holder_of(const struct gain *gain, const struct extreme *extreme)
{
    size_t holder = 0;
    int64_t record = INT64_MIN;
    for (size_t i = 0; i < gain->count; i++) {
        const struct sample *sample = &gain->samples[i];
        const maybe_int *figure = (const void *)((const char *)sample + extreme->offset);
        if (figure->known && figure->value * extreme->sign > record && extreme->among(sample)) {
            record = figure->value * extreme->sign;
            holder = i;
        }
    }
    return holder;
}

static void thin(struct gain *gain)
{
    bool holds_a_record[MAX_SAMPLES] = {false};
    qsort(gain->samples, gain->count, sizeof *gain->samples, newest_first);
    for (size_t i = 0; i < COUNT_OF(extremes); i++)
        holds_a_record[holder_of(gain, &extremes[i])] = true;
    size_t kept = NEWEST_SAMPLES;
    for (size_t i = NEWEST_SAMPLES; i < gain->count; i++)
        if (holds_a_record[i])
            gain->samples[kept++] = gain->samples[i];
    gain->count = kept;
}

static void add_sample(struct gain *gain, const struct run *run)
{
    if (gain->count == MAX_SAMPLES)
        thin(gain);
    if (gain->count == gain->capacity) {
        gain->capacity = (size_t)min(MAX_SAMPLES, 2 * (int64_t)gain->capacity + 1);
        gain->samples = must(reallocarray(gain->samples, gain->capacity, sizeof *gain->samples));
    }
    gain->samples[gain->count++] = sample_of(run);
}

static void release(void *more)
{
    struct gain *gain = more;
    arena_free(&gain->arena);
    free(gain->samples);
    free(gain);
}

struct tally gains_begin(void)
{
    struct tally kinds = tally_of(grouping_named("work"), MAX_KINDS);
    kinds.release = release;
    return kinds;
}

void gain_add(struct group *kind, const struct run *run)
{
    if (run->phase != PHASE_ENDED)
        return;
    struct gain *gain = kind->more ? kind->more : must(calloc(1, sizeof *gain));
    if (!kind->more || run_is_newer(run, &gain->model)) {
        arena_reset(&gain->arena);
        if (!run_copy(&gain->model, &gain->arena, run))
            must(NULL);
    }
    kind->more = gain;
    if (kind->key.id)
        add_sample(gain, run);
}

const struct run *gain_model(const struct group *kind)
{
    const struct gain *gain = kind->more;
    return gain ? &gain->model : NULL;
}

bool gain_advise(struct advice *advice, const struct group *kind)
{
    struct gain *gain = kind->more;
    if (!gain || !gain->count)
        return false;
    /* What is left then does not depend on the order in which the runs came. */
    if (gain->count > NEWEST_SAMPLES)
        thin(gain);
    const struct run *model = &gain->model;
    advice_from(advice, &(struct advice_input){.model = model,
                                               .runs = &model,
                                               .run_count = 1,
                                               .earlier = {gain->samples, gain->count}});
    return true;
}
