/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded into the recorder, this hides the kernel's memory peak, as EL8's cgroup v2 does. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int wrap_openat(int folder, const char *path, int flags, ...) __asm__("openat64");
/* With _FORTIFY_SOURCE, a call without a mode goes here. */
int wrap_checked_openat(int folder, const char *path, int flags) __asm__("__openat64_2");

int wrap_openat(int folder, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int mode = (flags & O_CREAT) ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (!strstr(path, "memory.peak") && !strstr(path, "memory.max_usage"))
        return (int)syscall(SYS_openat, folder, path, flags, mode);
    errno = ENOENT;
    return -1;
}

int wrap_checked_openat(int folder, const char *path, int flags)
{
    return wrap_openat(folder, path, flags, 0);
}
