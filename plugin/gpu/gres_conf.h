/* Which device Slurm means by an index. Its indices count the files in gres.conf, which need be
 * neither all of the node's devices nor in the driver's order. */
#ifndef SRECEIPT_PLUGIN_GPU_GRES_CONF_H
#define SRECEIPT_PLUGIN_GPU_GRES_CONF_H

#include <stdio.h>

#include "plugin/gpu/device.h"

struct gres_conf {
    bool detected; /* AutoDetect puts the devices in the order of the bus */
    size_t count;
    char files[GPU_MAX_DEVICES][32]; /* without their folders */
};

/* Adds what the file, and those that it includes, say of `node`. */
void gres_conf_read(struct gres_conf *conf, const char *path, const char *node);

/* NULL unless the device is certain. */
const struct gpu_device *gres_conf_device(const struct gres_conf *conf,
                                          const struct gpu_devices *devices, size_t index);

#endif
