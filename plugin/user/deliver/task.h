/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the processes of a delivery work on. Each has its own copy from the moment it was started.
 */
#ifndef SRECEIPT_PLUGIN_USER_DELIVER_TASK_H
#define SRECEIPT_PLUGIN_USER_DELIVER_TASK_H

#include "plugin/common/protocol/order.h"
#include "shared/user/run/run.h"

struct task {
    struct order order;
    struct settings settings;
    int64_t started_at; /* from which the order's waits count */
    struct arena arena;
    struct capture capture; /* the order's, parsed */
};

/* The snapshot that the capture was written for. */
static inline struct snapshot *task_last_snapshot(const struct task *task)
{
    return &task->capture.snapshots[task->capture.count - 1];
}

#endif
