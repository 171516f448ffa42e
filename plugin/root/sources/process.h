/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One process, from /proc. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_PROCESS_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_PROCESS_H

#include <sched.h>
#include <stddef.h>
#include <sys/types.h>

#include "shared/core/capture/usage.h"
#include "shared/core/util/maybe.h"

#define PROCESS_NAME_SIZE 16
#define MAX_COUNTERS 10

/* A value for each row of the table in process.c. All of them only grow, and a parent's include
 * those of the children that it has reaped. */
struct counters {
    int64_t of[MAX_COUNTERS];
    uint32_t known; /* a bit for each */
};

/* A key for saved state, which stays the same when rows are added. */
const char *counter_name(size_t index);

/* Unknown if no counter that was read belongs to that figure. */
maybe_int counters_figure(const struct counters *counters, enum figure figure);
/* The most heap that their page faults can have filled, huge pages aside. */
int64_t counters_faulted_bytes(const struct counters *counters);
/* The most cache that their I/O can have filled. Writing to a pipe or a tmpfs fills none. */
int64_t counters_cached_bytes(const struct counters *counters);

/* In bytes. */
struct process_memory {
    int64_t heap;
    int64_t shared;
    int64_t mapped;
    int64_t high_water; /* of those three together */
    int64_t kernel;     /* an estimate, from its threads and page tables */
};

struct process {
    pid_t parent;
    int64_t birth_us; /* since the boot; tells it from a later process with the same id */
    uint64_t image;   /* changes with each exec, and a fork has its parent's; 0 if unknown */
    char name[PROCESS_NAME_SIZE];
    int64_t threads;
    bool is_running;       /* its first thread has a CPU, or is ready for one */
    maybe_int wait_status; /* of a zombie */
    int64_t own_cpu_us;    /* without that of its children */
    struct counters counters;
    struct process_memory memory;
};

enum process_result {
    PROCESS_READ,
    PROCESS_GONE,
    PROCESS_UNREADABLE,
};

/* A zombie still exists, and can be read. */
bool process_exists(pid_t pid);
/* By a signal, and not by a debugger. */
bool process_is_stopped(pid_t pid);
/* Unknown if there is no such process. */
maybe_int process_birth_us(pid_t pid);

/* Updates all but the memory and the I/O, from one file. */
enum process_result process_read_brief(struct process *process, pid_t pid);
/* Updates those two. */
enum process_result process_read_rest(struct process *process, pid_t pid);

/* The last three are as in struct process. */
struct thread_status {
    char state; /* as ps shows it */
    int cpu;    /* that it last ran on */
    pid_t parent;
    int64_t birth_us;
    uint64_t image;
};

/* Its cost does not grow with the process's threads. False if the thread is gone. */
bool thread_read_status(struct thread_status *status, pid_t pid, pid_t thread);

/* The counters of the children that it has reaped, without its own. False unless the process with
 * this id is the one that was born then. */
bool process_read_reaped(struct counters *counters, pid_t pid, int64_t birth_us);

/* The sum of its positions in its stdout and its stderr, which takes no call to their filesystem.
 * Unknown if it is gone. */
maybe_int process_output_position(pid_t pid);

/* Sets the program's limits to the soft ones of this process. */
void process_read_limits(struct program_usage *program, pid_t pid);

void process_each_child(pid_t pid, void (*each)(void *context, int64_t child), void *context);

/* The id that a process has in its own PID namespace. Unknown if it is gone. */
maybe_int process_own_pid(pid_t pid);
/* False if /proc belongs to another PID namespace than this process. */
bool process_ids_are_ours(void);

/* Slurm can put a step in a PID namespace, where its hooks know processes by other ids than ours.
 */

/* Our id for the process that calls itself `own_pid`, and that is `sender` or its parent. 0 if it
 * is hidden from us. Without a `sender`, it is taken to share our namespace. */
pid_t pid_of_sender(pid_t own_pid, maybe_int sender);

/* Our id for the child of `parent` that calls itself `own_pid`. 0 if there is none. */
pid_t pid_of_child(pid_t parent, pid_t own_pid);

/* How a process's threads share the CPUs. */

/* As pread. Only for a child, since it takes the process's memory lock, which can hang. */
ssize_t process_read_memory(void *bytes, size_t size, pid_t pid, uint64_t address);

/* Returns the time that its living threads have been ready without a CPU, and adds to `allowed` the
 * CPUs that the busy ones may run on. Unknown if the kernel keeps no such time, or if there are too
 * many threads to read. */
maybe_int threads_read_wait_us(pid_t pid, int64_t threads, cpu_set_t *allowed);

#endif
