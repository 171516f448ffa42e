/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The controller's job structure as a record, in one layout for every version of Slurm. */
#ifndef SRECEIPT_PLUGIN_ROOT_QUERY_DESCRIBE_JOB_H
#define SRECEIPT_PLUGIN_ROOT_QUERY_DESCRIBE_JOB_H

#include "plugin/common/compat/slurm_compat.h"
#include "shared/core/slurm/record.h"

/* The Nodes line is `node`'s alone, and holds only what the controller's reply tells of it. The
 * record points into `job` and `arena`. False when memory runs out. */
bool describe_job(struct record *record, struct arena *arena, job_info_t *job, const char *node);

#endif
