/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The work on a job's log: learning from it, and then writing the receipt. */
#ifndef SRECEIPT_PLUGIN_USER_DELIVER_RECEIPT_H
#define SRECEIPT_PLUGIN_USER_DELIVER_RECEIPT_H

#include "plugin/user/deliver/task.h"

/* A child's work, for a `struct task`. It answers the recorder on standard output, and tells its
 * parent what it has learnt as soon as it has read the log. */
bool receipt_deliver(const void *argument);

#endif
