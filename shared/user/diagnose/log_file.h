/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a job's log. That can block on its filesystem, and the path is of the user's choosing,
 * so the plugin does it only in a child that has become that user. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_FILE_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_FILE_H

#include "shared/user/run/run.h"

/* Scans the end of the log, but nothing before `start`, which is its size when the run began. Where
 * that says little, it goes on to the files of log_others.h. */
struct logged_cause log_find_cause(int fd, int64_t start, const struct run *run);

#endif
