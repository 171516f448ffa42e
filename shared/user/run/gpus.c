/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/gpus.h"

bool run_next_gpu(const struct run *run, struct run_gpu *gpu)
{
    if (gpu->usage && ++gpu->usage < gpu->node->gpus + gpu->node->gpu_count)
        return true;
    while (gpu->nodes_passed < run->per_node_count) {
        gpu->node = &run->per_node[gpu->nodes_passed++].usage;
        gpu->usage = gpu->node->gpus;
        if (gpu->node->gpu_count)
            return true;
    }
    gpu->usage = NULL;
    return false;
}

struct run_gpu run_find_gpu(const struct run *run, bool (*test)(const struct gpu_usage *gpu))
{
    struct run_gpu gpu = {0};
    while (run_next_gpu(run, &gpu))
        if (test(gpu.usage))
            break;
    return gpu;
}

maybe_real run_gpu_mean(const struct run *run, size_t offset)
{
    double sum = 0;
    size_t count = 0;
    for (struct run_gpu gpu = {0}; run_next_gpu(run, &gpu); count++) {
        maybe_int permille;
        memcpy(&permille, (const char *)gpu.usage + offset, sizeof permille);
        if (!permille.known)
            return UNKNOWN_REAL;
        sum += (double)permille.value / 1000;
    }
    return count > 0 ? known_real(sum / (double)count) : UNKNOWN_REAL;
}

/* A GH200's own allocations stay on the device, but an MI300A has no other memory. */
static bool allocates_from_host(const struct gpu_usage *gpu)
{
    return int_or(gpu->host_memory, 0) && text_is(gpu->source, "amdgpu");
}

bool run_has_uncounted_memory(const struct run *run)
{
    return run_find_gpu(run, allocates_from_host).usage != NULL;
}
