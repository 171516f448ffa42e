/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a command under the recorder's meter, with no Slurm, and prints its figures and programs. It
 * plays slurmstepd's part too. As root and outside any namespace, it gets the kernel's exit
 * records. */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/root/measure/meter.h"
#include "shared/core/capture/rows.h"
#include "shared/core/util/clock.h"

/* The task waits until *gate is closed. */
static pid_t fork_task(char *command[], int *gate)
{
    int ends[2];
    pid_t task = pipe(ends) < 0 ? -1 : fork();
    if (task < 0)
        err(1, "cannot start %s", command[0]);
    if (task == 0) {
        char unused;
        close(ends[1]);
        if (read(ends[0], &unused, 1) == 0)
            execvp(command[0], command);
        err(127, "%s", command[0]);
    }
    close(ends[0]);
    *gate = ends[1];
    return task;
}

static int sample_until_it_ends(struct meter *meter, pid_t task)
{
    sigset_t sigchld;
    sigemptyset(&sigchld);
    sigaddset(&sigchld, SIGCHLD);
    sigprocmask(SIG_BLOCK, &sigchld, NULL);
    int status = 0;
    while (waitpid(task, &status, WNOHANG) == 0)
        if (sigtimedwait(&sigchld, NULL, &(struct timespec){.tv_sec = 1}) < 0)
            meter_sample(meter, false);
    return status;
}

int main(int argc, char *argv[])
{
    static struct meter meter;
    if (argc < 2)
        errx(2, "usage: metered COMMAND...");
    int gate;
    pid_t task = fork_task(argv + 1, &gate);
    struct event event = {.uid = known_int(getuid()),
                          .step = "0",
                          .command = basename(argv[1]),
                          .stepd_pid = known_int(getpid()),
                          .tasks = known_int(1),
                          .task_pid = known_int(task)};
    meter.state.origin_ms = now_ms();
    meter_task_started(&meter, &event);
    close(gate);
    event.wait_status = known_int(sample_until_it_ends(&meter, task));
    struct rusage reaped;
    if (getrusage(RUSAGE_CHILDREN, &reaped) == 0)
        event.max_rss_kib = known_int(reaped.ru_maxrss);
    meter_task_exited(&meter, &event);
    meter_finish(&meter);

    struct arena arena = {0};
    struct node_usage usage = {0};
    meter_report(&meter, &usage, &arena);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (usage.figures[figure].known)
            printf("%s=%" PRId64 "\n", figure_table[figure].capture_key,
                   usage.figures[figure].value);
    rows_write(stdout, rows_of(&usage, &row_kinds[ROWS_PROGRAMS]));
    arena_free(&arena);
    meter_free(&meter);
    return event.wait_status.value != 0;
}
