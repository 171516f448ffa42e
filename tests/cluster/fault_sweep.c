/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a command again and again on one store, with a fault at each of its points in turn.
 *
 *     fault_sweep STORE CHECK COMMAND...
 *
 * A point is a system call or an allocation. A call fails once, or fails from then on, or the
 * process is killed there; an allocation fails once, or from then on. The kernel hands each call to
 * this program (seccomp_unotify(2)), so those in libc and in children count too. no_memory.so,
 * which PRELOAD names, makes a call of each allocation. The command gets no threads, so that its
 * points keep their order.
 *
 * CHECK is a shell command that must succeed on each different store that a trial leaves. SEED
 * chooses the errors, and with ONE_IN=N also which Nth of the trials is made. The status is 77
 * where the kernel cannot do this. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/core/util/checksum.h"
#include "shared/core/util/files.h"
#include "shared/core/util/maybe.h"
#include "tests/cluster/no_memory.h"

#define CLONE3 435
#define MAX_FILES 256
#define MAX_STATES 4096
#define MAX_CALLS 100000
#define PATIENCE_MS 20000

static const struct fault {
    const char *name;
    bool is_of_memory;
    bool lasts;
    bool kills;
} faults[] = {
    {"a kill", .kills = true},
    {"a call that fails once", .lasts = false},
    {"a call that keeps failing", .lasts = true},
    {"an allocation that fails once", .is_of_memory = true},
    {"allocations that keep failing", .is_of_memory = true, .lasts = true},
};

struct trial {
    const struct fault *fault;
    long point;
    int error;
    bool has_begun;
    long points_seen;
    maybe_int failed_call;
};

static struct file {
    char *path;
    struct stat status;
    struct buffer bytes;
} files[MAX_FILES];
static size_t file_count;
static uint64_t states[MAX_STATES], state;
static size_t state_count;

static void read_whole(struct buffer *bytes, const char *path)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0 || !file_read(bytes, fd, SIZE_MAX / 4) || close(fd) < 0)
        err(1, "%s", path);
}

static int keep_file(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)where;
    if (file_count == MAX_FILES)
        errx(1, "the store is too large");
    files[file_count] = (struct file){strdup(path), *status, {0}};
    if (kind == FTW_F)
        read_whole(&files[file_count].bytes, path);
    file_count++;
    return 0;
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)kind, (void)where;
    return remove(path);
}

static void restore(const char *store)
{
    if (nftw(store, remove_file, 16, FTW_DEPTH | FTW_PHYS) < 0)
        err(1, "%s", store);
    for (const struct file *file = files; file < files + file_count; file++) {
        bool is_folder = S_ISDIR(file->status.st_mode);
        int fd = is_folder ? mkdir(file->path, 0750) : creat(file->path, 0640);
        if (fd < 0 || (!is_folder &&
                       (!file_write(fd, file->bytes.bytes, file->bytes.length) || close(fd) < 0)))
            err(1, "%s", file->path);
    }
}

/* Leaves out what differs by chance: a name's 16 random digits, and tar's headers, with their
 * times. */
static int add_to_state(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)where;
    static struct buffer bytes;
    uint64_t sum = 0;
    for (const char *at = path; *at; at++) {
        bool is_random = strspn(at, "0123456789abcdef") == 16;
        sum = checksum(sum, at, !is_random);
        at += is_random ? 15 : 0;
    }
    bytes.length = 0;
    if (kind == FTW_F)
        read_whole(&bytes, path);
    for (size_t at = 0; at < bytes.length; at += 512)
        if (at + 512 > bytes.length || memcmp(bytes.bytes + at + 257, "ustar", 5) != 0)
            sum = checksum(sum, bytes.bytes + at, min(bytes.length - at, 512));
    state += sum;
    return 0;
}

static bool is_new_state(const char *store)
{
    state = 0;
    if (nftw(store, add_to_state, 16, FTW_PHYS) < 0)
        err(1, "%s", store);
    for (size_t i = 0; i < state_count; i++)
        if (states[i] == state)
            return false;
    if (state_count == MAX_STATES)
        errx(1, "too many different stores");
    states[state_count++] = state;
    return true;
}

/* The child shares this program's descriptors until it starts the command. */
static int start(pid_t *child, char *const command[], int output)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_futex, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF),
    };
    static struct {
        sem_t is_ready;
        int listener;
    } * shared;
    if (!shared)
        shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (shared == MAP_FAILED || sem_init(&shared->is_ready, 1, 0) < 0 ||
        (*child = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0)) < 0)
        err(1, "cannot start the command");
    if (*child == 0) {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        shared->listener =
            (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                         &(struct sock_fprog){COUNT_OF(rules), rules});
        sem_post(&shared->is_ready);
        if (shared->listener >= 0 && unshare(CLONE_FILES) == 0 && dup2(output, 1) >= 0 &&
            dup2(output, 2) >= 0)
            execv(*command, command);
        _exit(127);
    }
    sem_wait(&shared->is_ready);
    if (shared->listener < 0)
        errx(77, "the kernel hands over no system calls");
    return shared->listener;
}

static bool cannot_fail(int call)
{
    static const int calls[] = {SYS_getuid, SYS_geteuid,    SYS_getgid,        SYS_getegid,
                                SYS_getpid, SYS_gettid,     SYS_getppid,       SYS_umask,
                                SYS_exit,   SYS_exit_group, SYS_clock_gettime, SYS_rt_sigreturn};
#ifdef __SANITIZE_ADDRESS__
    /* These are the sanitizer's own, and it hangs in reporting that one has failed. */
    if (call == SYS_mmap || call == SYS_munmap)
        return true;
#endif
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i] == call)
            return true;
    return false;
}

/* Returns the error that the call is to give, or 0. */
static int decide(struct trial *trial, const struct seccomp_notif *call)
{
    const struct fault *fault = trial->fault;
    int number = call->data.nr;
    if (number == CLONE3 || (number == SYS_clone && (call->data.args[0] & CLONE_THREAD)))
        return ENOSYS;
    if (!trial->has_begun) {
        trial->has_begun = number == SYS_execve;
        return 0;
    }
    if (fault->is_of_memory != (number == ALLOCATION_CALL))
        return 0;
    bool is_due = ++trial->points_seen == trial->point;
    if (is_due && fault->kills)
        kill((pid_t)call->pid, SIGKILL);
    if (is_due && !cannot_fail(number))
        trial->failed_call = known_int(number);
    if (int_or(trial->failed_call, -1) != number || !(is_due || fault->lasts))
        return 0;
    return fault->is_of_memory ? ENOMEM : trial->error;
}

/* Returns what went wrong with the command itself, or NULL. */
static const char *run_trial(struct trial *trial, char *const command[], int output)
{
    pid_t child = 0;
    struct pollfd listener = {start(&child, command, output), POLLIN, 0};
    const char *wrong = NULL;
    for (long calls = 0; !wrong; calls++) {
        struct seccomp_notif call = {0};
        if (poll(&listener, 1, PATIENCE_MS) == 0 || calls == MAX_CALLS)
            wrong = "it does not end";
        if (!(listener.revents & POLLIN))
            break;
        if (ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
            continue;
        int error = decide(trial, &call);
        /* A close that fails has still let go of its file. */
        if (error && call.data.nr == SYS_close)
            ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_ADDFD,
                  &(struct seccomp_notif_addfd){call.id, SECCOMP_ADDFD_FLAG_SETFD, (__u32)output,
                                                (__u32)call.data.args[0], O_CLOEXEC});
        /* brk fails by giving an address that is too low. */
        ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_SEND,
              &(struct seccomp_notif_resp){.id = call.id,
                                           .error = call.data.nr == SYS_brk ? 0 : -error,
                                           .flags = error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
    if (wrong)
        kill(child, SIGKILL);
    close(listener.fd);
    while (wait(NULL) > 0)
        continue;
    return wrong;
}

static bool passes(char *check)
{
    pid_t child = 0;
    int status = 1;
    char *const words[] = {"env", "-u", "LD_PRELOAD", "bash", "-ec", check, NULL};
    return posix_spawnp(&child, *words, NULL, NULL, words, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static long setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 1;
}

int main(int count, char *words[])
{
    static const int errors[] = {EIO, ENOSPC, ENOMEM, ESTALE, EMFILE};
    const char *preload = getenv("PRELOAD");
    if (count < 4 || !preload || nftw(words[1], keep_file, 16, FTW_PHYS) < 0)
        errx(2, "usage: PRELOAD=no_memory.so fault_sweep STORE CHECK COMMAND...");
    static struct buffer said;
    setenv("LD_PRELOAD", preload, 1);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    srand48(setting("SEED"));
    for (const struct fault *fault = faults; fault < faults + COUNT_OF(faults); fault++) {
        struct trial trial = {0};
        long trials = 0;
        do {
            long point = trial.point + 1 + lrand48() % (2 * setting("ONE_IN") - 1);
            trial = (struct trial){fault, point, .error = errors[lrand48() % COUNT_OF(errors)]};
            int output = memfd_create("output", MFD_CLOEXEC);
            restore(words[1]);
            const char *wrong = run_trial(&trial, words + 3, output);
            lseek(output, 0, SEEK_SET);
            if (!file_read(&said, output, SIZE_MAX / 4) || close(output) < 0)
                err(1, "the command's output");
            if (!wrong && is_new_state(words[1]) && !passes(words[2]))
                wrong = "the check fails";
            if (wrong)
                errx(1, "%s after %s at point %ld (call %d, %s). It said:\n%s", wrong, fault->name,
                     point, (int)trial.failed_call.value, strerror(trial.error), said.bytes);
            trials++;
        } while (trial.points_seen >= trial.point);
        printf("%s: %ld trials, %ld points\n", fault->name, trials - 1, trial.points_seen);
    }
    printf("%zu different stores\n", state_count);
    return 0;
}
