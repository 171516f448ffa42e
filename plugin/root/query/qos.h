/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The floors and caps of each QOS. The controller has them, so slurmdbd is never asked. */
#ifndef SRECEIPT_PLUGIN_ROOT_QUERY_QOS_H
#define SRECEIPT_PLUGIN_ROOT_QUERY_QOS_H

#include "plugin/common/compat/slurm_compat.h"
#include "shared/core/capture/limits.h"
#include "shared/core/encoding/keyed.h"

#define QOS_SECTION "qos"
#define DEFAULT_QOS_SECTION "default"

struct qos {
    const char *name;
    bool overrides_partition; /* the flag OverPartQOS */
    struct qos_limits limits;
};

/* What a job gets under one of a user's accounts, unless it names a QOS. */
struct default_qos {
    const char *account;
    bool is_default_account;
    const char *qos;
};

/* Writes a section for each QOS. Unless `user` is NULL, one for each of their defaults comes first.
 * False if the controller did not answer. */
bool qos_ask_controller(struct encoder *out, char *user);
struct qos qos_read(const struct keyed_section *section);
struct default_qos qos_read_default(const struct keyed_section *section);

/* What holds for a job under its own QOS and its partition's. Either may be zeroed. */
struct qos_limits qos_combined(const struct qos *of_job, const struct qos *of_partition);

/* Asks the controller for the caps of the job's association, which hold where a QOS has none. */
void qos_add_association(struct qos_limits *limits, const job_info_t *job);

#endif
