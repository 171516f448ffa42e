/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a step's cgroups, and reading either version of them. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_CGROUP_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_CGROUP_H

#include <sys/types.h>

#include "shared/core/capture/usage.h"

#define CGROUP_PATH_MAX 256

/* A step's folders. One is empty where Slurm does not use that controller. */
struct cgroup_place {
    enum source version;
    char cpu[CGROUP_PATH_MAX];
    char memory[CGROUP_PATH_MAX];
    char members[CGROUP_PATH_MAX];
    char job_memory[CGROUP_PATH_MAX];
};

/* Fills the folders that are still empty from a process's /proc/PID/cgroup. */
void cgroup_locate(struct cgroup_place *place, char *membership, uint32_t job_id);

/* Calls `each` for the processes in `folder` and in the cgroups below it. */
void cgroup_each_member(const char *folder, void (*each)(void *context, int64_t pid),
                        void *context);

/* Where Slurm tracks processes by cgroup, it suspends a step by freezing that. */
bool cgroup_is_frozen(const struct cgroup_place *place);

/* What the kernel cannot take back. Together they are the working memory. */
struct memory_kinds {
    int64_t heap;   /* with all that is in swap */
    int64_t shared; /* with tmpfs */
    int64_t kernel; /* stacks, page tables, buffers and drivers' pages */
};

/* In bytes. */
struct memory_reading {
    bool is_known;
    struct memory_kinds kinds;
    maybe_int kernel_peak;
    int64_t cache;  /* files, and the kernel's records of them */
    int64_t mapped; /* at least this much of the cache is mapped */
    int64_t total;  /* all that is charged, read a moment later */
    /* Kernel memory of no stated kind, which is in neither `kinds` nor `cache`. */
    int64_t kernel_or_cache;
    int64_t kernel_or_noise;
};

/* A figure that is a line in one of a cgroup's files. */
struct cgroup_counter {
    enum figure figure;
    const char *file; /* those named cpu... are in the CPU's folder, the others in memory's */
    const char *key;
    int64_t (*convert)(int64_t value); /* to the figure's unit; NULL if it has that */
};

struct cgroup_reader {
    maybe_int (*cpu_us)(const char *folder);
    struct memory_reading (*memory)(const char *folder);
    maybe_int (*oom_kills)(const char *folder);
    const char *limit_file; /* where there is no limit, it holds no number that is a figure */
    const struct cgroup_counter *counters;
    size_t counter_count;
};

extern const struct cgroup_reader cgroup_v1_reader;
extern const struct cgroup_reader cgroup_v2_reader;

const struct cgroup_reader *cgroup_reader_for(const struct cgroup_place *place);

/* These set the figures that they can read, and leave the others as they are. The first are the
 * step's. Stalls are the job's, and are counted only on cgroup v2. */
void cgroup_read_counters(const struct cgroup_place *place, maybe_int figures[FIGURE_COUNT]);
void cgroup_v2_read_stalls(const char *folder, maybe_int figures[FIGURE_COUNT]);

#endif
