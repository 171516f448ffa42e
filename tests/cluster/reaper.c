/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `reaper COMMAND...` runs a command and adopts its orphans. On SIGTERM it kills them all. This
 * stands in for a PID namespace where the test cluster has no root to make one. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void kill_children(void)
{
    FILE *children = fopen("/proc/thread-self/children", "r");
    if (!children)
        err(1, "cannot list the children");
    for (char pid[16]; fscanf(children, "%15s", pid) == 1;)
        kill((pid_t)strtol(pid, NULL, 10), SIGKILL);
    fclose(children);
}

int main(int argc, char *argv[])
{
    if (argc < 2)
        errx(2, "usage: reaper COMMAND...");
    sigset_t awaited, original;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    sigprocmask(SIG_BLOCK, &awaited, &original);
    pid_t child = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? fork() : -1;
    if (child < 0)
        err(1, "cannot start %s", argv[1]);
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &original, NULL);
        execvp(argv[1], argv + 1);
        err(127, "%s", argv[1]);
    }

    while (sigwaitinfo(&awaited, NULL) != SIGTERM) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
    /* Each death may hand us more orphans. */
    do
        kill_children();
    while (wait(NULL) > 0);
    return 0;
}
