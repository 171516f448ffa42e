#include "plugin/measure/task_clock.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This is a software counter: it takes none of the hardware's from a job that profiles itself. */
bool task_clocks_add(struct task_clocks *clocks, pid_t pid)
{
    int *larger = reallocarray(clocks->fds, clocks->count + 1, sizeof *larger);
    if (!larger)
        return false;
    clocks->fds = larger;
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
