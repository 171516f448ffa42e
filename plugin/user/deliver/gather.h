/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fetching the other nodes' parts of a run from the store, for its receipt. */
#ifndef SRECEIPT_PLUGIN_USER_DELIVER_GATHER_H
#define SRECEIPT_PLUGIN_USER_DELIVER_GATHER_H

#include "plugin/user/deliver/task.h"

/* The order's run among those of `capture`, in `arena`. NULL if it holds none. */
const struct run *gather_own_run(struct arena *arena, const struct task *task,
                                 const struct capture *capture);

/* `own` with the parts that come in time. It lasts as long as the process. */
const struct run *gather_parts(const struct task *task, const struct run *own, int user_folder);

#endif
