/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/thread_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "plugin/root/sources/process.h"
#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/child.h"
#include "shared/core/util/units.h"

/* What /proc/PID/syscall has for a thread that waits in a page fault. */
#define NO_CALL (-1)
#define CHILD_WAIT_MS 50
/* A client polls its connection and little else. A thread that polls more is mostly an idle loop.
 */
#define MAX_POLLED 4
/* In a namespace of its own, a job can make its list of mounts as long as it likes. */
#define MAX_MOUNT_READS 4096
/* From linux/openat2.h, which EL8 lacks. The call has this number on all current architectures. */
#define CALL_OPENAT2 437
#define OPEN_IN_ROOT 0x10
#define OPEN_CACHED 0x20

enum target {
    TARGET_DESCRIPTOR, /* the first argument */
    TARGET_PATH,       /* the first argument */
    TARGET_PATH_AT,    /* the second, from the folder that is the first */
    TARGET_MAPPED_FILE,
    TARGET_POLLED, /* an array, and its length */
    TARGET_LOCK,
    TARGET_TIMER,
};

/* clang-format off */
static const struct call {
    long number;
    enum target target;
} calls[] = {
    {SYS_read, TARGET_DESCRIPTOR}, {SYS_readv, TARGET_DESCRIPTOR}, {SYS_pread64, TARGET_DESCRIPTOR},
    {SYS_preadv, TARGET_DESCRIPTOR}, {SYS_write, TARGET_DESCRIPTOR}, {SYS_writev, TARGET_DESCRIPTOR},
    {SYS_pwrite64, TARGET_DESCRIPTOR}, {SYS_pwritev, TARGET_DESCRIPTOR},
    {SYS_fsync, TARGET_DESCRIPTOR}, {SYS_fdatasync, TARGET_DESCRIPTOR}, {SYS_close, TARGET_DESCRIPTOR},
    {SYS_getdents64, TARGET_DESCRIPTOR}, {SYS_fstat, TARGET_DESCRIPTOR}, {SYS_lseek, TARGET_DESCRIPTOR},
    {SYS_ftruncate, TARGET_DESCRIPTOR}, {SYS_fallocate, TARGET_DESCRIPTOR},
    {SYS_sendfile, TARGET_DESCRIPTOR}, {SYS_copy_file_range, TARGET_DESCRIPTOR},
    {SYS_recvfrom, TARGET_DESCRIPTOR}, {SYS_recvmsg, TARGET_DESCRIPTOR}, {SYS_sendto, TARGET_DESCRIPTOR},
    {SYS_sendmsg, TARGET_DESCRIPTOR}, {SYS_connect, TARGET_DESCRIPTOR},
    {SYS_openat, TARGET_PATH_AT}, {SYS_newfstatat, TARGET_PATH_AT}, {SYS_statx, TARGET_PATH_AT},
    {SYS_unlinkat, TARGET_PATH_AT}, {SYS_mkdirat, TARGET_PATH_AT}, {SYS_renameat2, TARGET_PATH_AT},
    {SYS_faccessat, TARGET_PATH_AT}, {SYS_readlinkat, TARGET_PATH_AT}, {SYS_utimensat, TARGET_PATH_AT},
    {SYS_fchmodat, TARGET_PATH_AT}, {SYS_chdir, TARGET_PATH}, {SYS_execve, TARGET_PATH},
    {NO_CALL, TARGET_MAPPED_FILE}, {SYS_ppoll, TARGET_POLLED},
    {SYS_futex, TARGET_LOCK}, {SYS_flock, TARGET_LOCK}, {SYS_fcntl, TARGET_LOCK},
    {SYS_nanosleep, TARGET_TIMER}, {SYS_clock_nanosleep, TARGET_TIMER},
#ifdef SYS_open /* newer architectures have only the calls above */
    {SYS_open, TARGET_PATH}, {SYS_creat, TARGET_PATH}, {SYS_stat, TARGET_PATH}, {SYS_lstat, TARGET_PATH},
    {SYS_access, TARGET_PATH}, {SYS_unlink, TARGET_PATH}, {SYS_mkdir, TARGET_PATH},
    {SYS_rmdir, TARGET_PATH}, {SYS_rename, TARGET_PATH}, {SYS_readlink, TARGET_PATH},
    {SYS_chmod, TARGET_PATH}, {SYS_poll, TARGET_POLLED},
#endif
};
/* clang-format on */

/* The folder's first entries are "." and "..". With more room, the kernel would list more. */
static pid_t thread_at(pid_t pid, int64_t index)
{
    struct short_text folder;
    snprintf(folder.text, sizeof folder.text, "/proc/%d/task", pid);
    int fd = sysfile_open(folder.text, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return 0;
    alignas(struct dirent64) char entry[32];
    bool found =
        lseek(fd, 2 + index, SEEK_SET) > 0 && syscall(SYS_getdents64, fd, entry, sizeof entry) > 0;
    close(fd);
    return found ? (pid_t)units_parse_count(entry + offsetof(struct dirent64, d_name)).value : 0;
}

static void name_mount(struct thread_state *state, pid_t pid, maybe_int id)
{
    char line[1024];
    struct short_text list;
    snprintf(list.text, sizeof list.text, "/proc/%d/mountinfo", pid);
    FILE *mounts = id.known ? sysfile_stream(list.text) : NULL;
    bool starts_line = true;
    for (int left = MAX_MOUNT_READS; mounts && left > 0 && fgets(line, sizeof line, mounts);
         left--) {
        const char *at = starts_line ? line : "";
        starts_line = strchr(line, '\n') != NULL;
        if (int_or(units_take_count(&at), -1) != id.value)
            continue;
        int from = 0, to = 0;
        sscanf(at, " %*s %*s %*s %n%*s%n", &from, &to);
        if (to > from)
            snprintf(state->filesystem.mount, sizeof state->filesystem.mount, "%.*s", to - from,
                     at + from);
        break;
    }
    if (mounts)
        fclose(mounts);
}

static maybe_int mount_of(pid_t pid, int fd)
{
    struct sysfile file;
    return sysfile_read(&file, "/proc/%d/fdinfo/%d", pid, fd) ? sysfile_value(&file, "mnt_id:")
                                                              : UNKNOWN_INT;
}

static void set_kind(struct thread_state *state, enum wait_kind kind)
{
    state->is_waiting = true;
    state->kind = kind;
}

/* Only the kernel's function tells a named pipe from a file, and a local socket from the network.
 * To ask the descriptor could hang in a filesystem, since the job may have reused its number. */
static bool waits_for_pipe(pid_t pid, pid_t thread)
{
    static const char *const words[] = {
        "pipe", "fifo", "partner", "unix_", "sock_alloc_send", "more_packets"};
    struct sysfile file;
    sysfile_read(&file, "/proc/%d/task/%d/wchan", pid, thread);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(file.text, words[i]))
            return true;
    return false;
}

static void follow_descriptor(struct thread_state *state, pid_t pid, pid_t thread, int fd)
{
    struct short_text link;
    struct sysfile file;
    snprintf(link.text, sizeof link.text, "/proc/%d/fd/%d", pid, fd);
    sysfile_read_link(&file, link.text);
    bool is_device = after_prefix(file.text, "/dev/") || after_prefix(file.text, "/proc/");
    if (after_prefix(file.text, "pipe:") || waits_for_pipe(pid, thread)) {
        set_kind(state, WAIT_PIPE);
    } else if (after_prefix(file.text, "socket:")) {
        set_kind(state, WAIT_NETWORK);
    } else if (*file.text == '/' && !is_device) {
        set_kind(state, WAIT_FILESYSTEM);
        name_mount(state, pid, mount_of(pid, fd));
    }
}

struct path_argument {
    pid_t pid;
    int folder;
    uint64_t address;
};

/* Unknown unless the kernel can follow the path from its cache, without asking a filesystem. That
 * takes Linux 5.12. The descriptor goes with the child. */
static maybe_int cached_mount(int root, const char *path, int flags)
{
    uint64_t how[] = {(uint64_t)(O_PATH | flags), 0, OPEN_IN_ROOT | OPEN_CACHED};
    return mount_of(getpid(), (int)syscall(CALL_OPENAT2, root, path, how, sizeof how));
}

/* A name that is not in the cache is being looked up or made in its folder. Of a link into another
 * filesystem, either end may be the slow one. */
static maybe_int mount_of_path(pid_t pid, char *path)
{
    struct short_text name;
    snprintf(name.text, sizeof name.text, "/proc/%d/root", pid);
    int root = sysfile_open(name.text, O_PATH);
    maybe_int id = cached_mount(root, path, O_NOFOLLOW);
    if (id.known)
        return int_or(cached_mount(root, path, 0), -1) == id.value ? id : UNKNOWN_INT;
    *basename(path) = '\0';
    return cached_mount(root, path, 0);
}

/* In a child. */
static bool print_mount(const void *argument)
{
    const struct path_argument *path = argument;
    char typed[256] = "", whole[PATH_MAX];
    struct short_text name;
    if (process_read_memory(typed, sizeof typed - 1, path->pid, path->address) <= 0 ||
        strlen(typed) == sizeof typed - 1)
        return false;
    struct sysfile folder = {""};
    if (path->folder == AT_FDCWD)
        snprintf(name.text, sizeof name.text, "/proc/%d/cwd", path->pid);
    else
        snprintf(name.text, sizeof name.text, "/proc/%d/fd/%d", path->pid, path->folder);
    if (*typed != '/' && !sysfile_read_link(&folder, name.text))
        return false;
    snprintf(whole, sizeof whole, "%.1024s/%s", folder.text, typed);
    struct thread_state state = {0};
    name_mount(&state, path->pid, mount_of_path(path->pid, whole));
    return fputs(state.filesystem.mount, stdout) >= 0;
}

/* What the child prints, or NULL. It lasts until the next call. */
static const char *ask_child(bool (*print)(const void *argument), const void *argument)
{
    static struct child reader; /* while one hangs, no other is started */
    if (!child_wait(&reader, 0))
        return NULL;
    child_discard(&reader);
    child_start(&reader, &(struct child_work){print, argument, .errors = CHILD_ERRORS_DROPPED,
                                              .keep = {sysfile_root()}});
    return child_wait(&reader, now_ms() + CHILD_WAIT_MS) ? reader.output.bytes : NULL;
}

static void follow_path(struct thread_state *state, pid_t thread, struct path_argument path)
{
    set_kind(state, waits_for_pipe(path.pid, thread) ? WAIT_PIPE : WAIT_FILESYSTEM);
    const char *mount = state->kind == WAIT_PIPE ? NULL : ask_child(print_mount, &path);
    if (mount)
        snprintf(state->filesystem.mount, sizeof state->filesystem.mount, "%s", mount);
}

struct poll_arguments {
    pid_t pid;
    uint64_t address;
    uint64_t count;
};

/* In a child, like print_mount. Prints the protocol if one of the descriptors is a TCP socket. */
static bool print_polled_protocol(const void *argument)
{
    const struct poll_arguments *call = argument;
    struct pollfd polled[MAX_POLLED];
    struct short_text name;
    ssize_t bytes =
        process_read_memory(polled, call->count * sizeof *polled, call->pid, call->address);
    for (ssize_t i = 0; i < bytes / (ssize_t)sizeof *polled; i++) {
        struct sysfile link;
        char protocol[32] = "";
        snprintf(name.text, sizeof name.text, "/proc/%d/fd/%d", call->pid, polled[i].fd);
        if (sysfile_read_link(&link, name.text) && after_prefix(link.text, "socket:"))
            getxattr(name.text, "system.sockprotoname", protocol, sizeof protocol - 1);
        if (after_prefix(protocol, "TCP"))
            return fputs(protocol, stdout) >= 0;
    }
    return false;
}

/* The file is "NUMBER 0xFIRST 0xSECOND ...", or "running" if the thread has woken since. */
static void follow_call(struct thread_state *state, pid_t pid, pid_t thread,
                        bool is_uninterruptible)
{
    struct sysfile file;
    if (!sysfile_read(&file, "/proc/%d/task/%d/syscall", pid, thread) || *file.text == 'r')
        return;
    char *at = file.text;
    long number = strtol(at, &at, 10);
    uint64_t first = strtoull(at, &at, 16), second = strtoull(at, &at, 16);
    const struct call *call = calls;
    while (call < calls + COUNT_OF(calls) && call->number != number)
        call++;
    if (call == calls + COUNT_OF(calls))
        return;
    switch (call->target) {
    case TARGET_DESCRIPTOR:
        follow_descriptor(state, pid, thread, (int)first);
        break;
    case TARGET_PATH:
        follow_path(state, thread, (struct path_argument){pid, AT_FDCWD, first});
        break;
    case TARGET_PATH_AT:
        follow_path(state, thread, (struct path_argument){pid, (int)first, second});
        break;
    case TARGET_MAPPED_FILE:
        if (is_uninterruptible)
            set_kind(state, WAIT_FILESYSTEM);
        break;
    case TARGET_POLLED:
        /* Libraries leave other threads in poll for good. */
        if (thread == pid && second > 0 && second <= MAX_POLLED &&
            ask_child(print_polled_protocol, &(struct poll_arguments){pid, first, second}))
            set_kind(state, WAIT_NETWORK);
        break;
    case TARGET_LOCK:
        set_kind(state, WAIT_LOCK);
        break;
    case TARGET_TIMER:
        set_kind(state, WAIT_TIMER);
        break;
    }
}

struct thread_state thread_state_read(pid_t pid, int64_t index, bool with_wait)
{
    struct thread_state state = {0};
    struct thread_status status;
    pid_t thread = index ? thread_at(pid, index) : pid;
    if (!thread || !thread_read_status(&status, pid, thread))
        return state;
    if (status.state == 'R')
        state.cpu = known_int(status.cpu);
    else if (with_wait && (status.state == 'S' || status.state == 'D'))
        follow_call(&state, pid, thread, status.state == 'D');
    return state;
}
