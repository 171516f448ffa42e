/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recorder starts as a child of slurmstepd, a prolog or an epilog, and so inside the job. There
 * it would be billed to the job, see the job's private mounts, obey limits that the user chose, and
 * drain the node if it could not be killed with the step. This is all that takes it out. (Its
 * descriptors and session are shed before it is run, in spank/launch.c.) */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_LEAVE_JOB_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_LEAVE_JOB_H

#include <sys/types.h>

#include "shared/core/config/settings.h"
#include "shared/core/util/error.h"

/* Joins the mount namespace of `outside_pid`, moves to a cgroup of Slurm's above the jobs, and
 * resets limits, signals, umask and directory. False if the process is still in a cgroup of the
 * job, when it must exit. Lesser failures are warnings. */
bool leave_job(uint32_t job_id, pid_t outside_pid, const struct warnings *warnings);

/* Keeps only the capabilities that a recorder and its children use, and rules out core files. */
bool leave_unused_rights(const struct settings *settings);

#endif
