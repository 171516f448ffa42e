/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/task_clock.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Time is stolen in bursts, so a step can lose this much more than its share. */
#define STOLEN_BURST_US USEC_PER_SEC
/* /proc rounds each of its times down to a tick. */
#define ROUNDING_US (USEC_PER_SEC / 20)

/* This is a software counter: it takes none of the hardware's from a job that profiles itself. */
bool task_clocks_add(struct task_clocks *clocks, pid_t pid)
{
    int *larger = reallocarray(clocks->fds, clocks->count + 1, sizeof *larger);
    if (!larger)
        return false;
    clocks->fds = larger;
    if (!clocks->count)
        clocks->origin = node_cpu_time();
    struct perf_event_attr wanted = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof wanted,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .inherit = 1,
    };
    long fd = syscall(SYS_perf_event_open, &wanted, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0)
        clocks->fds[clocks->count++] = (int)fd;
    return fd >= 0;
}

int64_t task_clocks_us(const struct task_clocks *clocks)
{
    uint64_t total = 0;
    for (size_t i = 0; i < clocks->count; i++) {
        uint64_t nanoseconds = 0;
        if (read(clocks->fds[i], &nanoseconds, sizeof nanoseconds) == sizeof nanoseconds)
            total += nanoseconds;
    }
    return (int64_t)(total / 1000);
}

void task_clocks_close(struct task_clocks *clocks)
{
    for (size_t i = 0; i < clocks->count; i++)
        close(clocks->fds[i]);
    free(clocks->fds);
    *clocks = (struct task_clocks){0};
}

void task_clocks_follow_node(struct task_clocks *clocks)
{
    if (!clocks->count)
        return;
    struct node_time now = node_cpu_time();
    clocks->passed =
        (struct node_time){.working_us = max(0, now.working_us - clocks->origin.working_us),
                           .stolen_us = max(0, now.stolen_us - clocks->origin.stolen_us)};
}

/* If stolen time can explain the difference, no orphan did anything, and the counters are exact.
 * Otherwise the step is taken to have lost the same share as the whole node. */
int64_t task_clocks_reconcile(int64_t clocked_us, int64_t counted_us, struct node_time passed)
{
    int64_t node_us = max(passed.working_us + passed.stolen_us, max(clocked_us, 1));
    int64_t share_us = (int64_t)((double)passed.stolen_us * (double)clocked_us / (double)node_us);
    int64_t min_us = clocked_us - min(passed.stolen_us, share_us + STOLEN_BURST_US);
    return min_us > counted_us + ROUNDING_US ? clocked_us - share_us : max(min_us, counted_us);
}
