/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A preloaded library that makes something happen at one exact point of a program.
 *
 *     KILL_AT=N             SIGKILL before the Nth call that changes a folder or syncs a file
 *     RUN_AT=N RUN=COMMAND  the command runs before the Nth call that opens or lists anything
 *     STALE_AT=N RUN=...    the same before the Nth read at an offset; as on NFS, a file that has
 *                           been removed can then not be read
 *     NO_OPENAT2=1          the kernel is older than Linux 5.6
 *     NO_MODES=1            new files are open to all, as on a mount that has no modes
 *     TELL_OPENS=1          each path that is opened for reading goes to stderr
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
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPENAT2 437
#define REAL(wrapper, name) ((__typeof__(wrapper) *)dlsym(RTLD_NEXT, name))

int wrap_openat(int folder, const char *path, int flags, ...) __asm__("openat64");
int wrap_renameat(int from, const char *old, int to, const char *new) __asm__("renameat");
int wrap_unlinkat(int folder, const char *path, int flags) __asm__("unlinkat");
int wrap_fsync(int fd) __asm__("fsync");
ssize_t wrap_pread(int fd, void *bytes, size_t length, off_t offset) __asm__("pread64");
long wrap_syscall(long number, ...) __asm__("syscall");

static atomic_long changes, looks, reads;

static bool is_at(const char *variable, long call)
{
    const char *wanted = getenv(variable);
    return wanted && strtol(wanted, NULL, 10) == call && fputs("fault_at\n", stderr) >= 0;
}

static void before_change(void)
{
    if (is_at("KILL_AT", ++changes))
        raise(SIGKILL);
}

/* The program may have given up root by then, so the command waits in a shell from the start. */
static int to_shell = -1;

__attribute__((constructor)) static void start_shell(void)
{
    int ends[2];
    char *const words[] = {
        "env", "-u", "LD_PRELOAD", "sh", "-c", "read -r _ && (eval \"$RUN\") </dev/null", NULL};
    posix_spawn_file_actions_t actions;
    pid_t shell = 0;
    if ((!getenv("RUN_AT") && !getenv("STALE_AT")) ||
        strcmp(program_invocation_short_name, "sreceipt") != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawnp(&shell, *words, &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    to_shell = ends[0];
}

static void run_at(const char *variable, long call)
{
    char end = 0;
    if (is_at(variable, call) && send(to_shell, "\n", 1, MSG_NOSIGNAL) == 1)
        recv(to_shell, &end, 1, 0);
}

static void before_look(void)
{
    run_at("RUN_AT", ++looks);
}

ssize_t wrap_pread(int fd, void *bytes, size_t length, off_t offset)
{
    struct stat status;
    run_at("STALE_AT", ++reads);
    if (getenv("STALE_AT") && fstat(fd, &status) == 0 && !status.st_nlink) {
        errno = ESTALE;
        return -1;
    }
    return REAL(wrap_pread, "pread64")(fd, bytes, length, offset);
}

int wrap_openat(int folder, const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = (flags & O_CREAT) ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (flags & O_CREAT)
        before_change();
    else
        before_look();
    if (!(flags & O_CREAT) && getenv("TELL_OPENS"))
        fprintf(stderr, "open %s\n", path);
    return REAL(wrap_openat, "openat64")(folder, path, flags, getenv("NO_MODES") ? 0666 : mode);
}

int wrap_renameat(int from, const char *old, int to, const char *new)
{
    before_change();
    return REAL(wrap_renameat, "renameat")(from, old, to, new);
}

int wrap_unlinkat(int folder, const char *path, int flags)
{
    before_change();
    return REAL(wrap_unlinkat, "unlinkat")(folder, path, flags);
}

int wrap_fsync(int fd)
{
    before_change();
    return REAL(wrap_fsync, "fsync")(fd);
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
    before_look();
    return REAL(wrap_syscall, "syscall")(number, given[0], given[1], given[2], given[3]);
}
