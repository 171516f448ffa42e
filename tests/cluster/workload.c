/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Work whose true use is known, for jobs on the test cluster. The arguments are actions, done in
 * turn: `workload fork=4 hold=256 meet sleep=2` holds 1 GiB in four processes for two seconds. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "shared/core/util/base.h"

/* Actions that last until they are killed give up after this, so that none outlives a test. */
#define LONGEST_WAIT_S 900
#define SLICE_S 0.01

static char block[64 * KIB];
static void *held;
static size_t held_bytes;
static int truth_fd = -1;
static pthread_barrier_t *barrier;

static double number(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || value < 0)
        errx(2, "not a number: \"%s\"", text);
    return value;
}

static size_t mebibytes(const char *text)
{
    return (size_t)(number(text) * MIB);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void pause_for(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec left = {whole, (long)((seconds - (double)whole) * 1e9)};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static void record_truth(void)
{
    if (truth_fd < 0)
        return;
    char line[32];
    int length = snprintf(line, sizeof line, "%12.4f\n", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
    if (pwrite(truth_fd, line, (size_t)length, 0) != length)
        err(1, "cannot record the CPU time");
}

static void burn(double seconds)
{
    double until = seconds_on(CLOCK_PROCESS_CPUTIME_ID) + seconds;
    while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < until) {
        for (volatile int turn = 0; turn < 100000; turn++)
            continue;
    }
}

static void do_cpu(const char *seconds)
{
    burn(number(seconds));
}

static void do_spin(const char *percent)
{
    double rest = SLICE_S * (100 / number(percent) - 1);
    double until = seconds_on(CLOCK_MONOTONIC) + LONGEST_WAIT_S;
    while (seconds_on(CLOCK_MONOTONIC) < until) {
        burn(SLICE_S);
        record_truth();
        if (rest > 0)
            pause_for(rest);
    }
}

static void do_truth(const char *folder)
{
    char *path;
    if (asprintf(&path, "%s/cpu.XXXXXX", folder) < 0 || (truth_fd = mkstemp(path)) < 0)
        err(1, "%s", folder);
    free(path);
}

static void do_hold(const char *size)
{
    held_bytes = mebibytes(size);
    held = mmap(NULL, held_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (held == MAP_FAILED)
        err(1, "cannot hold %s MiB", size);
    for (size_t offset = 0; offset < held_bytes; offset += 4 * KIB)
        ((volatile char *)held)[offset] = 1;
}

static void do_free(const char *unused)
{
    (void)unused;
    munmap(held, held_bytes);
}

static void do_spike(const char *size)
{
    do_hold(size);
    do_free("");
}

static void do_map(const char *path)
{
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(1, "%s", path);
    held_bytes = (size_t)lseek(fd, 0, SEEK_END);
    held = mmap(NULL, held_bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (held == MAP_FAILED)
        err(1, "cannot map %s", path);
    for (size_t offset = 0; offset < held_bytes; offset += 4 * KIB)
        block[0] = ((volatile char *)held)[offset];
    close(fd);
}

static void *idle(void *unused)
{
    pause_for(LONGEST_WAIT_S);
    return unused;
}

static void do_idle(const char *threads)
{
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 256 * KIB);
    for (int left = (int)number(threads); left > 0; left--) {
        pthread_t thread;
        if (pthread_create(&thread, &small_stack, idle, NULL) != 0)
            errx(1, "cannot start %s threads", threads);
    }
}

/* The file has no name, so it goes with the process, however that ends. */
static void fill_file_in(const char *folder, size_t bytes)
{
    int fd = open(folder, O_TMPFILE | O_WRONLY, 0600);
    if (fd < 0)
        err(1, "%s", folder);
    for (size_t done = 0; done < bytes; done += sizeof block) {
        if (write(fd, block, sizeof block) != sizeof block)
            err(1, "cannot write in %s", folder);
    }
}

static void do_shm(const char *size)
{
    fill_file_in("/dev/shm", mebibytes(size));
}

static void do_write(const char *size)
{
    fill_file_in(".", mebibytes(size));
}

static void do_read(const char *size)
{
    size_t bytes = mebibytes(size);
    int fd = open("/dev/zero", O_RDONLY);
    for (size_t done = 0; done < bytes; done += sizeof block) {
        if (read(fd, block, sizeof block) != sizeof block)
            err(1, "/dev/zero");
    }
    close(fd);
}

static void do_sleep(const char *seconds)
{
    pause_for(number(seconds));
}

static void do_touch(const char *path)
{
    int fd = creat(path, 0644);
    if (fd < 0)
        err(1, "%s", path);
    close(fd);
}

static void do_await(const char *path)
{
    double until = seconds_on(CLOCK_MONOTONIC) + LONGEST_WAIT_S;
    while (access(path, F_OK) != 0) {
        if (seconds_on(CLOCK_MONOTONIC) > until)
            errx(1, "%s never appeared", path);
        pause_for(0.2);
    }
}

static pid_t must_fork(void)
{
    pid_t pid = fork();
    if (pid < 0)
        err(1, "fork");
    return pid;
}

static void do_fork(const char *processes)
{
    unsigned count = (unsigned)number(processes);
    pthread_barrierattr_t between_processes;
    pthread_barrierattr_init(&between_processes);
    pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
    barrier =
        mmap(NULL, sizeof *barrier, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (barrier == MAP_FAILED || pthread_barrier_init(barrier, &between_processes, count) != 0)
        errx(1, "cannot prepare %u processes", count);
    for (unsigned i = 0; i < count; i++) {
        if (must_fork() == 0)
            return;
    }
    bool failed = false;
    for (int status; wait(&status) > 0;)
        failed |= status != 0;
    exit(failed);
}

static void do_spawn(const char *processes)
{
    for (int left = (int)number(processes); left > 0; left--) {
        if (must_fork() == 0) {
            execl("/bin/true", "true", (char *)NULL);
            _exit(1);
        }
        wait(NULL);
    }
}

static void do_volley(const char *rounds)
{
    int there[2], back[2];
    if (pipe(there) < 0 || pipe(back) < 0)
        err(1, "pipe");
    bool serves = must_fork() != 0;
    char ball = 0;
    for (int left = (int)number(rounds); left > 0; left--)
        if (serves ? write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1
                   : read(there[0], &ball, 1) != 1 || write(back[1], &ball, 1) != 1)
            err(1, "pipe");
    if (!serves)
        _exit(0);
    wait(NULL);
}

static void do_meet(const char *unused)
{
    (void)unused;
    if (!barrier)
        errx(2, "meet needs a fork before it");
    pthread_barrier_wait(barrier);
}

static void do_daemon(const char *unused)
{
    (void)unused;
    if (daemon(1, 0) != 0)
        err(1, "daemon");
}

static const struct action {
    const char *name;
    void (*act)(const char *value);
    const char *help;
} actions[] = {
    {"cpu", do_cpu, "=SECONDS  burns that much CPU time, by the process's own clock"},
    {"spin", do_spin, "=PERCENT  keeps a CPU that busy until it is killed"},
    {"truth", do_truth, "=FOLDER  from now on, keeps the process's CPU seconds in a file there"},
    {"hold", do_hold, "=MIB  fills that much memory and keeps it"},
    {"spike", do_spike, "=MIB  fills that much memory and frees it at once"},
    {"map", do_map, "=FILE  maps it, reads it and keeps it"},
    {"free", do_free, "  lets go of what was last held or mapped"},
    {"idle", do_idle, "=N  starts that many threads, which sleep"},
    {"shm", do_shm, "=MIB  keeps that much in /dev/shm"},
    {"write", do_write, "=MIB  writes a file in the current folder, which goes at the end"},
    {"read", do_read, "=MIB  reads that much"},
    {"sleep", do_sleep, "=SECONDS"},
    {"touch", do_touch, "=FILE"},
    {"await", do_await, "=FILE  waits until it exists"},
    {"fork", do_fork, "=N  does the rest in N processes at once"},
    {"spawn", do_spawn, "=N  runs /bin/true that many times, in turn"},
    {"volley", do_volley, "=N  sends a byte to a child and back that many times, through pipes"},
    {"meet", do_meet, "  waits until all those processes are here"},
    {"daemon", do_daemon, "  returns at once, and does the rest as an orphan in a new session"},
};

static _Noreturn void usage(void)
{
    fputs("usage: workload ACTION...\n", stderr);
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        fprintf(stderr, "  %s%s\n", actions[i].name, actions[i].help);
    exit(2);
}

static const struct action *action_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(name, actions[i].name) == 0)
            return &actions[i];
    }
    usage();
}

int main(int argc, char *argv[])
{
    if (argc < 2)
        usage();
    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *name = strsep(&value, "=");
        action_named(name)->act(value ? value : "");
        record_truth();
    }
    return 0;
}
