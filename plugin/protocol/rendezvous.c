#include "plugin/protocol/rendezvous.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

struct job_file job_file(uint32_t job_id, const char *suffix)
{
    struct job_file file;
    snprintf(file.name, sizeof file.name, "%" PRIu32 ".%s", job_id, suffix);
    return file;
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

int rendezvous_open(const char *spool, const char *node)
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

/* By way of /proc, since an address holds only 107 bytes and the spool's path may be longer. */
struct sockaddr_un rendezvous_address(int folder, uint32_t job_id)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
             job_file(job_id, SUFFIX_SOCKET).name);
    return address;
}
