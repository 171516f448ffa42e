/* Finding a step's cgroups, and reading either version of them. */
#ifndef SRECEIPT_PLUGIN_SOURCES_CGROUP_H
#define SRECEIPT_PLUGIN_SOURCES_CGROUP_H

#include <sys/types.h>

#include "shared/capture/usage.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"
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

/* Moves this process out of each of the job's cgroups, to one of Slurm's above the jobs. */
bool cgroup_leave(uint32_t job_id);

void cgroup_each_member(const char *folder, void (*each)(void *context, int64_t pid),
                        void *context);

struct memory_reading {
    maybe_int kernel_peak;
    maybe_int working; /* without reclaimable cache, with shared memory */
    int64_t cache;     /* as the kernel counts it */
    int64_t total;     /* all that is charged, read a moment later */
};

enum stall {
    STALL_CPU,
    STALL_MEMORY,
    STALL_IO,
    STALL_COUNT,
};

struct cgroup_reader {
    maybe_int (*cpu_us)(const char *folder);
    struct memory_reading (*memory)(const char *folder);
    maybe_int (*oom_kills)(const char *folder);
    maybe_int (*stall_us)(const char *folder, enum stall stall);
};

extern const struct cgroup_reader cgroup_v1_reader;
extern const struct cgroup_reader cgroup_v2_reader;

const struct cgroup_reader *cgroup_reader_for(const struct cgroup_place *place);

#endif
