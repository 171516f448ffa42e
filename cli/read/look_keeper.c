/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/look_keeper.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/core/util/base.h"
#include "shared/core/util/child.h"

#define CHECK_MS 500
/* A watch reads again after two seconds, and may name functions for one more. */
#define READER_PATIENCE_S 4

/* Hanging up on a reader that has stalled or gone also ends srun's input, so the tasks leave. */
static _Noreturn void keep(pid_t srun, int output)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    struct timeval patience = {.tv_sec = READER_PATIENCE_S};
    setsockopt(STDOUT_FILENO, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    for (;;) {
        siginfo_t stopped = {0};
        if (waitid(P_PID, (id_t)srun, &stopped, WSTOPPED | WNOHANG) == 0 && stopped.si_pid)
            kill(0, SIGCONT);
        if (poll(&(struct pollfd){output, POLLIN, 0}, 1, CHECK_MS) <= 0)
            continue;
        char bytes[16 * KIB];
        ssize_t length = read(output, bytes, sizeof bytes);
        if (length <= 0)
            _exit(0);
        if (!file_write(STDOUT_FILENO, bytes, (size_t)length))
            shutdown(STDOUT_FILENO, SHUT_RDWR);
    }
}

bool look_keeper_start(void)
{
    pid_t keeper = fork();
    if (keeper)
        _exit(keeper < 0 ? CHILD_NOT_RUN : 0);
    setsid();
    close_other_descriptors(NULL, 0);
    int ends[2];
    pid_t srun = pipe(ends) < 0 ? -1 : fork();
    if (srun < 0)
        return false;
    if (srun) {
        close(ends[1]);
        keep(srun, ends[0]);
    }
    return dup2(ends[1], STDOUT_FILENO) >= 0 && dup2(ends[1], STDERR_FILENO) >= 0 &&
           close(ends[0]) == 0 && close(ends[1]) == 0;
}
