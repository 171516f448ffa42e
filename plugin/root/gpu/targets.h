/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a job's allocation to the devices that are read for it. These calls can hang or crash with
 * the driver, so only the sampler makes them. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_TARGETS_H
#define SRECEIPT_PLUGIN_ROOT_GPU_TARGETS_H

#include "plugin/root/gpu/device.h"
#include "shared/core/config/settings.h"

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
    int slot_fd;            /* held by the sampler for as long as it lives; -1 for none */
    bool only_names; /* no device is opened or read; NVML is started, to see that it can be */
};

/* How the kernel's log names an NVIDIA device. */
struct xid_source {
    char bus_address[GPU_ADDRESS_BYTES]; /* empty if its errors may be another job's */
    maybe_int mig_instance;
};

/* One device's figures for one interval. */
struct gpu_sample {
    struct gpu_usage identity;
    struct xid_source source;
    struct gpu_reading reading;
    maybe_int util_permille; /* of its busiest engine */
    maybe_int energy_mj;
    maybe_int ecc_corrected;
    maybe_int ecc_uncorrected;
    int64_t from_ms; /* equal to to_ms if the sample only starts the clock */
    int64_t to_ms;
};

struct gpu_target {
    struct gpu_device device;
    bool is_read; /* false where its figures would be, or could be, another job's */
    struct gpu_sample sample;
};

struct gpu_targets {
    size_t count;
    struct gpu_target items[GPU_MAX_DEVICES];
    const char *cluster_types; /* as in struct gres_conf */
};

enum gpu_opening {
    GPUS_OPENED,        /* as far as they can be: `error` names one that will have no figures */
    GPUS_FAILED,        /* the driver failed, which may pass; `error` says how */
    GPUS_NOT_ALLOCATED, /* the node has no GPUs to give, so the job made the list up */
};

/* Makes a target of each allocated index, and leaves open only the devices that are read. */
enum gpu_opening gpu_targets_open(struct gpu_targets *targets,
                                  const struct gpu_assignment *assignment, struct error *error);

/* Brings the target's sample up to date. A reading says nothing of an interval that is longer than
 * `max_gap_ms`, as after the driver hung, and then only starts the clock again. */
void gpu_target_sample(struct gpu_target *target, int64_t max_gap_ms);

#endif
