/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run's GPUs, over all its nodes. */
#ifndef SRECEIPT_SHARED_USER_RUN_GPUS_H
#define SRECEIPT_SHARED_USER_RUN_GPUS_H

#include "shared/user/run/run.h"

struct run_gpu {
    const struct gpu_usage *usage; /* NULL if there is none */
    const struct node_usage *node;
    size_t nodes_passed;
};

/* Moves a zeroed `gpu` to the first, and any other to the next. False after the last. */
bool run_next_gpu(const struct run *run, struct run_gpu *gpu);

/* The first of which `test` is true. */
struct run_gpu run_find_gpu(const struct run *run, bool (*test)(const struct gpu_usage *gpu));

/* The mean of a figure of struct gpu_usage, as a ratio. Unknown unless every GPU has it. */
#define RUN_GPU_MEAN(run, member) run_gpu_mean(run, offsetof(struct gpu_usage, member))
maybe_real run_gpu_mean(const struct run *run, size_t offset);

/* Its GPUs took memory from the host that no cgroup counted, so its need of memory is unknown. */
bool run_has_uncounted_memory(const struct run *run);

#endif
