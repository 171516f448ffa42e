/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which device Slurm means by an index. Slurm numbers only the GPUs that it is configured with, in
 * an order that need not be the driver's, and tells a plugin nothing but the number.
 *
 * Without AutoDetect, the order is that of the types in the node's Gres=, then that of gres.conf.
 * With it, the devices are sorted by file name, and then by their place on the bus if the detector
 * gave them one. `nvml` and `rsmi` do, except to MIG slices, which so come last. `nvidia` does not.
 */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_ORDER_H
#define SRECEIPT_PLUGIN_ROOT_GPU_ORDER_H

#include "plugin/root/gpu/gres_conf.h"

struct gpu_place {
    const struct gpu_device *device; /* NULL if it is in doubt */
    bool is_slice;                   /* the index means one of that device's MIG slices */
};

struct gpu_place gpu_order_find(const struct gres_conf *conf, const struct gpu_devices *devices,
                                size_t index);

#endif
