/* SPDX-License-Identifier: GPL-2.0-or-later */
/* NVIDIA's GPUs. Any of these calls can hang or crash with the driver.
 *
 * A device that a client has opened cannot be reset, and its MIG slices cannot be changed. A site's
 * Prolog may do either for another job at any time, so a device is opened only when asked for. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_NVIDIA_H
#define SRECEIPT_PLUGIN_ROOT_GPU_NVIDIA_H

#include "plugin/root/gpu/device.h"
#include "shared/core/config/settings.h"

/* Adds the devices that the driver lists in the folder "proc" beside sysfs, and opens none. Where
 * that list is missing, it asks NVML, which opens each device for a moment. False if that fails. */
bool nvidia_list(struct gpu_devices *devices, const struct settings *settings, struct error *error);

/* Opens a listed device, and completes its identity. */
bool nvidia_open(struct gpu_device *device, const struct settings *settings, struct error *error);

/* Makes `slice` the MIG slice at `position` of an open device. False past the last. */
bool nvidia_open_slice(struct gpu_device *slice, const struct gpu_device *whole, size_t position);

/* Lets go of every device. Their handles are void afterwards. */
void nvidia_close_all(void);

/* Starts NVML, and opens no device. */
bool nvidia_start(const struct settings *settings, struct error *error);

#endif
