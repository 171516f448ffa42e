#include "shared/advice/evidence.h"

#include "shared/diagnose/traits.h"

/* A shorter run's timeline shows only how it started up. */
#define SHORTEST_CPU_WITNESS_S 3
/* Beyond this many, kills are not matched with later successes, and advice stays generous. */
#define MAX_MATCHED_RUNS 2000

static maybe_int memory_limit(const struct run *run)
{
    maybe_int limit = UNKNOWN_INT;
    for (size_t i = 0; i < run->per_node_count; i++)
        if (int_or(run->per_node[i].usage.oom_kills, 0) > 0)
            limit = maybe_max(limit, run_node_limit(run, &run->per_node[i].usage));
    return limit.known ? limit : run_mean_node_limit(run);
}

static maybe_int time_limit(const struct run *run)
{
    return run->time_limit_s;
}

/* Tasks of an array differ, so only the same task can show what a killed one needed. */
static void note_kill(struct need *need, const struct run *const runs[], size_t count,
                      const struct run *killed, maybe_int (*limit_of)(const struct run *run))
{
    maybe_int limit = limit_of(killed);
    bool outgrown = false;
    for (size_t i = 0; count <= MAX_MATCHED_RUNS && i < count; i++)
        outgrown |= runs[i]->array_task_id.value == killed->array_task_id.value &&
                    runs[i]->start_at.value >= killed->start_at.value && run_succeeded(runs[i]) &&
                    int_or(limit_of(runs[i]), INT64_MAX) > limit.value;
    need->outgrown = outgrown && (need->outgrown || !need->fatal.known);
    need->fatal = maybe_max(need->fatal, limit);
}

static void note_use(struct need *need, maybe_int used, bool is_witness)
{
    need->max_used = maybe_max(need->max_used, used);
    need->witnesses += used.known && is_witness;
}

static void note_run(struct evidence *evidence, const struct run *run)
{
    bool whole = run_succeeded(run) && run->complete;
    evidence->started++;
    evidence->succeeded += run_succeeded(run);
    evidence->approximate |= run->approximate;
    note_use(&evidence->time, run->elapsed_s, run_succeeded(run));

    maybe_int peak = UNKNOWN_INT;
    for (size_t i = 0; run->fullest && i < run->per_node_count; i++)
        peak = maybe_max(peak, run->per_node[i].usage.mem_peak_bytes);
    note_use(&evidence->memory, peak, whole);

    evidence->cpu_burst = max(evidence->cpu_burst, trait_highest_point(run, SERIES_CPU_PEAK).value);
    maybe_real busiest = trait_busiest_cpus(run);
    bool cpu_witness = whole && busiest.known && run->elapsed_s.value >= SHORTEST_CPU_WITNESS_S;
    if (cpu_witness) {
        evidence->serial = trait_is_serial(run) && (evidence->serial || !evidence->cpus.witnesses);
        evidence->starved =
            trait_starves_gpus(run) && (evidence->starved || !evidence->cpus.witnesses);
    }
    note_use(&evidence->cpus, (maybe_int){(int64_t)(busiest.value * 1000), busiest.known},
             cpu_witness);

    struct gpu_census gpus = trait_gpus(run);
    if (gpus.max_used_on_a_node || gpus.watched)
        note_use(&evidence->gpus, known_int(gpus.max_used_on_a_node),
                 cpu_witness && gpus.watched == run->gpus.value);
}

struct evidence evidence_of(const struct run *const runs[], size_t count)
{
    struct evidence evidence = {0};
    for (size_t i = 0; i < count; i++) {
        const struct run *run = runs[i];
        if (run->phase == PHASE_PENDING)
            continue;
        note_run(&evidence, run);
        if (run_was_killed_for_memory(run))
            note_kill(&evidence.memory, runs, count, run, memory_limit);
        if (run_is(run, "TIMEOUT"))
            note_kill(&evidence.time, runs, count, run, time_limit);
    }
    return evidence;
}
