/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/rights.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "shared/core/util/child.h"

#define NOBODY 65534

struct root_grant root_grant;

static int to_root = -1;

uid_t caller_uid(void)
{
    return to_root >= 0 ? 0 : geteuid();
}

/* With no path, it asks for a temporary one. */
static int ask_for_file(int folder, const char *path, int flags)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    struct root_message message = {
        .kind = path ? ROOT_OPEN : ROOT_MAKE_TEMP_FILE, .number = flags, .fds = {folder}};
    message.fd_count = folder >= 0;
    if (path && !root_message_add(&message, path))
        return -1;
    pthread_mutex_lock(&one_at_a_time);
    bool is_answered = root_message_send(to_root, &message) && root_message_get(to_root, &message);
    pthread_mutex_unlock(&one_at_a_time);
    errno = is_answered && message.number ? message.number : EMFILE;
    return is_answered && message.fd_count ? message.fds[0] : -1;
}

int caller_temp_file(void)
{
    return to_root >= 0 ? ask_for_file(-1, NULL, 0) : temp_file_make();
}

void caller_exec(void (*become)(char *const words[]), const char *const words[])
{
    int ends[2];
    if (to_root < 0)
        become((char *const *)words);
    if (to_root < 0 || pipe(ends) < 0)
        _exit(CHILD_NOT_RUN);
    struct root_message message = {.kind = ROOT_RUN, .fds = {0, 1, 2, ends[1]}, .fd_count = 4};
    while (*words && root_message_add(&message, *words))
        words++;
    unsigned char status = 0;
    bool has_run = !*words && root_message_send(to_root, &message) && close(ends[1]) == 0 &&
                   read(ends[0], &status, 1) == 1;
    _exit(has_run ? status : CHILD_NOT_RUN);
}

/* A store that hangs must not hold up a command that has no need of it. */
static bool names_only_files(void)
{
    for (size_t i = 0; i < root_grant.path_count; i++)
        if (!text_is(root_grant.paths[i], "-") && access(root_grant.paths[i], F_OK) < 0)
            return false;
    return root_grant.path_count > 0;
}

/* In a user's own namespace, "root" is that user, and there may be nobody else to become. */
static bool is_root_in_name_only(void)
{
    struct stat of_the_kernel;
    return stat("/proc/version", &of_the_kernel) == 0 && of_the_kernel.st_uid != 0;
}

/* With a session of its own, the reader cannot type into root's terminal. */
static void become_reader(int socket, pid_t root, const gid_t *staff)
{
    to_root = socket;
    file_open_when_refused = ask_for_file;
    if (setsid() >= 0 &&
        (privilege_drop(&(struct identity){NOBODY, NOBODY, staff, staff != NULL}) ||
         is_root_in_name_only()) &&
        privilege_confine(INT64_MAX, INT32_MAX) && die_with_parent(root))
        return;
    print_error("cannot give up root to read users' files: %s", strerror(errno));
    _exit(EXIT_UNREADABLE);
}

static _Noreturn void end_as(pid_t reader)
{
    int status = 0;
    if (waitpid(reader, &status, 0) == reader && WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGPIPE)
        raise(SIGPIPE);
    print_error("the reader was ended: %s", strsignal(WTERMSIG(status)));
    _exit(EXIT_UNREADABLE);
}

void root_give_up(void)
{
    if (to_root >= 0 || geteuid() != 0)
        return;
    struct stat store;
    site();
    bool has_store = !names_only_files() && site_store() && stat(site_store(), &store) == 0;
    int ends[2];
    pid_t root = getpid(), reader = -1;
    fflush(stdout);
    signal(SIGCHLD, SIG_DFL);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 || (reader = fork()) < 0) {
        print_error("cannot start a process to read users' files: %s", strerror(errno));
        _exit(EXIT_UNREADABLE);
    }
    close(ends[reader ? 1 : 0]);
    if (!reader) {
        become_reader(ends[1], root, has_store ? &store.st_gid : NULL);
        return;
    }
    root_serve(ends[0], &root_grant);
    close(ends[0]);
    end_as(reader);
}
