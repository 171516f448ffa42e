#include "shared/diagnose/traits.h"

#define NEAR_LIMIT 0.9
/* Less than this is not worth anybody's attention. */
#define MIN_SPARE_MEMORY (256 * MIB)
#define MIN_SPARE_TIME_S 1800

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
    maybe_real busiest = trait_busiest_cpus(run);
    if (int_or(run->nodes, 0) != 1 || !busiest.known || busiest.value > 1.2 ||
        int_or(run->cpus, 0) < 2 * trait_threads(run))
        return false;
    const struct node_usage *node = &run->per_node[0].usage;
    for (size_t i = 0; i < node->step_count; i++)
        if (int_or(node->steps[i].tasks, 1) > 1)
            return false;
    return run->cpu_efficiency.value * (double)run->cpus.value >= 0.5;
}

bool trait_starves_gpus(const struct run *run)
{
    return run->gpu_utilisation.known && run->gpu_utilisation.value >= 0.01 &&
           run->gpu_utilisation.value < 0.5 && run->cpu_efficiency.known &&
           run->cpu_efficiency.value >= 0.9;
}

struct gpu_census trait_gpus(const struct run *run)
{
    struct gpu_census census = {0};
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        int64_t used = 0;
        for (size_t j = 0; j < node->gpu_count; j++) {
            /* A driver that stopped answering may have missed the work. */
            const struct gpu_usage *gpu = &node->gpus[j];
            int64_t watched_s = int_or(gpu->watched_s, 0), elapsed_s = int_or(run->elapsed_s, 0);
            bool watched = gpu->util_permille.known && watched_s >= (elapsed_s - 3) * 9 / 10;
            census.watched += watched;
            census.idle += watched && gpu_was_idle(gpu);
            used += !(watched && gpu_was_idle(gpu));
        }
        census.max_used_on_a_node = max(census.max_used_on_a_node, used);
    }
    return census;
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

/* A job on one core cannot ask for less, and a GPU job is judged by its GPUs. */
bool trait_wastes_cpus(const struct run *run, const struct policy *policy)
{
    maybe_real of_cores = run->cpu_efficiency;
    of_cores.value *= (double)trait_threads(run);
    int64_t cores = int_or(run->cpus, 0) / trait_threads(run);
    return trait_is_long(run, policy) && is_below(of_cores, policy->cpu_low_percent) &&
           !run->missing_count && cores > int_or(run->nodes, 1) && cores > 4 * int_or(run->gpus, 0);
}

bool trait_wastes_memory(const struct run *run, const struct policy *policy)
{
    return trait_is_long(run, policy) && run_succeeded(run) && run->complete &&
           is_below(run->mem_efficiency, policy->mem_low_percent) && !run->request.mem_is_default &&
           !trait_has_whole_memory(run) &&
           run->mem_alloc_bytes.value - run->mem_peak_bytes.value >= MIN_SPARE_MEMORY;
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
    return run->elapsed_s.known && int_or(run->time_limit_s, 0) > 0 &&
           (double)run->elapsed_s.value >= NEAR_LIMIT * (double)run->time_limit_s.value;
}
