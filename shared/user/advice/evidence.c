/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/advice/evidence.h"

#include "shared/user/advice/rounding.h"

/* After this many later successes, a kill is taken for an accident or for an outsize input. */
#define SUCCESSES_THAT_SETTLE 5
/* Each kill is held against every run. Beyond this many, the rest stay open, which is safe. */
#define MAX_MATCHED_KILLS 256
/* A script counts as generated once this many texts have succeeded, and nearly every submission had
 * its own. A few repeat by chance, or as retries. */
#define MIN_GENERATED_TEXTS 3
#define GENERATED_PERCENT 90

struct samples {
    const struct sample *items;
    size_t count;
    size_t kills_matched;
};

/* Whether `later` had more of what `killed` ran out of. */
typedef bool had_more_fn(const struct sample *later, const struct sample *killed);

static bool lacked_memory(const struct sample *sample)
{
    return sample->out_of_memory || sample->thrashed;
}

static bool had_more_memory(const struct sample *later, const struct sample *killed)
{
    return int_or(later->limit.total_bytes, 0) > int_or(killed->limit.total_bytes, 0);
}

static bool had_more_time(const struct sample *later, const struct sample *killed)
{
    return int_or(later->time_limit_s, INT64_MAX) > int_or(killed->time_limit_s, 0);
}

static bool is_later_success(const struct sample *sample, const struct sample *killed)
{
    int64_t killed_at = int_or(killed->start_at, 0) + int_or(killed->elapsed_s, 0);
    return sample->succeeded && int_or(sample->start_at, 0) >= killed_at;
}

/* The tasks of an array differ, so its other tasks say nothing of the one that was killed. */
static enum kill_state state_of_kill(struct samples *samples, const struct sample *killed,
                                     had_more_fn *had_more)
{
    if (killed->settled)
        return KILL_SETTLED;
    if (samples->kills_matched++ >= MAX_MATCHED_KILLS)
        return KILL_OPEN;
    size_t successes = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const struct sample *later = &samples->items[i];
        if (!is_later_success(later, killed))
            continue;
        bool same_task = int_or(later->array_task_id, -1) == int_or(killed->array_task_id, -1);
        if (same_task && had_more(later, killed))
            return KILL_SETTLED;
        successes += same_task || !killed->array_task_id.known;
    }
    return successes >= SUCCESSES_THAT_SETTLE ? KILL_SETTLED : KILL_OPEN;
}

bool evidence_has_open_kill(const struct sample *sample, const struct sample samples[],
                            size_t count)
{
    struct samples all = {samples, count, 0};
    if (sample->timed_out && state_of_kill(&all, sample, had_more_time) == KILL_OPEN)
        return true;
    return lacked_memory(sample) && state_of_kill(&all, sample, had_more_memory) == KILL_OPEN;
}

static void widen(struct footprint *footprint, const struct footprint *other)
{
    footprint->node_bytes = maybe_max(footprint->node_bytes, other->node_bytes);
    footprint->task_bytes = maybe_max(footprint->task_bytes, other->task_bytes);
    footprint->total_bytes = maybe_max(footprint->total_bytes, other->total_bytes);
}

static void add_memory_kill(struct memory_evidence *memory, const struct sample *sample,
                            enum kill_state state)
{
    widen(&memory->resident, &sample->limit);
    if (state == KILL_OPEN) {
        bool only_thrashing_so_far = memory->kill != KILL_OPEN || memory->thrashed;
        memory->thrashed = only_thrashing_so_far && !sample->out_of_memory;
        widen(&memory->killed_at, &sample->limit);
    }
    if (memory->kill != KILL_OPEN)
        memory->kill = state;
}

static void add_memory(struct memory_evidence *memory, const struct sample *sample,
                       struct samples *all)
{
    memory->successes += sample->succeeded && sample->measured && sample->working.node_bytes.known;
    memory->approximate |= sample->approximate;
    widen(&memory->working, &sample->working);
    widen(&memory->resident, &sample->resident);
    widen(&memory->steps, &sample->steps);
    memory->process_bytes = maybe_max(memory->process_bytes, sample->process_bytes);
    memory->share_bytes = maybe_max(memory->share_bytes, sample->share_bytes);
    memory->jvm_bytes = maybe_max(memory->jvm_bytes, sample->jvm_bytes);
    memory->node_limit_bytes = maybe_max(memory->node_limit_bytes, sample->limit.node_bytes);
    memory->min_tasks =
        known_int(min(int_or(memory->min_tasks, INT64_MAX), int_or(sample->tasks, 1)));
    if (sample->succeeded) {
        memory->max_cpus_per_task = maybe_max(memory->max_cpus_per_task, sample->cpus_per_task);
        memory->max_used_gpus = maybe_max(memory->max_used_gpus, sample->used_gpus);
        memory->max_limit_bytes = maybe_max(memory->max_limit_bytes, sample->limit.node_bytes);
    }
    if (lacked_memory(sample))
        add_memory_kill(memory, sample, state_of_kill(all, sample, had_more_memory));
}

static void add_time(struct time_evidence *time, const struct sample *sample, struct samples *all)
{
    time->successes += sample->succeeded && sample->elapsed_s.known;
    time->longest_s = maybe_max(time->longest_s, sample->elapsed_s);
    time->limit_s = maybe_max(time->limit_s, sample->time_limit_s);
    time->warning_s = maybe_max(time->warning_s, sample->warning_s);
    if (!sample->timed_out)
        return;
    enum kill_state state = state_of_kill(all, sample, had_more_time);
    maybe_int killed_at_s = sample->time_limit_s.known ? sample->time_limit_s : sample->elapsed_s;
    time->longest_s = maybe_max(time->longest_s, killed_at_s);
    if (state == KILL_OPEN) {
        time->killed_at_s = maybe_max(time->killed_at_s, killed_at_s);
        time->needed_s = maybe_max(time->needed_s, sample->needed_s);
    }
    if (time->kill != KILL_OPEN)
        time->kill = state;
}

static void add_processors(struct evidence *evidence, const struct sample *sample)
{
    struct cpu_evidence *cpus = &evidence->cpus;
    cpus->busy = maybe_max(cpus->busy, sample->busy_cpus);
    cpus->burst = maybe_max(cpus->burst, sample->burst_cpus);
    cpus->workers = maybe_max(cpus->workers, sample->workers);
    cpus->few_tasks |= sample->few_tasks;
    cpus->spun |= sample->spun;
    cpus->waited |= sample->waited;
    cpus->spans_nodes |= sample->spans_nodes;
    evidence->gpus.used = maybe_max(evidence->gpus.used, sample->used_gpus);
    if (!sample->succeeded || !sample->measured || !sample->busy_cpus.known)
        return;
    bool first = cpus->successes == 0;
    cpus->serial = sample->serial && (first || cpus->serial);
    cpus->starved_gpus = sample->starved_gpus && (first || cpus->starved_gpus);
    if (sample->cpus_per_task.known)
        cpus->max_held =
            maybe_max(cpus->max_held,
                      known_int(scale(int_or(sample->tasks, 1), sample->cpus_per_task.value, 1)));
    cpus->successes++;
    evidence->gpus.successes += sample->gpus_watched;
}

static bool has_text(const struct script_evidence *scripts, int64_t script)
{
    return scripts->succeeded[script / 8] >> script % 8 & 1;
}

/* `arrays` has, for each fingerprint, the last array that had it. */
static void add_script(struct script_evidence *scripts, const struct sample *sample,
                       uint32_t arrays[])
{
    if (!sample->script.known || !sample->succeeded || !sample->measured)
        return;
    int64_t script = sample->script.value;
    uint32_t array = (uint32_t)int_or(sample->array_job_id, 0);
    bool is_new = !has_text(scripts, script);
    scripts->texts += is_new;
    scripts->submissions += is_new || !array || arrays[script] != array;
    scripts->succeeded[script / 8] |= (uint8_t)(1 << script % 8);
    arrays[script] = array;
}

bool evidence_covers_script(const struct evidence *evidence, maybe_int script)
{
    const struct script_evidence *scripts = &evidence->scripts;
    return (script.known && has_text(scripts, script.value)) ||
           (scripts->texts >= MIN_GENERATED_TEXTS &&
            scripts->texts * 100 >= scripts->submissions * GENERATED_PERCENT);
}

struct evidence evidence_of(const struct sample samples[], size_t count)
{
    struct evidence evidence = {.runs = count};
    uint32_t arrays[FINGERPRINT_MAX + 1] = {0};
    struct samples all = {samples, count, 0};
    for (size_t i = 0; i < count; i++) {
        evidence.successes += samples[i].succeeded;
        add_memory(&evidence.memory, &samples[i], &all);
        add_time(&evidence.time, &samples[i], &all);
        add_processors(&evidence, &samples[i]);
        add_script(&evidence.scripts, &samples[i], arrays);
    }
    return evidence;
}

static bool any_run(const struct sample *sample)
{
    (void)sample;
    return true;
}

static bool succeeded(const struct sample *sample)
{
    return sample->succeeded && sample->measured;
}

static bool lacked_time(const struct sample *sample)
{
    return sample->timed_out;
}

static bool worked_in_few_tasks(const struct sample *sample)
{
    return sample->few_tasks;
}

static bool spanned_nodes(const struct sample *sample)
{
    return sample->spans_nodes;
}

static bool was_parallel(const struct sample *sample)
{
    return succeeded(sample) && !sample->serial;
}

static bool fed_its_gpus(const struct sample *sample)
{
    return succeeded(sample) && !sample->starved_gpus;
}

#define HIGHEST(member, among)                    \
    {                                             \
        offsetof(struct sample, member), among, 1 \
    }
/* NOLINTBEGIN(bugprone-macro-parentheses): offsetof takes no parentheses around a member. */
#define FOOTPRINT(member, among)                                          \
    HIGHEST(member.node_bytes, among), HIGHEST(member.task_bytes, among), \
        HIGHEST(member.total_bytes, among)
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct extreme {
    size_t offset;
    bool (*among)(const struct sample *sample);
    int sign;
} extreme_table[] = {
    /* Memory */
    FOOTPRINT(working, any_run),
    FOOTPRINT(resident, any_run),
    FOOTPRINT(steps, any_run),
    FOOTPRINT(limit, lacked_memory),
    HIGHEST(start_at, lacked_memory),
    HIGHEST(limit.node_bytes, any_run),
    HIGHEST(limit.node_bytes, succeeded),
    HIGHEST(process_bytes, any_run),
    HIGHEST(share_bytes, any_run),
    HIGHEST(jvm_bytes, any_run),
    /* Time */
    HIGHEST(elapsed_s, any_run),
    HIGHEST(time_limit_s, any_run),
    HIGHEST(time_limit_s, lacked_time),
    HIGHEST(warning_s, any_run),
    HIGHEST(needed_s, lacked_time),
    HIGHEST(start_at, lacked_time),
    /* CPUs, GPUs and tasks */
    HIGHEST(busy_cpus, any_run),
    HIGHEST(burst_cpus, any_run),
    HIGHEST(workers, any_run),
    HIGHEST(used_gpus, any_run),
    HIGHEST(used_gpus, succeeded),
    HIGHEST(cpus_per_task, succeeded),
    HIGHEST(busy_cpus, was_parallel),
    HIGHEST(start_at, worked_in_few_tasks),
    HIGHEST(start_at, spanned_nodes),
    HIGHEST(busy_cpus, fed_its_gpus),
    {offsetof(struct sample, tasks), any_run, -1},
};

_Static_assert(COUNT_OF(extreme_table) == EXTREME_COUNT, "EXTREME_COUNT is the number of rows");

void extremes_contest(struct extremes *extremes, const struct sample *sample, size_t index)
{
    for (size_t i = 0; i < COUNT_OF(extreme_table); i++) {
        const maybe_int *figure = (const void *)((const char *)sample + extreme_table[i].offset);
        int64_t score = figure->value * extreme_table[i].sign;
        if (figure->known && score > int_or(extremes->records[i], INT64_MIN) &&
            extreme_table[i].among(sample)) {
            extremes->records[i] = known_int(score);
            extremes->holders[i] = index;
        }
    }
}

void extremes_mark_holders(const struct extremes *extremes, bool keep[])
{
    for (size_t i = 0; i < EXTREME_COUNT; i++)
        if (extremes->records[i].known)
            keep[extremes->holders[i]] = true;
}
