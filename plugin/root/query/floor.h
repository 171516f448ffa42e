/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The least memory with which a job that is being submitted could start. This part runs as the
 * user. */
#ifndef SRECEIPT_PLUGIN_ROOT_QUERY_FLOOR_H
#define SRECEIPT_PLUGIN_ROOT_QUERY_FLOOR_H

#include "shared/core/util/files.h"
#include "shared/core/util/maybe.h"

struct destination {
    /* sbatch's options, each empty if it was not given. */
    const char *partitions;
    const char *qos;
    const char *account;
    /* Fingerprints of what the last such job got, since a site's job_submit may choose others. */
    maybe_int last_partition;
    maybe_int last_qos;
};

/* In bytes: the highest minimum of any partition and QOS that the job may get, by a file of limits.
 * Unknown if one of them is not in the file, or has a minimum that memory may count towards. */
maybe_int floor_of(const struct buffer *file, const struct destination *to);

#endif
