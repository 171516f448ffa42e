/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/membership.h"

#include <mntent.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/units.h"

static const char *last_of(const char *path, const char *part)
{
    const char *last = NULL;
    for (const char *at = path; at && (at = strstr(at, part)); at++)
        last = at;
    return last;
}

/* The job's folder is the parent of the step's, and on v1 slurmstepd may be in the job's alone.
 * Until 25.11 it has the job's id in its name, which tells it from that of a real job in which a
 * test cluster runs. */
bool membership_parse(struct membership *found, char *line, uint32_t job_id)
{
    line += strspn(line, "0123456789");
    line += *line == ':';
    found->controllers = strsep(&line, ":");
    found->path = line;
    const char *step = last_of(line, "/step_");
    const char *job = step ? memrchr(line, '/', (size_t)(step - line)) : last_of(line, "/job_");
    if (!job)
        return false;
    const char *digits = after_prefix(job, "/job_");
    found->above_length = (int)(job - line);
    found->job_length = (int)(strchrnul(job + 1, '/') - line);
    found->step_length = step ? (int)(strchrnul(step + 1, '/') - line) : 0;
    return !digits || int_or(units_take_count(&digits), -1) == job_id;
}

static bool holds(const struct mntent *entry, const char *controller)
{
    if (!*controller)
        return text_is(entry->mnt_type, "cgroup2");
    return text_is(entry->mnt_type, "cgroup") && hasmntopt(entry, controller);
}

static void find_among_mounts(struct cgroup_mount *mount, const char *controller)
{
    FILE *mounts = sysfile_stream("/proc/self/mounts");
    if (!mounts)
        return;
    const struct mntent *entry = getmntent(mounts);
    while (entry && !holds(entry, controller))
        entry = getmntent(mounts);
    if (entry)
        snprintf(mount->path, sizeof mount->path, "%s", entry->mnt_dir);
    fclose(mounts);
}

/* A node can have thousands of mounts, so their list is read only if the usual place is empty. */
struct cgroup_mount cgroup_mount_of(const char *controllers)
{
    char controller[64];
    snprintf(controller, sizeof controller, "%.*s", (int)strcspn(controllers, ","), controllers);
    struct cgroup_mount mount;
    snprintf(mount.path, sizeof mount.path, CGROUP_MOUNT "%s%s", *controller ? "/" : "",
             controller);
    char procs[sizeof mount.path + sizeof "/cgroup.procs"];
    snprintf(procs, sizeof procs, "%s/cgroup.procs", mount.path);
    if (!sysfile_inode(procs).known)
        find_among_mounts(&mount, controller);
    return mount;
}
