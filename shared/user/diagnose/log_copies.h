/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a job's tasks each printed the same results. Only for a process of the job's user. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_COPIES_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_COPIES_H

#include "shared/user/run/run.h"

/* How many times the end of that part of a log has each result. Unknown if that is once, if the
 * tasks' results differ, or if the job's script or program shows that they may have divided the
 * work. */
maybe_int log_count_copies(int fd, int64_t start, int64_t end, const struct run *run);

#endif
