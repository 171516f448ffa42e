/* The process that reads the GPUs' drivers. */
#ifndef SRECEIPT_PLUGIN_GPU_SAMPLER_H
#define SRECEIPT_PLUGIN_GPU_SAMPLER_H

#include "plugin/gpu/device.h"
#include "shared/config/settings.h"

/* The job's devices on this node, as Slurm numbers them. It holds no pointers. */
struct gpu_allocation {
    uint64_t indices; /* bit i stands for IDX i */
    bool shared;      /* through shards or MPS */
    char uuids[1024]; /* "MIG-...,MIG-...", where Slurm gives them */
};

struct gpu_assignment {
    struct gpu_allocation allocation;
    const struct settings *settings;
    const char *slurm_conf; /* its path, beside which gres.conf lies; may be empty */
    const char *node;       /* NULL outside Slurm: every device is watched, and no slot is needed */
    int slot_fd; /* held by the sampler for as long as it lives; with -1 none is started */
};

/* What goes down the pipe, in one write. A round ends with its last device. */
struct gpu_sample {
    struct gpu_usage identity; /* an unknown index marks a fault, whose text is in `fault` */
    struct gpu_reading reading;
    maybe_int energy_mj; /* since the last sample */
    int64_t from_ms;
    int64_t to_ms;
    maybe_int round_util_permille; /* in a round's last sample: the mean of its devices */
    char fault[160];
};

/* Samples until it is killed, to standard output. `assignment` is a struct gpu_assignment. */
bool gpu_sample_forever(const void *assignment);

#endif
