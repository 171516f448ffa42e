/* Preloaded into the recorder, this hides the kernel's memory peak, as EL8's cgroup v2 does. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>

int open(const char *file, int oflag, ...)
{
    va_list arguments;
    va_start(arguments, oflag);
    int mode = (oflag & O_CREAT) ? va_arg(arguments, int) : 0;
    va_end(arguments);
    if (!strstr(file, "memory.peak") && !strstr(file, "memory.max_usage"))
        return openat(AT_FDCWD, file, oflag, mode);
    errno = ENOENT;
    return -1;
}
