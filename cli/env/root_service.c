/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/root_service.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "shared/core/util/child.h"
#include "shared/core/util/units.h"

#define SENT_FROM offsetof(struct root_message, kind)
#define HEADER_BYTES (offsetof(struct root_message, words) - SENT_FROM)
#define MAX_WORDS 64
#define PROGRAM_POLL_MS 2

struct service {
    const struct root_grant *grant;
    char **real_paths; /* of the operands, and last of the store; NULL until they are needed */
    struct root_message request;
    struct child program;
    int status_pipe;
};

bool root_message_add(struct root_message *message, const char *word)
{
    size_t size = strlen(word) + 1;
    errno = ENAMETOOLONG;
    if (size > sizeof message->words - message->length)
        return false;
    memcpy(message->words + message->length, word, size);
    message->length += size;
    return true;
}

bool root_message_send(int socket, const struct root_message *message)
{
    return packet_send(socket, (const char *)message + SENT_FROM, HEADER_BYTES + message->length,
                       message->fds, message->fd_count);
}

bool root_message_get(int socket, struct root_message *message)
{
    struct iovec bytes = {(char *)message + SENT_FROM, HEADER_BYTES + sizeof message->words};
    ssize_t got = packet_receive(socket, bytes, message->fds, &message->fd_count, 0);
    if (got < (ssize_t)HEADER_BYTES)
        return false;
    message->length = (size_t)got - HEADER_BYTES;
    return !message->length || !message->words[message->length - 1];
}

const char *temp_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int temp_file_make(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sreceipt.XXXXXX", temp_folder());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

static struct short_text name_of(int fd)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "/proc/self/fd/%d", fd);
    return name;
}

static bool is_within(const char *path, const char *top)
{
    const char *rest = top ? after_prefix(path, top) : NULL;
    return rest && (!*rest || *rest == '/' || text_is(top, "/"));
}

/* It goes by where the kernel says that the open file is, which no link or ".." can disguise. */
static bool is_granted(struct service *service, int fd)
{
    const struct root_grant *grant = service->grant;
    char path[PATH_MAX] = "";
    if (readlink(name_of(fd).text, path, sizeof path - 1) < 0)
        return false;
    if (!service->real_paths)
        service->real_paths = must(calloc(grant->path_count + 1, sizeof(char *)));
    for (size_t i = 0; i <= grant->path_count; i++) {
        char **real = &service->real_paths[i];
        const char *typed = i < grant->path_count ? grant->paths[i] : site_store();
        if (!*real && typed)
            *real = realpath(typed, NULL);
        if (is_within(path, *real))
            return true;
    }
    return false;
}

/* NFS with root_squash takes root for nobody, and serves a file only to its owner. */
static int open_or_as_owner(int folder, const char *path, int flags, int owned)
{
    struct stat status;
    int fd = openat(folder, path, flags | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0 || errno != EACCES || owned < 0 || fstat(owned, &status) < 0)
        return fd;
    setfsuid(status.st_uid);
    fd = openat(folder, path, flags | O_NOCTTY | O_CLOEXEC);
    setfsuid(0);
    return fd;
}

/* A link leads out of what was granted only if it is root's own. */
static int open_granted(struct service *service, int folder, const char *path, int flags)
{
    struct stat status;
    int fd = open_or_as_owner(folder, path, O_PATH | O_NOFOLLOW, folder);
    if (fd < 0)
        return -1;
    bool may_open = fstat(fd, &status) == 0 && is_granted(service, fd);
    if (may_open && S_ISLNK(status.st_mode) && !(flags & O_NOFOLLOW)) {
        bool is_roots = status.st_uid == 0;
        close(fd);
        if ((fd = openat(folder, path, O_PATH | O_CLOEXEC)) < 0)
            return -1;
        may_open = fstat(fd, &status) == 0 && (is_roots || is_granted(service, fd));
    }
    int opened = -1;
    errno = !may_open ? EACCES : S_ISLNK(status.st_mode) ? ELOOP : EPERM;
    if (may_open && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || (flags & O_PATH)))
        opened = open_or_as_owner(AT_FDCWD, name_of(fd).text, flags & ~O_NOFOLLOW, fd);
    close(fd);
    return opened;
}

/* What root itself named may be anything, such as a pipe. */
static int open_for_reader(struct service *service)
{
    const struct root_message *request = &service->request;
    int flags = request->number & (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_NONBLOCK);
    for (size_t i = 0; !request->fd_count && i < service->grant->path_count; i++)
        if (text_is(request->words, service->grant->paths[i]))
            return open(request->words, flags | O_NOCTTY | O_CLOEXEC);
    return open_granted(service, request->fd_count ? request->fds[0] : AT_FDCWD, request->words,
                        flags);
}

static bool become_program(const void *argument)
{
    const struct service *service = argument;
    const struct root_message *request = &service->request;
    const char *words[MAX_WORDS + 1] = {0};
    for (size_t at = 0, count = 0; at < request->length && count < MAX_WORDS; count++) {
        words[count] = request->words + at;
        at += strlen(words[count]) + 1;
    }
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(request->fds[fd], fd) < 0)
            _exit(CHILD_NOT_RUN);
    signal(SIGPIPE, SIG_DFL);
    service->grant->become((char *const *)words);
    _exit(CHILD_NOT_RUN);
}

/* One that nobody waits for any more is killed. */
static void end_program(struct service *service)
{
    unsigned char status = (unsigned char)service->program.exit_status;
    if (service->status_pipe < 0)
        return;
    file_write(service->status_pipe, (const char *)&status, 1);
    close(service->status_pipe);
    service->status_pipe = -1;
    child_discard(&service->program);
}

static void answer(struct service *service, int socket)
{
    struct root_message *request = &service->request;
    if (request->kind != ROOT_RUN) {
        int fd = request->kind == ROOT_OPEN ? open_for_reader(service) : temp_file_make();
        root_message_send(
            socket,
            &(struct root_message){.fds = {fd}, .fd_count = fd >= 0, .number = fd < 0 ? errno : 0});
        if (fd >= 0)
            close(fd);
    } else if (service->grant->become && request->fd_count == COUNT_OF(request->fds)) {
        end_program(service);
        child_start(&service->program,
                    &(struct child_work){become_program, service, .shares_stdout = true,
                                         .keeps_descriptors = true});
        service->status_pipe = request->fds[--request->fd_count];
    }
    while (request->fd_count)
        close(request->fds[--request->fd_count]);
}

void root_serve(int socket, const struct root_grant *grant)
{
    static struct service service;
    service = (struct service){.grant = grant, .status_pipe = -1};
    void (*on_broken_pipe)(int) = signal(SIGPIPE, SIG_IGN);
    for (;;) {
        struct pollfd ready[] = {{socket, POLLIN, 0}, {service.status_pipe, 0, 0}};
        poll(ready, COUNT_OF(ready), service.status_pipe < 0 ? -1 : PROGRAM_POLL_MS);
        if (ready[1].revents || child_wait(&service.program, now_ms()))
            end_program(&service);
        if (!ready[0].revents)
            continue;
        if (!root_message_get(socket, &service.request))
            break;
        answer(&service, socket);
    }
    signal(SIGPIPE, on_broken_pipe);
}
