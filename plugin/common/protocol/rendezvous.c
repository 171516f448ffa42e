/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/common/protocol/rendezvous.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/core/store/spool.h"

struct job_file job_file(uint32_t job_id, const char *suffix)
{
    struct job_file file;
    snprintf(file.name, sizeof file.name, "%" PRIu32 ".%s", job_id, suffix);
    return file;
}

bool job_file_exists(int folder, uint32_t job_id, const char *suffix)
{
    return faccessat(folder, job_file(job_id, suffix).name, F_OK, 0) == 0;
}

void job_file_remove(int folder, uint32_t job_id, const char *suffix)
{
    unlinkat(folder, job_file(job_id, suffix).name, 0);
}

static int open_own_folder(int parent, const char *name, int flags, mode_t forbidden)
{
    flags |= O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int folder = openat(parent, name, flags);
    if (folder < 0 && errno == ENOENT && (mkdirat(parent, name, 0700) == 0 || errno == EEXIST))
        folder = openat(parent, name, flags);
    if (folder < 0)
        return -1;
    struct stat status;
    if (fstat(folder, &status) == 0 && status.st_uid == getuid() && !(status.st_mode & forbidden))
        return folder;
    close(folder);
    errno = EPERM;
    return -1;
}

static int open_node_folder(const char *spool, const char *node)
{
    int top = open_own_folder(AT_FDCWD, spool, 0, 0);
    if (top < 0)
        return -1;
    int folder = open_own_folder(top, node, O_NOFOLLOW, S_IWGRP | S_IWOTH);
    int saved_errno = errno;
    close(top);
    errno = saved_errno;
    return folder;
}

int rendezvous_open(const char *spool, const char *node, uid_t slurm_uid, struct error *error)
{
    if (!spool_check_ancestors(spool, slurm_uid, error))
        return -1;
    int folder = open_node_folder(spool, node);
    if (folder < 0)
        error_set(error, "%s", strerror(errno));
    return folder;
}

/* By way of /proc, since an address holds only 107 bytes and the spool's path may be longer. */
struct sockaddr_un rendezvous_address(int folder, uint32_t job_id, const char *suffix)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
             job_file(job_id, suffix).name);
    return address;
}

int rendezvous_listen(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    unlink(address->sun_path);
    if (setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
        listen(fd, SOMAXCONN) == 0)
        return fd;
    close(fd);
    return -1;
}

maybe_int rendezvous_peer(int socket)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.pid <= 0)
        return UNKNOWN_INT;
    return known_int(peer.pid);
}
