/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's GPUs, of either maker. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_DEVICE_H
#define SRECEIPT_PLUGIN_ROOT_GPU_DEVICE_H

#include "shared/core/capture/usage.h"
#include "shared/core/util/error.h"

#define GPU_MAX_DEVICES 64
#define GPU_FILE_NAME_BYTES 32
#define GPU_FOLDER_BYTES 512
#define GPU_ADDRESS_BYTES 32
#define GPU_TYPES_BYTES 256

enum gpu_maker {
    GPU_NVIDIA,
    GPU_AMD,
};

struct gpu_reading {
    maybe_int compute_permille;
    maybe_int media_permille; /* of the busiest engine for video or images */
    maybe_int mem_bytes;
    maybe_int mem_total_bytes;
    maybe_int energy_counter_mj;
    maybe_int power_mw; /* where there is no counter */
    maybe_int power_limit_mw;
    maybe_int processes;

    /* Over the time since the reading before. */
    maybe_int history_permille; /* as compute_permille, from the driver's own samples */
    maybe_int history_ms;       /* how far back those reach */
    maybe_int sm_permille;
    maybe_int tensor_permille;
    maybe_int bandwidth_permille;

    maybe_int is_power_capped;
    maybe_int is_throttled;
    maybe_int ecc_corrected_counter;
    maybe_int ecc_uncorrected_counter;
    bool is_lost;
};

struct gpu_device {
    enum gpu_maker maker;
    struct gpu_usage identity;          /* uuid, model, source, sharing and host_memory */
    char files[2][GPU_FILE_NAME_BYTES]; /* its names under /dev, such as "nvidia2" */

    /* NVIDIA's. */
    char bus_address[GPU_ADDRESS_BYTES]; /* empty if only NVML lists the device */
    unsigned nvml_index;                 /* for a device without an address */
    size_t mig_slices;
    bool is_lost;             /* it had left the bus before it could be opened */
    void *handle;             /* NULL until it is opened */
    unsigned missing_engines; /* a bit for each media engine that it has said it lacks */
    void *whole_handle;       /* of the device that a slice is part of; otherwise its own */
    maybe_int mig_instance;   /* a slice's GPU instance */
    uint64_t history_seen_us; /* the time of the driver's latest sample */
    void *gpm_samples[2];     /* the latest, and room for the next; NULL without GPM */
    maybe_int gpm_sampled_at_ms;

    /* AMD's. */
    char folder[GPU_FOLDER_BYTES];       /* in sysfs */
    char power_folder[GPU_FOLDER_BYTES]; /* of its sensor; empty if there is none */
    const struct gpu_device *other_die;  /* the device that shares its package and sensor */
    bool partitioned;                    /* Slurm gives out parts, of which sysfs says nothing */
};

/* Each maker's devices are in the order of the bus. */
struct gpu_devices {
    size_t count;
    struct gpu_device items[GPU_MAX_DEVICES];
};

#endif
