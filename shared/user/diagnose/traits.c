/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/traits.h"

#include "shared/user/run/failure.h"
#include "shared/user/run/gpus.h"
#include "shared/user/run/profile.h"
#include "shared/user/run/shares.h"

#define NEAR_LIMIT 0.9
/* Less than this is not worth anybody's attention. */
#define MIN_SPARE_MEMORY (256 * MIB)
#define MIN_SPARE_TIME_S 1800
/* A driver keeps several hundred MiB of a large GPU for itself. */
#define GPU_HOLDS_DATA_BYTES GIB
/* The threads that must be ready for each CPU, where a program is bound and where it is not. */
#define CROWDED_IF_BOUND 1.5
#define CROWDED_IF_FREE 2.5
#define KEPT_WAITING_MIN_SHARE 0.1
/* No page fault brings in more. What came with fewer faults was read, as through io_uring. */
#define MAX_READ_AHEAD_BYTES (64 * MIB)
#define THRASHING_MIN_BYTES_PER_S (2 * MIB)

bool trait_is_long(const struct run *run, const struct policy *policy)
{
    return run->phase != PHASE_PENDING && int_or(run->elapsed_s, 0) > 0 &&
           run->elapsed_s.value >= policy->min_elapsed_s;
}

int64_t trait_threads(const struct run *run)
{
    return max(1, int_or(run->threads_per_core, 1));
}

maybe_int trait_highest_point(const struct run *run, enum series series)
{
    maybe_int highest = UNKNOWN_INT;
    for (size_t i = 0; i < run->per_node_count; i++)
        highest =
            maybe_max(highest, timeline_points(&run->per_node[i].usage.timeline, series).largest);
    return highest;
}

maybe_real trait_busiest_cpus(const struct run *run)
{
    maybe_int busiest = trait_highest_point(run, SERIES_CPU);
    return busiest.known && run->cpu_us.known ? known_real((double)busiest.value / 1000)
                                              : UNKNOWN_REAL;
}

bool trait_is_serial(const struct run *run)
{
    if (int_or(run->nodes, 0) != 1 || int_or(run->cpus, 0) < 2 * trait_threads(run))
        return false;
    maybe_real busiest = trait_busiest_cpus(run);
    if (!busiest.known || busiest.value > 1.2 || trait_shares_cores(run).program ||
        run_class_share(run, CLASS_MPI).value >= 0.5)
        return false;
    const struct node_usage *node = &run->per_node[0].usage;
    for (size_t i = 0; i < node->step_count; i++)
        if (int_or(node->steps[i].tasks, 1) > 1)
            return false;
    return run->cpu_efficiency.value * (double)run->cpus.value >= 0.5;
}

bool trait_spins_in_mpi(const struct run *run)
{
    /* While one thread of each rank waits in MPI, all its others may spin. */
    return 20 * run->class_ms[CLASS_MPI] > run->class_ms[CLASS_THREADS];
}

bool trait_starves_gpus(const struct run *run)
{
    /* More CPUs are no help where they only wait, for each other or for the GPUs. */
    double spun = run_class_share(run, CLASS_MPI).value +
                  run_class_share(run, CLASS_THREADS).value + run_class_share(run, CLASS_GPU).value;
    return spun < 0.5 && run->gpu_utilisation.known && run->gpu_utilisation.value >= 0.01 &&
           run->gpu_utilisation.value < 0.5 && run->cpu_efficiency.known &&
           run->cpu_efficiency.value >= 0.9;
}

struct gpu_census trait_gpus(const struct run *run)
{
    struct gpu_census census = {0};
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        int64_t idle_before = census.idle;
        for (size_t j = 0; j < node->gpu_count; j++) {
            const struct gpu_usage *gpu = &node->gpus[j];
            /* A driver that stopped answering may have missed the work. */
            if (!gpu_is_covered(run, gpu))
                continue;
            census.watched++;
            if (!gpu_was_idle(gpu))
                continue;
            if (int_or(gpu->opened, 0) || int_or(gpu->mem_peak_bytes, 0) >= GPU_HOLDS_DATA_BYTES) {
                census.holding++;
                census.held_bytes = max(census.held_bytes, gpu->mem_peak_bytes.value);
            } else {
                census.idle++;
                census.only_polled |= int_or(gpu->traced_s, 0) < gpu->watched_s.value * 9 / 10;
            }
        }
        int64_t used = (int64_t)node->gpu_count - (census.idle - idle_before);
        census.max_used_on_a_node = max(census.max_used_on_a_node, used);
    }
    return census;
}

bool trait_has_unasked_gpus(const struct run *run)
{
    return run->request.whole_node && int_or(run->gpus, 0) > 0 && !int_or(run->request.gpus, 0);
}

/* Other jobs can make a thread wait too, but its running and its waiting add up to no more than the
 * time that passed. Their sum over a program's threads therefore counts the threads that were
 * ready, and leaves out those that slept. */
static struct crowding crowding_of(const struct run *run, const struct program_usage *program)
{
    int64_t allowed = int_or(program->cpus_allowed, 0), cpus = int_or(run->cpus, 0);
    int64_t span_s = int_or(program->end_s, 0) - int_or(program->start_s, 0) + 1;
    if (!allowed || span_s < 3 || 4 * span_s < int_or(run->elapsed_s, 0) ||
        int_or(program->threads_peak, 0) <= allowed)
        return (struct crowding){0};
    double ready_us = (double)int_or(program->cpu_us, 0) + (double)int_or(program->cpu_wait_us, 0);
    double ready = ready_us / (double)USEC_PER_SEC / (double)span_s;
    bool bound =
        2 * allowed <= cpus && run->cpu_efficiency.known && run->cpu_efficiency.value < 0.75;
    if (ready < (double)allowed * (bound ? CROWDED_IF_BOUND : CROWDED_IF_FREE))
        return (struct crowding){0};
    return (struct crowding){program, ready, bound};
}

struct crowding trait_shares_cores(const struct run *run)
{
    struct crowding worst = {0};
    for (size_t i = 0; i < run->program_count; i++) {
        struct crowding crowding = crowding_of(run, &run->programs[i]);
        if (crowding.ready_threads > worst.ready_threads)
            worst = crowding;
    }
    return worst;
}

/* Files also leave the cache when the node itself is short, which more for the job does not mend.
 */
static bool filled_limit(const struct node_usage *node, int64_t limit)
{
    if (node->mem_peak_with_cache_bytes.known)
        return (double)node->mem_peak_with_cache_bytes.value >= NEAR_LIMIT * (double)limit;
    return node->mem_peak_bytes.value + node->mem_mapped_bytes.value >= limit / 2;
}

/* A job that reads a large file twice also finds it gone from the cache, and is none the worse. So
 * only what came back without a call to read counts, and it must have filled the limit twice. */
const struct node_usage *trait_thrashing_node(const struct run *run)
{
    const struct node_usage *worst = NULL;
    int64_t most = THRASHING_MIN_BYTES_PER_S * min(int_or(run->elapsed_s, 0), INT32_MAX);
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        int64_t faulted = int_or(node->refault_bytes, 0) - int_or(node->read_bytes, 0);
        maybe_int limit = run_node_limit(run, node);
        if (node->major_faults.known && node->major_faults.value < faulted / MAX_READ_AHEAD_BYTES)
            continue;
        if (limit.known && faulted >= 2 * limit.value && faulted > most &&
            filled_limit(node, limit.value)) {
            worst = node;
            most = faulted;
        }
    }
    return worst;
}

static void find_victim(struct memory_kill *kill)
{
    const struct node_usage *node = kill->node;
    for (size_t i = 0; i < node->step_count && !kill->step; i++)
        if (int_or(node->steps[i].oom_kills, 0) > 0)
            kill->step = &node->steps[i];
    const char *name = kill->step && *kill->step->oom_victim ? kill->step->oom_victim : NULL;
    for (size_t i = 0; i < node->program_count && !kill->victim; i++) {
        const struct program_usage *program = &node->programs[i];
        if (name ? text_is(program->name, name) : int_or(program->oom_kills, 0) > 0)
            kill->victim = program;
    }
    kill->victim_name = kill->victim ? kill->victim->name : name;
}

static bool came_near(maybe_int peak, maybe_int limit)
{
    return limit.known && (double)int_or(peak, 0) >= NEAR_LIMIT * (double)limit.value;
}

/* Steps that each keep within a limit of their own can still meet the job's together. */
static bool met_step_limit(const struct memory_kill *kill, maybe_int job_limit)
{
    const struct step_usage *step = kill->step;
    if (!step || !step->mem_limit_bytes.known)
        return false;
    if (step->oom_limit_bytes.known)
        return step->oom_limit_bytes.value <= step->mem_limit_bytes.value;
    return came_near(step->mem_peak_bytes, step->mem_limit_bytes) ||
           !came_near(kill->node->mem_peak_bytes, job_limit);
}

bool trait_limit_is_share(const struct run *run, const struct step_usage *step)
{
    int64_t limit = int_or(step->mem_limit_bytes, 0), each = int_or(run->request.mem_bytes, 0);
    return run->request.mem_form == MEM_PER_CPU && each > 0 && limit > 0 && limit % each == 0;
}

struct memory_kill trait_memory_kill(const struct run *run)
{
    struct memory_kill kill = {.limit_bytes = run_mean_node_limit(run)};
    for (size_t i = 0; i < run->per_node_count; i++)
        if (int_or(run->per_node[i].usage.oom_kills, 0) > 0 && kill.node_count++ == 0)
            kill.node = &run->per_node[i].usage;
    if (!kill.node)
        return kill;
    find_victim(&kill);
    maybe_int job_limit = run_node_limit(run, kill.node);
    kill.at_step_limit = met_step_limit(&kill, job_limit);
    kill.limit_bytes = kill.at_step_limit ? kill.step->mem_limit_bytes : job_limit;
    return kill;
}

double trait_stall_share(const struct run *run, enum figure stall)
{
    int64_t longest_us = 0;
    for (size_t i = 0; i < run->per_node_count; i++)
        longest_us = max(longest_us, int_or(run->per_node[i].usage.figures[stall], 0));
    double share = (double)longest_us / (double)USEC_PER_SEC / (double)max(1, run->elapsed_s.value);
    return share < 1 ? share : 1;
}

bool trait_has_whole_memory(const struct run *run)
{
    if (run->request.whole_node || run->request.mem_form == MEM_WHOLE_NODE)
        return true;
    const struct node_usage *node = run->fullest ? &run->fullest->usage : NULL;
    return node && node->node_mem_bytes.known &&
           (double)int_or(run_node_limit(run, node), 0) >=
               NEAR_LIMIT * (double)node->node_mem_bytes.value;
}

static bool is_below(maybe_real ratio, int64_t percent)
{
    return ratio.known && ratio.value * 100 < (double)percent;
}

double trait_cpu_wait_share(const struct run *run)
{
    double waited_s = 0;
    for (size_t i = 0; i < run->program_count; i++)
        waited_s += (double)int_or(run->programs[i].cpu_wait_us, 0) / (double)USEC_PER_SEC;
    bool held_any = run->cpu_covered_s.known && run->cpu_covered_s.value > 0;
    return held_any ? waited_s / run->cpu_covered_s.value : 0;
}

/* A job on one core cannot ask for less, and a GPU job is judged by its GPUs. */
static bool cpu_use_is_low(const struct run *run, const struct policy *policy, double more)
{
    maybe_real of_cores = run->cpu_efficiency;
    of_cores.value = (of_cores.value + more) * (double)trait_threads(run);
    int64_t cores = int_or(run->cpus, 0) / trait_threads(run);
    int64_t gpus = trait_has_unasked_gpus(run) ? 0 : int_or(run->gpus, 0);
    return trait_is_long(run, policy) && is_below(of_cores, policy->cpu_low_percent) &&
           !run->missing_count && cores > int_or(run->nodes, 1) && cores > 4 * gpus;
}

bool trait_wastes_cpus(const struct run *run, const struct policy *policy)
{
    return cpu_use_is_low(run, policy, trait_cpu_wait_share(run));
}

bool trait_was_kept_from_cpus(const struct run *run, const struct policy *policy)
{
    return cpu_use_is_low(run, policy, 0) && !trait_wastes_cpus(run, policy) &&
           trait_cpu_wait_share(run) >= KEPT_WAITING_MIN_SHARE;
}

/* Mapped files are no part of the working peak, but a job without room for them crawls. */
bool trait_wastes_memory(const struct run *run, const struct policy *policy)
{
    if (!trait_is_long(run, policy) || !run_succeeded(run) || !run->complete ||
        !run->mem_efficiency.known || run->request.mem_is_default || trait_has_whole_memory(run))
        return false;
    if (run_has_uncounted_memory(run))
        return false;
    const struct node_usage *node = &run->fullest->usage;
    double mapped_share =
        (double)int_or(node->mem_mapped_bytes, 0) / (double)run_node_limit(run, node).value;
    int64_t needed = run->mem_peak_bytes.value + int_or(run->mem_mapped_bytes, 0);
    return is_below(known_real(run->mem_efficiency.value + mapped_share),
                    policy->mem_low_percent) &&
           run->mem_alloc_bytes.value - needed >= MIN_SPARE_MEMORY && !trait_thrashing_node(run);
}

bool trait_wastes_time(const struct run *run, const struct policy *policy)
{
    int64_t limit = int_or(run->time_limit_s, 0);
    return trait_is_long(run, policy) && run_succeeded(run) &&
           run->elapsed_s.value * 100 < limit * policy->time_low_percent &&
           limit - run->elapsed_s.value >= MIN_SPARE_TIME_S;
}

bool trait_nears_memory_limit(const struct run *run)
{
    return run->mem_efficiency.known && run->mem_efficiency.value >= NEAR_LIMIT;
}

bool trait_nears_time_limit(const struct run *run)
{
    return run->time_efficiency.known && run->time_efficiency.value >= NEAR_LIMIT;
}
