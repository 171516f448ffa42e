/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_MAX_BYTES ((size_t)16 * MIB)
/* Another thread may take the SIGCHLD. */
#define REAP_PAUSE_MS 100
#define CALL_CLOSE_RANGE 436

static int output_fd = STDOUT_FILENO;

int child_output_fd(void)
{
    return output_fd;
}

static bool is_kept(int fd, const int keep[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (keep[i] == fd)
            return true;
    return fd <= STDERR_FILENO;
}

/* False before Linux 5.9. Listing /proc instead costs a trivial job half a millisecond. */
static bool close_ranges(const int keep[], size_t count)
{
    int highest = STDERR_FILENO;
    for (size_t i = 0; i < count; i++)
        highest = (int)max(highest, keep[i]);
    for (int fd = STDERR_FILENO + 1; fd < highest; fd++)
        if (!is_kept(fd, keep, count))
            close(fd);
    return syscall(CALL_CLOSE_RANGE, highest + 1, ~0U, 0) == 0;
}

/* EL8 has no closefrom, and opendir allocates. */
void close_other_descriptors(const int keep[], size_t count)
{
    if (close_ranges(keep, count))
        return;
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    alignas(struct dirent64) char entries[2048];
    long length = 0;
    while ((length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < length;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            int fd = 0;
            for (const char *digit = entry->d_name; *digit >= '0' && *digit <= '9'; digit++)
                fd = fd * 10 + (*digit - '0');
            if (fd != folder && !is_kept(fd, keep, count))
                close(fd);
            at += entry->d_reclen;
        }
    }
    close(folder);
}

/* Slurm starts some programs with no standard input, whose number a new file would take. */
static int above_standard(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

static int memory_file(void)
{
    return above_standard(memfd_create("sreceipt", MFD_CLOEXEC));
}

bool child_set_input(const char *bytes, size_t length)
{
    int fd = memory_file();
    return file_write(fd, bytes, length) && lseek(fd, 0, SEEK_SET) == 0 &&
           dup2(fd, STDIN_FILENO) >= 0 && close(fd) == 0;
}

static bool arrange_streams(const struct child_work *work, int to_parent, int errors)
{
    if (work->errors == CHILD_ERRORS_IN_OUTPUT)
        errors = to_parent;
    if (work->errors == CHILD_ERRORS_DROPPED)
        errors = above_standard(open("/dev/null", O_WRONLY | O_CLOEXEC));
    output_fd = work->shares_stdout ? to_parent : STDOUT_FILENO;
    return (work->errors == CHILD_ERRORS_SHARED || dup2(errors, STDERR_FILENO) >= 0) &&
           (!work->input || child_set_input(work->input, strlen(work->input))) &&
           (work->shares_stdout || (dup2(to_parent, STDOUT_FILENO) >= 0 && close(to_parent) == 0));
}

static _Noreturn void run_work(const struct child_work *work, int to_parent, int errors)
{
    if (!arrange_streams(work, above_standard(to_parent), errors))
        _exit(CHILD_NOT_RUN);
    const int keep[] = {work->keep[0], work->keep[1], work->keep[2], output_fd};
    if (!work->keeps_descriptors)
        close_other_descriptors(keep, COUNT_OF(keep));
    bool done = work->run(work->argument);
    _exit(fflush(stdout) == 0 && !ferror(stdout) && done ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* A program may have been started with the signal ignored, which throws exit statuses away. */
static void keep_exit_statuses(void)
{
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
}

bool child_start(struct child *child, const struct child_work *work)
{
    *child = (struct child){.exit_status = -1};
    int errors = work->errors == CHILD_ERRORS_PASSED_ON ? memory_file() : 0, ends[2];
    if (errors < 0)
        return false;
    child->errors_fd = errors;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    keep_exit_statuses();
    fflush(stdout);
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        if (close(ends[0]) < 0 || !die_with_parent(parent))
            _exit(CHILD_NOT_RUN);
        clearerr(stdout);
        run_work(work, ends[1], errors);
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    child->pid = pid;
    child->fd = ends[0];
    child->max_output_bytes = work->max_output_bytes ? work->max_output_bytes : DEFAULT_MAX_BYTES;
    return true;
}

/* The pipe closes a moment before the exit status exists, or long before, if the child hangs in
 * closing another file. SIGCHLD is blocked for this wait, so that none is missed. */
static bool reap(struct child *child, int64_t deadline)
{
    child->is_exiting = true;
    sigset_t sigchld, before;
    sigemptyset(&sigchld);
    sigaddset(&sigchld, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &sigchld, &before);
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(child->pid, &status, WNOHANG)) == 0 && ms_until(deadline) > 0) {
        struct timespec pause = {0, (long)min(ms_until(deadline), REAP_PAUSE_MS) * 1000000L};
        sigtimedwait(&sigchld, NULL, &pause);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (ended == 0)
        return false;
    child->exit_status = ended > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    child->succeeded = child->exit_status == EXIT_SUCCESS;
    child->pid = 0;
    close(child->fd);
    return true;
}

/* One that is stuck in a filesystem may outlast a SIGKILL, so it is not waited for. Those that were
 * killed earlier stay zombies only until the next one is. */
static void abandon(struct child *child)
{
    static _Thread_local pid_t unreaped[16];
    size_t place = 0;
    for (size_t i = 0; i < COUNT_OF(unreaped); i++) {
        if (unreaped[i] && waitpid(unreaped[i], NULL, WNOHANG) != 0)
            unreaped[i] = 0;
        if (!unreaped[i])
            place = i;
    }
    kill(child->pid, SIGKILL);
    close(child->fd);
    unreaped[place] = child->pid;
    child->pid = 0;
}

bool child_listen(struct child *child, int64_t deadline)
{
    while (child->pid) {
        char bytes[16 * KIB];
        ssize_t got = read(child->fd, bytes, sizeof bytes);
        if (got == 0)
            return reap(child, deadline);
        if (got > 0 && child->output.length + (size_t)got <= child->max_output_bytes &&
            buffer_append(&child->output, bytes, (size_t)got))
            break;
        if (got > 0 || errno != EAGAIN)
            abandon(child);
        else if (poll(&(struct pollfd){child->fd, POLLIN, 0}, 1, ms_until(deadline)) == 0)
            return false;
    }
    return true;
}

bool child_wait(struct child *child, int64_t deadline)
{
    while (child->pid)
        if (!child_listen(child, deadline))
            return false;
    return true;
}

static void pass_on_errors(int fd)
{
    struct buffer errors = {0};
    if (lseek(fd, 0, SEEK_SET) == 0 && file_read(&errors, fd, DEFAULT_MAX_BYTES))
        fwrite(errors.bytes, 1, errors.length, stderr);
    free(errors.bytes);
    close(fd);
}

void child_discard(struct child *child)
{
    if (child->pid)
        abandon(child);
    if (child->errors_fd)
        pass_on_errors(child->errors_fd);
    free(child->output.bytes);
    *child = (struct child){0};
}

enum child_end child_run(const struct child_work *work, struct buffer *output, int64_t deadline)
{
    struct child child;
    child_start(&child, work);
    enum child_end end = CHILD_LATE;
    if (child_wait(&child, deadline))
        end = child.succeeded ? CHILD_SUCCEEDED : CHILD_FAILED;
    if (output) {
        *output = child.output;
        child.output = (struct buffer){0};
    }
    child_discard(&child);
    return end;
}

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(PACKET_MAX_FDS * sizeof(int))];
};

bool packet_send(int socket, const void *bytes, size_t length, const int fds[], size_t fd_count)
{
    union control control = {.bytes = ""};
    control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(fd_count * sizeof(int)),
                                      .cmsg_level = SOL_SOCKET,
                                      .cmsg_type = SCM_RIGHTS};
    memcpy(control.bytes + CMSG_LEN(0), fds, fd_count * sizeof(int));
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)bytes, length},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_SPACE(fd_count * sizeof(int))};
    return sendmsg(socket, &packet, MSG_NOSIGNAL) > 0;
}

ssize_t packet_receive(int socket, struct iovec into, int fds[PACKET_MAX_FDS], size_t *fd_count,
                       int flags)
{
    union control control = {.bytes = ""};
    struct msghdr packet = {.msg_iov = &into,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t got = recvmsg(socket, &packet, flags | MSG_CMSG_CLOEXEC);
    bool has_fds = got > 0 && CMSG_FIRSTHDR(&packet) && control.header.cmsg_type == SCM_RIGHTS;
    *fd_count = has_fds ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    memcpy(fds, control.bytes + CMSG_LEN(0), *fd_count * sizeof(int));
    return got;
}
