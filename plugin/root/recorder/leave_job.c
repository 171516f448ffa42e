/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/leave_job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/root/sources/membership.h"
#include "plugin/root/sources/sysfile.h"

static bool write_zero(const char *path)
{
    int fd = sysfile_open(path, O_WRONLY);
    if (fd < 0)
        return false;
    bool written = write(fd, "0", 1) == 1;
    close(fd);
    return written;
}

static void leave_mount_namespace(pid_t outside_pid, const struct warnings *warnings)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/ns/mnt", outside_pid);
    struct stat own, outside;
    if (stat("/proc/self/ns/mnt", &own) < 0 || stat(path, &outside) < 0 ||
        own.st_ino == outside.st_ino)
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || setns(fd, CLONE_NEWNS) < 0)
        warning_add(warnings, "cannot leave the job's mount namespace: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
}

/* Never to the hierarchy's root, where a site's limits on slurmd would not hold. On v1 the folder
 * above the users' is Slurm's own. On v2 only leaves hold processes, and Slurm keeps "system" for
 * its own. */
static bool leave_cgroup(const struct membership *found)
{
    char procs[PATH_MAX];
    struct cgroup_mount mount = cgroup_mount_of(found->controllers);
    if (*found->controllers) {
        const char *user = strstr(found->path, "/uid_");
        snprintf(procs, sizeof procs, "%s%.*s/cgroup.procs", mount.path,
                 user ? (int)(user - found->path) : found->above_length, found->path);
    } else {
        snprintf(procs, sizeof procs, "%s%.*s/system/cgroup.procs", mount.path, found->above_length,
                 found->path);
    }
    return write_zero(procs);
}

static bool leave_cgroups(uint32_t job_id)
{
    struct sysfile file;
    sysfile_read(&file, "/proc/self/cgroup");
    bool left = true;
    for (char *rest = file.text; rest;) {
        struct membership found;
        if (membership_parse(&found, strsep(&rest, "\n"), job_id))
            left &= leave_cgroup(&found);
    }
    return left;
}

/* slurmstepd may already carry limits that the user's shell set. */
static void lift_limits(void)
{
    static const int limits[] = {RLIMIT_CPU, RLIMIT_FSIZE,  RLIMIT_DATA,
                                 RLIMIT_AS,  RLIMIT_NOFILE, RLIMIT_NPROC};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct rlimit limit;
        if (setrlimit(limits[i], &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) < 0 &&
            getrlimit(limits[i], &limit) == 0)
            setrlimit(limits[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

bool leave_job(uint32_t job_id, pid_t outside_pid, const struct warnings *warnings)
{
    leave_mount_namespace(outside_pid, warnings);
    if (!leave_cgroups(job_id))
        return false;
    lift_limits();
    signal(SIGCHLD, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    umask(027);
    /* The OOM killer spares slurmd, and need not spare a recorder. */
    if (!write_zero("/proc/self/oom_score_adj") || chdir("/") < 0)
        warning_add(warnings, "cannot reset what slurmd handed down: %s", strerror(errno));
    return true;
}

#define CAPABILITY(name) (UINT64_C(1) << (name))
/* Headers before Linux 5.8 lack its name. */
#define PERFMON 38

/* Debian and Ubuntu give a paranoia above 2 a meaning of their own. */
static bool clocks_need_admin(void)
{
    struct sysfile file;
    sysfile_read(&file, "/proc/sys/kernel/perf_event_paranoid");
    return prctl(PR_CAPBSET_READ, PERFMON, 0, 0, 0) < 0 || strtol(file.text, NULL, 10) > 2;
}

static uint64_t capabilities_in_use(const struct settings *settings)
{
    uint64_t used = CAPABILITY(CAP_DAC_OVERRIDE) | /* the store, and Slurm's files */
                    CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_FSETID) | /* a user's folder */
                    CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID) |
                    CAPABILITY(CAP_KILL) |       /* deliveries */
                    CAPABILITY(CAP_SYS_PTRACE) | /* the job's processes in /proc */
                    CAPABILITY(CAP_NET_ADMIN) |  /* their exit records */
                    CAPABILITY(CAP_SYSLOG) |     /* the kernel's word on kills for memory */
                    CAPABILITY(PERFMON);         /* task clocks, and those that sample CPUs */
    if (clocks_need_admin())
        used |= CAPABILITY(CAP_SYS_ADMIN);
    /* NVML makes its own device files, and the driver shows MIG slices only to an administrator. */
    if (settings->gpus && sysfile_inode("/proc/driver/nvidia").known)
        used |= CAPABILITY(CAP_SYS_ADMIN) | CAPABILITY(CAP_MKNOD);
    return used;
}

/* Without no_new_privs, each program that root runs would have them all again. A limit of 0 does
 * not stop a core that the kernel pipes to a collector, but not being dumpable does. */
bool leave_unused_rights(const struct settings *settings)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    uint64_t used = capabilities_in_use(settings);
    if (syscall(SYS_capget, &header, sets) < 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        uint32_t kept = sets[i].permitted & (uint32_t)(used >> 32 * i);
        sets[i] = (struct __user_cap_data_struct){.effective = kept, .permitted = kept};
    }
    return prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           syscall(SYS_capset, &header, sets) == 0;
}
