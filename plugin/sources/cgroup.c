#include "plugin/sources/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "plugin/os/sysfile.h"
#include "shared/util/units.h"

/* A line of /proc/PID/cgroup that lies in the job. */
struct membership {
    const char *controllers; /* empty for v2 */
    const char *path;
    int above_length; /* the path up to the job's folder, and to the end of it and of the step's */
    int job_length;
    int step_length;
};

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
static bool find_job(struct membership *found, char *line, uint32_t job_id)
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

static bool has_controller(const struct membership *found, const char *name)
{
    const char *at = strstr(found->controllers, name);
    return at && strchr(",", at[strlen(name)]);
}

static void fill(char folder[CGROUP_PATH_MAX], const char *controller, const char *path, int length,
                 const char *suffix)
{
    if (!*folder && snprintf(folder, CGROUP_PATH_MAX, CGROUP_MOUNT "%s%.*s%s", controller, length,
                             path, suffix) >= CGROUP_PATH_MAX)
        *folder = '\0';
}

void cgroup_locate(struct cgroup_place *place, char *membership, uint32_t job_id)
{
    while (membership) {
        struct membership found;
        if (!find_job(&found, strsep(&membership, "\n"), job_id) || !found.step_length)
            continue;
        place->version = *found.controllers ? SOURCE_CGROUP_V1 : SOURCE_CGROUP_V2;
        if (place->version == SOURCE_CGROUP_V2) {
            /* slurmstepd itself is in the step's other subfolder. */
            fill(place->cpu, "", found.path, found.step_length, "/user");
            fill(place->memory, "", found.path, found.step_length, "/user");
            fill(place->members, "", found.path, found.step_length, "/user");
            fill(place->job_memory, "", found.path, found.job_length, "");
        } else if (has_controller(&found, "cpuacct")) {
            fill(place->cpu, "/cpuacct", found.path, found.step_length, "");
        } else if (has_controller(&found, "freezer")) {
            fill(place->members, "/freezer", found.path, found.step_length, "");
        } else if (has_controller(&found, "memory")) {
            fill(place->memory, "/memory", found.path, found.step_length, "");
            fill(place->job_memory, "/memory", found.path, found.job_length, "");
        }
    }
    if (!*place->members)
        memcpy(place->members, place->memory, sizeof place->members);
}

/* On v1 the folder above the users' is Slurm's own. On v2 only leaves hold processes, and Slurm
 * keeps "system" for its own. */
static bool move_out(const struct membership *found)
{
    const char *user = strstr(found->path, "/uid_");
    char procs[2 * CGROUP_PATH_MAX];
    if (*found->controllers)
        snprintf(procs, sizeof procs, CGROUP_MOUNT "/%s%.*s/cgroup.procs", found->controllers,
                 user ? (int)(user - found->path) : found->above_length, found->path);
    else
        snprintf(procs, sizeof procs, CGROUP_MOUNT "%.*s/system/cgroup.procs", found->above_length,
                 found->path);
    int fd = open(procs, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool moved = write(fd, "0", 1) == 1;
    close(fd);
    return moved;
}

bool cgroup_leave(uint32_t job_id)
{
    struct sysfile file;
    sysfile_read(&file, "/proc/self/cgroup");
    bool left = true;
    for (char *rest = file.text; rest;) {
        struct membership found;
        if (find_job(&found, strsep(&rest, "\n"), job_id))
            left &= move_out(&found);
    }
    return left;
}

static void visit(void *visitor, const char *folder)
{
    const struct number_visitor *to = visitor;
    if (sysfile_each_number(folder, "cgroup.procs", to->each, to->context))
        sysfile_each_folder(folder, visit, visitor);
}

void cgroup_each_member(const char *folder, void (*each)(void *context, int64_t pid), void *context)
{
    visit(&(struct number_visitor){each, context}, folder);
}

const struct cgroup_reader *cgroup_reader_for(const struct cgroup_place *place)
{
    return place->version == SOURCE_CGROUP_V2 ? &cgroup_v2_reader : &cgroup_v1_reader;
}
