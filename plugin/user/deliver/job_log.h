/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Putting the receipt into a batch job's log, or beside it. */
#ifndef SRECEIPT_PLUGIN_USER_DELIVER_JOB_LOG_H
#define SRECEIPT_PLUGIN_USER_DELIVER_JOB_LOG_H

#include "plugin/common/protocol/order.h"

/* False, with errno set, on a failure. A log that the user has removed or replaced is none. Safe to
 * repeat. */
bool job_log_write(const struct order *order, const char *receipt);

/* -1 if the log cannot be read, or another file has its name. */
int job_log_open_to_read(const struct job_log *log);

#endif
