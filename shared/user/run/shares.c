/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/shares.h"

/* A GPU is watched from the first step, and its driver takes a moment to start. */
#define GPU_STARTUP_S 3
#define GPU_COVERED_TENTHS 9

static maybe_real share_of(maybe_int part, maybe_int whole)
{
    if (!part.known || int_or(whole, 0) <= 0)
        return UNKNOWN_REAL;
    return known_real((double)part.value / (double)whole.value);
}

static int64_t node_covered_s(const struct run *run, const struct run_node *node)
{
    bool lasted = node->finished && !run->has_shrunk;
    if (lasted || !run->start_at.known || !node->usage.measured_at.known)
        return run->elapsed_s.value;
    int64_t since_start_s = node->usage.measured_at.value - run->start_at.value;
    return max(0, min(run->elapsed_s.value, since_start_s - int_or(node->usage.suspended_s, 0)));
}

/* Slurm counts whole seconds, so a short job can seem to use up to one more on each CPU. */
static maybe_real cpu_share(maybe_int used_us, double held_s, double cpus)
{
    if (!used_us.known || held_s <= 0)
        return UNKNOWN_REAL;
    double used_s = (double)used_us.value / (double)USEC_PER_SEC;
    bool over_by_rounding = used_s > held_s && used_s <= held_s + cpus;
    return known_real(over_by_rounding ? 1 : used_s / held_s);
}

/* A node that ran no step never learns its CPUs. Such nodes share what the others leave. */
static double cpus_of_a_silent_node(const struct run *run)
{
    double left = (double)run->cpus.value, silent = (double)run->missing_count;
    for (size_t i = 0; i < run->per_node_count; i++) {
        left -= (double)int_or(run->per_node[i].usage.cpus, 0);
        silent += !run->per_node[i].usage.cpus.known;
    }
    return silent > 0 && left > 0 ? left / silent : 0;
}

static void compute_cpu(struct run *run, struct run_node nodes[])
{
    if (!run->elapsed_s.known)
        return;
    double silent_cpus = cpus_of_a_silent_node(run), held_s = 0, all_cpus = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        struct run_node *node = &nodes[i];
        double cpus = node->usage.cpus.known ? (double)node->usage.cpus.value : silent_cpus;
        double node_held_s = cpus * (double)node->covered_s;
        node->cpu_efficiency = cpu_share(node->usage.cpu_us, node_held_s, cpus);
        held_s += node_held_s;
        all_cpus += cpus;
    }
    if (!run->cpus.known || all_cpus <= 0)
        return;
    /* Where every node reported, Slurm's own count of the job's CPUs overrules theirs. */
    double scale = run->missing_count ? 1 : (double)run->cpus.value / all_cpus;
    run->cpu_efficiency = cpu_share(run->cpu_us, held_s * scale, all_cpus * scale);
    run->cpu_covered_s = known_real(held_s * scale);
}

/* A site's MaxRAM counts cache and has no sure unit, so it does not show that a job went over. */
static maybe_real memory_share(const struct run *run, maybe_int peak, maybe_int limit)
{
    maybe_real share = share_of(peak, limit);
    return run->approximate && share.value > 1 ? known_real(1) : share;
}

static bool is_fuller(const struct run_node *node, const struct run_node *other)
{
    if (node->mem_efficiency.known != other->mem_efficiency.known)
        return node->mem_efficiency.known;
    if (node->mem_efficiency.known)
        return node->mem_efficiency.value > other->mem_efficiency.value;
    return node->usage.mem_peak_bytes.value > other->usage.mem_peak_bytes.value;
}

/* The memory that was allocated on the nodes that reported. */
static maybe_int reported_memory(const struct run *run)
{
    if (!run->missing_count)
        return run->mem_alloc_bytes;
    maybe_int sum = UNKNOWN_INT;
    for (size_t i = 0; i < run->per_node_count; i++) {
        maybe_int limit = run_node_limit(run, &run->per_node[i].usage);
        if (!limit.known)
            return UNKNOWN_INT;
        sum = maybe_add(sum, limit);
    }
    return sum;
}

static void compute_memory(struct run *run, struct run_node nodes[])
{
    /* The site's files do not say whose memory MaxRAM is when a job has several nodes. */
    if (run->approximate && int_or(run->nodes, 0) != 1 && nodes->usage.mem_source != SOURCE_SACCT)
        return;
    for (size_t i = 0; i < run->per_node_count; i++) {
        struct run_node *node = &nodes[i];
        node->mem_efficiency =
            memory_share(run, node->usage.mem_peak_bytes, run_node_limit(run, &node->usage));
        if (run->mem_peak_bytes.known && (!run->fullest || is_fuller(node, run->fullest)))
            run->fullest = node;
    }
    if (!run->fullest)
        return;
    run->mem_efficiency = run->fullest->mem_efficiency;
    run->mem_covered_bytes = reported_memory(run);
    run->mem_total_efficiency = memory_share(run, run->mem_peak_bytes, run->mem_covered_bytes);
}

bool gpu_is_covered(const struct run *run, const struct gpu_usage *gpu)
{
    int64_t needed_s = (int_or(run->elapsed_s, 0) - GPU_STARTUP_S) * GPU_COVERED_TENTHS / 10;
    return gpu->util_permille.known && int_or(gpu->watched_s, 0) >= needed_s;
}

/* The seconds of the run that a device's utilisation stands for: all of them if it was watched
 * nearly throughout, else only those watched. 0 if its utilisation is unknown. */
static int64_t gpu_covered_s(const struct run *run, const struct gpu_usage *gpu)
{
    if (!gpu->util_permille.known)
        return 0;
    return gpu_is_covered(run, gpu) ? int_or(run->elapsed_s, 0) : int_or(gpu->watched_s, 0);
}

static void compute_gpus(struct run *run)
{
    double busy_s = 0, weight_s = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        for (size_t j = 0; j < node->gpu_count; j++) {
            const struct gpu_usage *gpu = &node->gpus[j];
            if (!gpu->util_permille.known)
                continue;
            int64_t covered_s = gpu_covered_s(run, gpu);
            /* A run of under a second still has a mean. */
            double weight = (double)max(1, covered_s);
            busy_s += weight * (double)gpu->util_permille.value / 1000;
            weight_s += weight;
            run->gpu_covered_s = known_real(run->gpu_covered_s.value + (double)covered_s);
            if (!gpu_is_covered(run, gpu))
                run->gpu_short_watch_s =
                    known_int(min(covered_s, int_or(run->gpu_short_watch_s, INT64_MAX)));
        }
    }
    if (weight_s > 0)
        run->gpu_utilisation = known_real(busy_s / weight_s);
}

/* A node that a job gives up ends its capture then. */
static void compute_released(struct run *run)
{
    double silent_cpus = cpus_of_a_silent_node(run);
    for (size_t i = 0; run->has_shrunk && i < run->per_node_count; i++) {
        const struct run_node *node = &run->per_node[i];
        const struct node_usage *usage = &node->usage;
        double gone_s = node->finished ? (double)(run->elapsed_s.value - node->covered_s) : 0;
        maybe_int memory = run_node_limit(run, usage);
        run->released.cpu_s +=
            gone_s * (usage->cpus.known ? (double)usage->cpus.value : silent_cpus);
        run->released.gpu_s += gone_s * (double)usage->gpu_count;
        run->released.mem_byte_s += gone_s * (double)int_or(memory, 0);
    }
}

void shares_compute(struct run *run, struct run_node nodes[])
{
    for (size_t i = 0; i < run->per_node_count; i++)
        nodes[i].covered_s = node_covered_s(run, &nodes[i]);
    if (run->phase != PHASE_PENDING)
        run->time_efficiency = share_of(run->elapsed_s, run->time_limit_s);
    compute_released(run);
    compute_cpu(run, nodes);
    compute_memory(run, nodes);
    compute_gpus(run);
}
