/* The node's GPUs, of either maker. These calls can hang with the driver. */
#ifndef SRECEIPT_PLUGIN_GPU_DEVICE_H
#define SRECEIPT_PLUGIN_GPU_DEVICE_H

#include "shared/capture/usage.h"
#include "shared/util/error.h"

#define GPU_MAX_DEVICES 64

struct gpu_reading {
    maybe_int util_permille;
    maybe_int mem_bytes;
    maybe_int mem_total_bytes;
    maybe_int energy_counter_mj;
    maybe_int power_mw;
};

struct gpu_device {
    struct gpu_usage identity; /* uuid, model, source and sharing */
    char files[2][32];         /* its names under /dev, such as "nvidia2" */
    void *handle;              /* NVML's */
    char folder[512];          /* in sysfs */
    struct gpu_reading (*read)(const struct gpu_device *device);
};

struct gpu_devices {
    size_t count;
    struct gpu_device items[GPU_MAX_DEVICES];
};

/* Each adds its maker's devices, in the order of the bus, which is Slurm's under AutoDetect. A GPU
 * in MIG mode is listed as its slices. */
bool nvidia_find(struct gpu_devices *devices, const char *library, struct error *error);
void amd_find(struct gpu_devices *devices, const char *sysfs);

#endif
