/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What earlier jobs have left in the spool: captures that wait for the store, endings that wait for
 * the controller, and runs that nobody ended. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_BACKLOG_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_BACKLOG_H

#include "plugin/root/job/job.h"
#include "shared/core/util/child.h"

/* If there is any, starts a child that drains as much of it as it can in one pass. */
void backlog_start(struct child *child, const struct node *node);

/* As child_wait, and logs what that child has to say. */
bool backlog_wait(struct child *child, int64_t deadline);

/* An idle node has no next job to try again. So while anything waits, one recorder of the node
 * stays in here and makes a pass now and then. The others return at once. */
void backlog_stay(const struct node *node);

#endif
