/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's CPU clock for tasks and all their descendants, killed and daemonised ones too. It
 * stands in for a cgroup's counter where Slurm makes none. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_TASK_CLOCK_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_TASK_CLOCK_H

#include <stddef.h>
#include <sys/types.h>

#include "plugin/root/sources/sysfile.h"

/* A zeroed one is ready. */
struct task_clocks {
    int *fds;
    size_t count;
    struct node_time origin; /* when the first was started */
    struct node_time passed;
};

/* Must come before the task has children. */
bool task_clocks_add(struct task_clocks *clocks, pid_t pid);
int64_t task_clocks_us(const struct task_clocks *clocks);
void task_clocks_close(struct task_clocks *clocks);

/* Brings `passed` up to date. On a large node, that costs too much for every sample. */
void task_clocks_follow_node(struct task_clocks *clocks);

/* The CPU time between two bounds: the clocks also run through stolen time, and the processes' own
 * counters miss what orphans did. */
int64_t task_clocks_reconcile(int64_t clocked_us, int64_t counted_us, struct node_time passed);

#endif
