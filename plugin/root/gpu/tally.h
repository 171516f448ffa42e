/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's GPU figures so far, added up from samples. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_TALLY_H
#define SRECEIPT_PLUGIN_ROOT_GPU_TALLY_H

#include "plugin/root/gpu/targets.h"
#include "shared/core/encoding/keyed.h"

/* A figure in thousandths, over the time for which it was known. */
struct gpu_mean {
    int64_t permille_ms;
    int64_t ms;
};

struct gpu_account {
    struct gpu_usage usage; /* all but its means and times, which gpu_tally_usage adds */
    int64_t watched_ms;
    int64_t idle_ms;
    int64_t busy_permille_ms;
    maybe_int media_permille_ms;
    maybe_int mem_least_bytes;
    struct gpu_mean sm, tensor, bandwidth, power;
    maybe_int traced_ms, power_capped_ms, throttled_ms, stalled_ms, spinning_ms;
    int64_t stirred_ms; /* of work that has not yet ended the stall */
};

/* It holds no pointers, so that the recorder can save and restore it. */
struct gpu_tally {
    bool is_refuted; /* the node has no GPUs, whatever the job's variables say */
    size_t count;
    struct gpu_account accounts[GPU_MAX_DEVICES];
    char cluster_types[GPU_TYPES_BYTES];
};

/* Gives each allocated device a row, which it keeps even if nothing can be measured. */
void gpu_tally_allocate(struct gpu_tally *tally, uint64_t indices);

void gpu_tally_add(struct gpu_tally *tally, const struct gpu_sample *sample);

struct gpu_usage gpu_tally_usage(const struct gpu_tally *tally, size_t row);

extern const struct members gpu_tally_members;

#endif
