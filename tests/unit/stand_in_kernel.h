/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A folder that stands in for /proc and /sys/fs/cgroup, so that measuring needs no Slurm or root.
 * Writing a process or a cgroup again changes it in place, as the kernel would. */
#ifndef SRECEIPT_TEST_STAND_IN_KERNEL_H
#define SRECEIPT_TEST_STAND_IN_KERNEL_H

#include <sys/types.h>

#include "shared/core/capture/usage.h"

/* Ids from here on are above the kernel's limit, so no real process can have one. */
#define STAND_IN_PID 5000000

/* Starts an empty kernel. `version` is SOURCE_CGROUP_V1, SOURCE_CGROUP_V2, or SOURCE_NONE for a
 * site without cgroups. The one before is removed, and so is the last when the program ends. */
void kernel_begin(enum source version);
/* Brings back the real kernel. */
void kernel_end(void);

/* Any file, by its real path. Its folders are made. */
void kernel_write(const char *path, const char *text);
/* A file, or a folder with all that it holds. */
void kernel_remove(const char *path);

struct kernel_counters {
    int64_t user_ms;
    int64_t system_ms;
    int64_t minor_faults;
    int64_t major_faults;
    int64_t read_bytes;
    int64_t write_bytes;
    int64_t storage_read_bytes;
    int64_t storage_write_bytes;
    int64_t cancelled_bytes; /* of those, deleted before they left the cache */
};

struct kernel_process {
    pid_t pid;
    pid_t parent;
    int64_t birth_ms;         /* since the boot */
    const char *name;         /* "program" if NULL */
    const char *command_line; /* words with spaces between; the first is its file */
    const char *file;         /* if that is only a link to this */
    int64_t image;            /* the same in a fork, and another after an exec */
    pid_t own_pid;            /* in a PID namespace of its own; 0 for none */
    int groups;               /* how many its user is in */
    uint32_t job_id;
    const char *step; /* "batch" or "0"; NULL for slurmstepd, and any other that is in no step */
    struct kernel_counters own;
    struct kernel_counters reaped;
    int64_t heap_bytes;
    int64_t shared_bytes;
    int64_t mapped_bytes;
    int64_t high_water_bytes;
    int64_t wait_ms; /* for a CPU */
    int threads;     /* 1 if 0 */
    bool is_stopped;
    bool is_zombie; /* with `wait_status` */
    int wait_status;
};

/* Also lists it among its parent's children and in its step's cgroup. */
void kernel_set_process(const struct kernel_process *process);
void kernel_remove_process(pid_t pid);

struct kernel_cgroup {
    int64_t user_ms;
    int64_t system_ms;
    int64_t heap_bytes;
    int64_t shared_bytes;
    int64_t kernel_bytes; /* that cannot be reclaimed */
    int64_t slab_bytes;   /* that can */
    int64_t cache_bytes;  /* without shared memory */
    int64_t mapped_bytes; /* the part of the cache that is mapped */
    int64_t peak_bytes;   /* the sum of the others, if that is more */
    int64_t limit_bytes;  /* none if 0 */
    int64_t swap_bytes;
    int64_t refault_bytes;
    int64_t oom_kills;
    int64_t stall_ms;
};

/* A step's cgroups, or with a NULL `step` the job's. The kernel adds a step's figures to its
 * job's; here the caller does. */
void kernel_set_cgroup(uint32_t job_id, const char *step, const struct kernel_cgroup *cgroup);
void kernel_remove_cgroup(uint32_t job_id, const char *step);

#endif
