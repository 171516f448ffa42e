/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The limits of each partition and QOS, and the size of this node. They rarely change, so a node
 * asks the controller at most once an hour, and keeps the answer in its folder of the spool. */
#ifndef SRECEIPT_PLUGIN_ROOT_QUERY_LIMITS_H
#define SRECEIPT_PLUGIN_ROOT_QUERY_LIMITS_H

#include "plugin/common/compat/slurm_compat.h"
#include "shared/core/capture/limits.h"
#include "shared/core/encoding/keyed.h"
#include "shared/core/util/files.h"

#define PARTITION_SECTION "partition"

/* The file has a section for each, and then those that qos.h describes. */
struct partition {
    const char *name;
    const char *qos;
    bool is_default;
    struct limits limits;
};

struct partition partition_read(const struct keyed_section *section);

/* `spool` is the path of that folder. If it is NULL or empty, the partition's stay unknown. */
struct limits limits_of_job(const job_info_t *job, const char *node, const char *spool);

/* For sbatch, which keeps such a file in a folder of the user's. False unless it is whole and under
 * a minute old. */
bool limits_for_user(struct buffer *file, int folder, char *user);

#endif
