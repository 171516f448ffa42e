/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/cgroup.h"

#include <stdio.h>

#include "plugin/root/sources/membership.h"
#include "plugin/root/sources/sysfile.h"

static bool has_controller(const struct membership *found, const char *name)
{
    const char *at = strstr(found->controllers, name);
    return at && strchr(",", at[strlen(name)]);
}

static void fill(char folder[CGROUP_PATH_MAX], const struct cgroup_mount *mount, const char *path,
                 int length, const char *suffix)
{
    if (*folder)
        return;
    int needed = snprintf(folder, CGROUP_PATH_MAX, "%s%.*s%s", mount->path, length, path, suffix);
    if (needed >= CGROUP_PATH_MAX)
        *folder = '\0';
}

/* slurmstepd itself is in the step's other subfolder. */
static void locate_v2(struct cgroup_place *place, const struct membership *found)
{
    struct cgroup_mount mount = cgroup_mount_of("");
    place->version = SOURCE_CGROUP_V2;
    fill(place->cpu, &mount, found->path, found->step_length, "/user");
    fill(place->memory, &mount, found->path, found->step_length, "/user");
    fill(place->members, &mount, found->path, found->step_length, "/user");
    fill(place->job_memory, &mount, found->path, found->job_length, "");
}

static void locate_v1(struct cgroup_place *place, const struct membership *found)
{
    place->version = SOURCE_CGROUP_V1;
    if (has_controller(found, "cpuacct")) {
        struct cgroup_mount mount = cgroup_mount_of("cpuacct");
        fill(place->cpu, &mount, found->path, found->step_length, "");
    } else if (has_controller(found, "freezer")) {
        struct cgroup_mount mount = cgroup_mount_of("freezer");
        fill(place->members, &mount, found->path, found->step_length, "");
    } else if (has_controller(found, "memory")) {
        struct cgroup_mount mount = cgroup_mount_of("memory");
        fill(place->memory, &mount, found->path, found->step_length, "");
        fill(place->job_memory, &mount, found->path, found->job_length, "");
    }
}

void cgroup_locate(struct cgroup_place *place, char *membership, uint32_t job_id)
{
    while (membership) {
        struct membership found;
        char *line = strsep(&membership, "\n");
        if (!membership_parse(&found, line, job_id) || !found.step_length)
            continue;
        if (*found.controllers)
            locate_v1(place, &found);
        else
            locate_v2(place, &found);
    }
    if (!*place->members)
        memcpy(place->members, place->memory, sizeof place->members);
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

bool cgroup_is_frozen(const struct cgroup_place *place)
{
    struct sysfile file;
    if (!*place->members)
        return false;
    if (place->version == SOURCE_CGROUP_V2)
        return sysfile_number(place->members, "cgroup.freeze").value == 1;
    /* A process that waits for a disk keeps it at FREEZING. */
    return sysfile_read(&file, "%s/freezer.state", place->members) && *file.text == 'F';
}

const struct cgroup_reader *cgroup_reader_for(const struct cgroup_place *place)
{
    return place->version == SOURCE_CGROUP_V2 ? &cgroup_v2_reader : &cgroup_v1_reader;
}

void cgroup_read_counters(const struct cgroup_place *place, maybe_int figures[FIGURE_COUNT])
{
    const struct cgroup_counter *counters = cgroup_reader_for(place)->counters;
    struct sysfile file;
    for (size_t i = 0; i < cgroup_reader_for(place)->counter_count; i++) {
        const struct cgroup_counter *counter = &counters[i];
        const char *folder = after_prefix(counter->file, "cpu") ? place->cpu : place->memory;
        if (!*folder)
            continue;
        if (i == 0 || !text_is(counter->file, counters[i - 1].file))
            sysfile_sample(&file, folder, counter->file);
        maybe_int value = sysfile_value(&file, counter->key);
        if (value.known && counter->convert)
            value.value = counter->convert(value.value);
        if (value.known)
            figures[counter->figure] = value;
    }
}
