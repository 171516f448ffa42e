/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A preloaded library that notes the rights with which each file below the folder WATCH is read.
 * It writes a line to descriptor 9, or if that was closed to stderr: the uid, the permitted
 * capabilities, whether no_new_privs is set, whether a debugger may attach, and the file. */
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOG_FD 9

ssize_t wrap_read(int fd, void *bytes, size_t length) __asm__("read");
ssize_t wrap_pread(int fd, void *bytes, size_t length, off_t offset) __asm__("pread64");

static void note(int fd)
{
    char link[32], path[PATH_MAX] = "";
    const char *watched = getenv("WATCH");
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!watched || readlink(link, path, sizeof path - 1) < 0 ||
        strncmp(path, watched, strlen(watched)) != 0)
        return;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{~0U, ~0U, ~0U}};
    syscall(SYS_capget, &header, sets);
    dprintf(fcntl(LOG_FD, F_GETFD) == 0 ? LOG_FD : STDERR_FILENO,
            "uid=%u caps=%x no_new_privs=%d dumpable=%d %s\n", geteuid(),
            sets[0].permitted | sets[1].permitted, prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0),
            prctl(PR_GET_DUMPABLE), path);
}

ssize_t wrap_read(int fd, void *bytes, size_t length)
{
    note(fd);
    return syscall(SYS_read, fd, bytes, length);
}

ssize_t wrap_pread(int fd, void *bytes, size_t length, off_t offset)
{
    note(fd);
    return syscall(SYS_pread64, fd, bytes, length, offset);
}
