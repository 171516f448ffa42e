/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far a job got, by the counts in its log, and the time that all of its work would take. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_PROGRESS_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_PROGRESS_H

#include "shared/user/run/run.h"

/* Reads the beginning and the end of what lies after `start`, for a run that Slurm has cut off or
 * that still runs at `now`, and then its standard output. Where the log leaves a doubt, the time is
 * the longer one. */
struct log_progress log_find_progress(int fd, int64_t start, const struct run *run, time_t now);

#endif
