/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's own accounting and controller as a scan's source: with --sacct in place of the store, and
 * otherwise for a job that the store lacks. */
#ifndef SRECEIPT_CLI_READ_SLURM_SCAN_H
#define SRECEIPT_CLI_READ_SLURM_SCAN_H

#include "cli/read/scan.h"

/* clang-format off */
#define SACCT_OPTION {"sacct", NULL, "read Slurm's accounting, in place of the captures", 0}
/* clang-format on */

/* Slurm is asked nothing before this call. `sacct_option` is SACCT_OPTION's value. */
void slurm_scan_allow(const char *sacct_option);
bool slurm_scan_replaces_store(void);

/* False if Slurm has no such job of `owner`'s, which with --sacct gets a message. Without --sacct,
 * it says on stderr that the runs are Slurm's. */
bool slurm_scan_job(struct scan *scan, const struct job_id *job, maybe_int owner);

/* What leaves no capture: the job's tasks, or its next run, that wait or that left the queue
 * without having started. Each task is a run. It reports no error. */
void slurm_scan_unstarted(struct scan *scan, const struct run *captured);

/* `users` and `clusters` are lists with commas. NULL stands for all users, and for this cluster. */
void slurm_scan_period(struct scan *scan, const char *users, const char *clusters,
                       const struct selection *period);

/* A uid as such a list. */
struct short_text slurm_scan_user(uid_t uid);

#endif
