/* A preloaded library that makes something happen at one exact point of a program.
 *
 *     KILL_AT=N             SIGKILL before the Nth call that changes a folder or syncs a file
 *     FULL_AT=N             from that call on, nothing more can be created or synced
 *     RUN_AT=N RUN=COMMAND  the command runs before the Nth call that opens or lists anything
 *     FAIL_AT=N ERRNO=E     that call fails instead, with this number
 *     NO_OPENAT2=1          the kernel is older than Linux 5.6
 *
 * It says "fault_at" on stderr when the point is reached.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPENAT2 437
#define REAL(wrapper, name) ((__typeof__(wrapper) *)dlsym(RTLD_NEXT, name))

int wrap_openat(int folder, const char *path, int flags, ...) __asm__("openat64");
int wrap_renameat(int from, const char *old, int to, const char *new) __asm__("renameat");
int wrap_unlinkat(int folder, const char *path, int flags) __asm__("unlinkat");
int wrap_fsync(int fd) __asm__("fsync");
long wrap_syscall(long number, ...) __asm__("syscall");

static atomic_long changes, looks;
static atomic_bool is_full;

static bool is_at(const char *variable, long call)
{
    const char *wanted = getenv(variable);
    return wanted && strtol(wanted, NULL, 10) == call && fputs("fault_at\n", stderr) >= 0;
}

/* False if the disk is full. */
static bool before_change(void)
{
    long call = ++changes;
    if (is_at("KILL_AT", call))
        raise(SIGKILL);
    if (is_at("FULL_AT", call))
        is_full = true;
    errno = is_full ? ENOSPC : errno;
    return !is_full;
}

/* False if the call is to fail. */
static bool before_look(void)
{
    long call = ++looks;
    pid_t child = 0;
    char *const words[] = {"env", "-u", "LD_PRELOAD", "sh", "-c", getenv("RUN"), NULL};
    if (is_at("RUN_AT", call) && posix_spawnp(&child, *words, NULL, NULL, words, environ) == 0)
        waitpid(child, NULL, 0);
    const char *error = getenv("ERRNO");
    if (!error || !is_at("FAIL_AT", call))
        return true;
    errno = (int)strtol(error, NULL, 10);
    return false;
}

int wrap_openat(int folder, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = (flags & O_CREAT) ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (!((flags & O_CREAT) ? before_change() : before_look()))
        return -1;
    return REAL(wrap_openat, "openat64")(folder, path, flags, mode);
}

int wrap_renameat(int from, const char *old, int to, const char *new)
{
    return before_change() ? REAL(wrap_renameat, "renameat")(from, old, to, new) : -1;
}

int wrap_unlinkat(int folder, const char *path, int flags)
{
    before_change();
    return REAL(wrap_unlinkat, "unlinkat")(folder, path, flags);
}

int wrap_fsync(int fd)
{
    return before_change() ? REAL(wrap_fsync, "fsync")(fd) : -1;
}

/* The command line calls it only for getdents64 and openat2, with up to four arguments. */
long wrap_syscall(long number, ...)
{
    long given[4];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < 4; i++)
        given[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == OPENAT2 && getenv("NO_OPENAT2")) {
        errno = ENOSYS;
        return -1;
    }
    if (!before_look())
        return -1;
    return REAL(wrap_syscall, "syscall")(number, given[0], given[1], given[2], given[3]);
}
