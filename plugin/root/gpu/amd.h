/* SPDX-License-Identifier: GPL-2.0-or-later */
/* AMD's GPUs, through the amdgpu driver's files in sysfs. Reading them holds no device open, but
 * can hang with the driver. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_AMD_H
#define SRECEIPT_PLUGIN_ROOT_GPU_AMD_H

#include "plugin/root/gpu/device.h"

void amd_list(struct gpu_devices *devices, const char *sysfs);

/* A die of an MI250 gives half of its package's power. */
struct gpu_reading amd_read(const struct gpu_device *device);

#endif
