/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notes on memory. */
#include "shared/user/diagnose/note_rules.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/outcome.h"

/* A peak further above its limit shows that the site does not enforce the limit. */
#define ENFORCED_MAX_SHARE 1.02
#define REACHED_MIN_SHARE 0.98
#define STALL_MIN_SHARE 0.1
/* Growth that would take longer to matter than this many times the run's length is no news. */
#define GROWTH_HORIZON 10

static bool thrashes(const struct subject *subject)
{
    return subject->thrashing_node != NULL;
}

static double write_thrashing(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    const struct node_usage *node = subject->thrashing_node;
    int64_t stalled_s = min(int_or(node->mem_stall_us, 0) / USEC_PER_SEC, run->elapsed_s.value);
    prose_add(prose,
              "It was thrashing: its mapped files do not fit in %s, so %s of them were read again",
              human_size(run_node_limit(run, node).value).text,
              human_size(node->refault_bytes.value - int_or(node->read_bytes, 0)).text);
    if (stalled_s > 0)
        prose_add(prose, ", and it waited %s for that", human_duration(stalled_s).text);
    prose_add(prose, ". With enough memory to hold them, it may run many times faster.");
    return subject->waste.cpu.allocated.value;
}

static bool keeps_growing(const struct subject *subject)
{
    const struct run *run = subject->run;
    int64_t meets_s = subject->growth.meets_limit_s, elapsed_s = run->elapsed_s.value;
    if (!subject->growth.found)
        return false;
    if (run_was_killed_for_memory(run))
        return true;
    bool before_time_limit = meets_s < int_or(run->time_limit_s, INT64_MAX);
    if (run->phase == PHASE_RUNNING && run->time_limit_s.known)
        return before_time_limit;
    return meets_s / 2 < elapsed_s || (before_time_limit && meets_s / GROWTH_HORIZON < elapsed_s);
}

static void write_rate(struct prose *prose, double bytes_per_s, int64_t elapsed_s)
{
    if (elapsed_s >= 3600)
        prose_add(prose, "%s an hour", human_size((int64_t)(bytes_per_s * 3600)).text);
    else if (elapsed_s >= 60)
        prose_add(prose, "%s a minute", human_size((int64_t)(bytes_per_s * 60)).text);
    else
        prose_add(prose, "%s a second", human_size((int64_t)bytes_per_s).text);
}

static double write_growing(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    const struct memory_growth *growth = &subject->growth;
    bool running = run->phase == PHASE_RUNNING;
    prose_add(prose, "Memory %s growing, by about ", running ? "keeps" : "kept");
    write_rate(prose, growth->bytes_per_s, run->elapsed_s.value);
    if (run_was_killed_for_memory(run))
        prose_add(prose, ", up to the kill. If that is a leak, more memory only delays the kill");
    else
        prose_add(prose, ". At that rate it %s its limit of %s, and be killed, %s into the run",
                  running ? "will meet" : "would meet", human_size(growth->limit_bytes).text,
                  human_duration(growth->meets_limit_s).text);
    prose_add(prose, ". Look for results that pile up in a loop.");
    return 0;
}

static bool nears_limit(const struct subject *subject)
{
    const struct run *run = subject->run;
    return trait_nears_memory_limit(run) && !run_was_killed_for_memory(run) &&
           (run->approximate || run->mem_efficiency.value <= ENFORCED_MAX_SHARE);
}

static double write_near_limit(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    if (run->approximate)
        prose_add(prose,
                  "Memory %s its limit, perhaps with file cache, which is harmless. "
                  "These figures cannot tell the two apart.",
                  run->mem_efficiency.value >= REACHED_MIN_SHARE ? "reached" : "came close to");
    else
        prose_add(prose, "Memory came to %s of its limit: a slightly larger run would be killed.",
                  human_percent(run->mem_efficiency.value).text);
    return 0;
}

static bool stalls(const struct subject *subject)
{
    return !thrashes(subject) &&
           trait_stall_share(subject->run, FIGURE_MEM_STALL) >= STALL_MIN_SHARE;
}

static double write_stall(struct prose *prose, const struct subject *subject)
{
    double share = trait_stall_share(subject->run, FIGURE_MEM_STALL);
    prose_add(prose,
              "For %s of the run, part of the job was waiting for memory to be freed or read back. "
              "More memory may make it faster.",
              human_percent(share).text);
    return share * subject->waste.cpu.allocated.value;
}

static bool has_spare(const struct subject *subject)
{
    return trait_wastes_memory(subject->run, subject->policy) && !keeps_growing(subject) &&
           subject->waste.mem.wasted.value * WASTE_GIB_WEIGHT >= WASTE_MIN_HOURS;
}

static double write_spare(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    prose_add(prose, "It used %s%s of its memory",
              run->approximate && run->mem_efficiency.value >= 0.01 ? "about " : "",
              human_percent(run->mem_efficiency.value).text);
    if (int_or(run->mem_mapped_bytes, 0) > max(64 * MIB, run->mem_peak_bytes.value / 10))
        prose_add(prose, ", and %s for mapped files", human_size(run->mem_mapped_bytes.value).text);
    prose_add(prose, ": %s GiB-hours were reserved and not used.",
              human_amount(subject->waste.mem.wasted.value).text);
    return subject->waste.mem.wasted.value * WASTE_GIB_WEIGHT;
}

static bool is_measured_worker(const struct subject *subject)
{
    const struct run *run = subject->run;
    return run->phase == PHASE_ENDED && run_is_dask_worker(run) && run->mem_efficiency.known &&
           run->cpu_efficiency.known && (subject->is_long || run_went_wrong(run));
}

/* Dask's own defaults: a worker spills at 60% of its memory. */
static double write_worker(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    prose_add(prose,
              "This worker used at most %s of its memory, and on average %s of its CPU time. "
              "SLURMCluster(memory=..., cores=...) sets both. Dask moves data to disk from 60%% of "
              "the memory on, so leave it that room.",
              human_percent(run->mem_efficiency.value).text,
              human_percent(run->cpu_efficiency.value).text);
    return 0;
}

const struct note_rule memory_rules[] = {
    {"dask-worker", NOTE_RISK, is_measured_worker, write_worker},
    {"thrashing", NOTE_TROUBLE, thrashes, write_thrashing},
    {"memory-growing", NOTE_RISK, keeps_growing, write_growing},
    {"near-memory-limit", NOTE_RISK, nears_limit, write_near_limit},
    {"memory-stall", NOTE_WASTE, stalls, write_stall},
    {"spare-memory", NOTE_WASTE, has_spare, write_spare},
    {0},
};
