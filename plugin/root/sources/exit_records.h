/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's record of each process that ends (taskstats). It gives them only to root, and only
 * outside PID and network namespaces. They say nothing of cgroups. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_EXIT_RECORDS_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_EXIT_RECORDS_H

#include <sched.h>
#include <sys/types.h>

#include "plugin/root/sources/process.h"
#include "shared/core/util/maybe.h"

/* Its figures are its own, without its children's. */
struct exit_record {
    pid_t pid;
    pid_t parent;
    int wait_status;
    bool is_fork;     /* it ran its parent's program, or was a thread */
    bool had_threads; /* then its I/O is only that of the first */
    bool is_used;     /* for the caller, like the next */
    bool awaits_ending;
    char name[PROCESS_NAME_SIZE];
    int64_t lifetime_us;
    int64_t cpu_us;
    int64_t read_bytes;
    int64_t write_bytes;
    int64_t high_water_bytes;
};

/* A zeroed one hears nothing. */
struct exit_listener {
    bool is_open;
    bool is_refused;
    int fd;
    uint16_t family;
    cpu_set_t cpus;
    maybe_int spool; /* descriptors; the caller sets the first, for the second's lock */
    maybe_int slot;
};

/* Where jobs are not bound to CPUs, each listener gets a copy of every exit on the node. So only a
 * few may listen to many CPUs. False if this one may not. */
bool exit_listener_admit(struct exit_listener *listener, int cpu_count);

/* From now on it also hears of what ends on the CPUs that `pid` may run on. */
void exit_listener_add_cpus(struct exit_listener *listener, pid_t pid);
void exit_listener_close(struct exit_listener *listener);

struct exit_batch {
    struct exit_record *records; /* sorted by pid, and the caller's to free */
    size_t count;
    size_t capacity;
};

/* Adds the waiting records of one user. What is past a few thousand is dropped. */
void exit_listener_drain(const struct exit_listener *listener, uid_t uid, struct exit_batch *batch);

/* NULL if there is none. */
struct exit_record *exit_batch_find(const struct exit_batch *batch, pid_t pid);

/* The exit status of another's child, which Linux 6.15 and later keep for whoever holds a pidfd. */

/* A zeroed one watches nothing. */
struct exit_watch {
    bool is_open;
    int fd;
};

/* Does nothing on an older kernel, or once a few hundred are open. */
void exit_watch_open(struct exit_watch *watch, pid_t pid);
/* Unknown until the process has been reaped. */
maybe_int exit_watch_status(const struct exit_watch *watch);
void exit_watch_close(struct exit_watch *watch);

#endif
