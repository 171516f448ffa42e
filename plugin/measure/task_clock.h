/* The kernel's CPU clock for tasks and all their descendants, killed and daemonised ones too. It
 * stands in for a cgroup's counter where Slurm makes none. */
#ifndef SRECEIPT_TASK_CLOCK_H
#define SRECEIPT_TASK_CLOCK_H

#include <stddef.h>
#include <sys/types.h>

#include "shared/maybe.h"

/* A zeroed one is ready. */
struct task_clocks {
    int *fds;
    size_t count;
};

/* Must come before the task has children. */
bool task_clocks_add(struct task_clocks *clocks, pid_t pid);
int64_t task_clocks_us(const struct task_clocks *clocks);
void task_clocks_close(struct task_clocks *clocks);

#endif
