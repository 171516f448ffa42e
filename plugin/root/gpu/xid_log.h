/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Xid errors of a job's NVIDIA devices. They are read from the kernel's log, since NVML passes
 * on only some, and a driver that has failed may hold up the sampler until the job is over. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_XID_LOG_H
#define SRECEIPT_PLUGIN_ROOT_GPU_XID_LOG_H

#include "plugin/root/gpu/tally.h"
#include "plugin/root/sources/kernel_log.h"

/* A zeroed one finds nothing. */
struct xid_log {
    struct kernel_log messages;
    struct xid_source sources[GPU_MAX_DEVICES]; /* by Slurm's index */
};

/* Follows the log in the folder "dev" beside sysfs, from now on. */
void xid_log_open(struct xid_log *log, const char *sysfs);

/* Adds to `tally` the errors of the sources since the last call. It never blocks. */
void xid_log_collect(const struct xid_log *log, struct gpu_tally *tally);

#endif
