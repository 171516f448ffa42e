/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of /proc/PID/cgroup that place a process in a Slurm job. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_MEMBERSHIP_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_MEMBERSHIP_H

#include <stdbool.h>
#include <stdint.h>

struct membership {
    const char *controllers; /* empty for cgroup v2 */
    const char *path;
    int above_length; /* of the path up to the job's folder */
    int job_length;   /* to the end of the job's folder */
    int step_length;  /* to the end of the step's; 0 if the process is in no step's */
};

/* False unless the cgroup on `line` lies in this job. Cuts `line` up, and points into it. */
bool membership_parse(struct membership *found, char *line, uint32_t job_id);

/* Where a hierarchy of cgroups is mounted. */
#define CGROUP_MOUNT "/sys/fs/cgroup"

struct cgroup_mount {
    char path[256];
};

/* `controllers` is as in /proc/PID/cgroup: "cpu,cpuacct", or empty for cgroup v2. A site can move
 * the hierarchies with CgroupMountpoint, so the kernel's list of mounts has the last word. */
struct cgroup_mount cgroup_mount_of(const char *controllers);

#endif
