#include "plugin/spank/launch.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/os/descriptors.h"
#include "plugin/protocol/event.h"

#define MAX_WORDS 64
/* A recorder that hangs before it has set its own watchdog ends after this long. */
#define STARTUP_LIMIT_S 30

static pid_t go_between;

const char *launch_path(void)
{
    static char path[PATH_MAX];
    Dl_info self;
    const char *slash = dladdr(path, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (slash)
        snprintf(path, sizeof path, "%.*s/sreceipt-recorder", (int)(slash - self.dli_fname),
                 self.dli_fname);
    return path;
}

/* The host has threads, so only async-signal-safe calls are allowed here. */
static _Noreturn void become_recorder(int socket, char *const arguments[])
{
    if (setsid() < 0 || fork() != 0)
        _exit(EXIT_SUCCESS);
    /* The host may have been acting as the user at the moment of the fork. */
    if (setuid(getuid()) < 0 || setgid(getgid()) < 0)
        _exit(EXIT_FAILURE);
    sigset_t none;
    sigemptyset(&none);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(STARTUP_LIMIT_S);

    /* The prolog and epilog have no descriptor 0, so the socket may already be 0, 1 or 2. */
    int copy = fcntl(socket, F_DUPFD, STDERR_FILENO + 1);
    dup2(copy, STDIN_FILENO);
    int null = open("/dev/null", O_WRONLY);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    close_other_descriptors(NULL, 0);

    execve(arguments[0], arguments, (char *const[]){NULL});
    const char reply[] = {REPLY_NO_EXEC, (char)errno};
    /* Closing with the event unread would reset the connection, and lose this reply. */
    char event = 0;
    recv(STDIN_FILENO, &event, 1, 0);
    send(STDIN_FILENO, reply, sizeof reply, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

int launch_recorder(const struct host *host)
{
    char outside[16];
    snprintf(outside, sizeof outside, "%d", host->outside_pid);
    const char *slurm_conf_path = getenv("SLURM_CONF");
    const char *arguments[MAX_WORDS + 6] = {launch_path(), "job", host->node, outside,
                                            slurm_conf_path ? slurm_conf_path : ""};
    for (int i = 0; i < host->word_count && i < MAX_WORDS; i++)
        arguments[5 + i] = host->words[i];

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    launch_tidy(0);
    go_between = fork();
    if (go_between == 0)
        become_recorder(ends[1], (char *const *)arguments);
    close(ends[1]);
    if (go_between > 0)
        return ends[0];
    close(ends[0]);
    return -1;
}

/* One that is left is harmless: slurmstepd ignores children that are not its tasks. */
void launch_tidy(int wait_ms)
{
    while (go_between > 0 && waitpid(go_between, NULL, WNOHANG) == 0 && wait_ms-- > 0)
        poll(NULL, 0, 1);
    go_between = 0;
}
