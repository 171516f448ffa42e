/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/spank/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/common/protocol/locks.h"
#include "plugin/common/protocol/rendezvous.h"
#include "plugin/slurm/submit/sibling.h"
#include "shared/core/util/child.h"

#define FIXED_ARGUMENTS 5
#define MAX_WORDS 64

struct launch {
    const char *arguments[FIXED_ARGUMENTS + MAX_WORDS + 1];
    int socket;
    int folder;
    uint32_t job_id;
    struct sockaddr_un address;
};

static pid_t go_between;

const char *launch_path(void)
{
    static struct sibling_path path;
    path = sibling_path("sreceipt-recorder");
    return path.text;
}

/* The prolog and epilog have no descriptor 0, so any descriptor may lie where another must go. */
static int out_of_the_way(int fd)
{
    return fcntl(fd, F_DUPFD, INHERITED_LOCK_FD + 1);
}

/* The recorder may be slow to load, as from a network filesystem. With its socket listening from
 * now on, the events of hooks that do not wait for it queue up instead of being lost. */
static void arrange_descriptors(const struct launch *launch)
{
    static const int inherited[] = {INHERITED_LISTENER_FD, INHERITED_LOCK_FD};
    int lock = out_of_the_way(lock_job(launch->folder, launch->job_id, 0));
    int listener = lock < 0 ? -1 : out_of_the_way(rendezvous_listen(&launch->address));
    int socket = out_of_the_way(launch->socket);
    int null = out_of_the_way(open("/dev/null", O_WRONLY));
    dup2(socket, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    bool claimed = listener >= 0 && dup2(listener, INHERITED_LISTENER_FD) >= 0 &&
                   dup2(lock, INHERITED_LOCK_FD) >= 0;
    close_other_descriptors(inherited, claimed ? COUNT_OF(inherited) : 0);
}

/* The host has threads, so only async-signal-safe calls are allowed here. */
static _Noreturn void become_recorder(const struct launch *launch)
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
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    arrange_descriptors(launch);

    execve(launch->arguments[0], (char *const *)launch->arguments, (char *const[]){NULL});
    const char reply[] = {REPLY_NO_EXEC, (char)errno};
    /* Closing with the event unread would reset the connection, and lose this reply. */
    char event = 0;
    recv(STDIN_FILENO, &event, 1, 0);
    send(STDIN_FILENO, reply, sizeof reply, MSG_NOSIGNAL);
    _exit(EXIT_FAILURE);
}

int launch_recorder(const struct host *host, int folder, uint32_t job_id)
{
    char outside[16];
    snprintf(outside, sizeof outside, "%d", host->outside_pid);
    const char *slurm_conf_path = getenv("SLURM_CONF");
    struct launch launch = {
        .arguments = {launch_path(), "job", host->node, outside,
                      slurm_conf_path ? slurm_conf_path : ""},
        .folder = folder,
        .job_id = job_id,
        .address = rendezvous_address(folder, job_id, SUFFIX_SOCKET),
    };
    for (int i = 0; i < host->word_count && i < MAX_WORDS; i++)
        launch.arguments[FIXED_ARGUMENTS + i] = host->words[i];

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    launch.socket = ends[1];
    launch_tidy(0);
    go_between = fork();
    if (go_between == 0)
        become_recorder(&launch);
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
