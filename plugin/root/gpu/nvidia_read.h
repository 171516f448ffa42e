/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The figures of an open NVIDIA device. Any of these calls can hang or crash with the driver. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_NVIDIA_READ_H
#define SRECEIPT_PLUGIN_ROOT_GPU_NVIDIA_READ_H

#include "plugin/root/gpu/device.h"

/* Of a slice, nothing is read that belongs to the whole device. */
struct gpu_reading nvidia_read(struct gpu_device *device);

#endif
