/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the recorder reads on a node: events, cgroup paths, counters, maps and Slurm's
 * configuration. */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/root/gpu/gres_conf.h"
#include "plugin/root/job/events.h"
#include "plugin/root/sources/code_map.h"
#include "plugin/root/sources/sysfile.h"
#include "plugin/root/spool/state.h"
#include "shared/core/capture/classes.h"
#include "shared/core/util/files.h"

/* Input that includes other files would read this machine's. */
static void read_as_gres_conf(const char *text)
{
    char path[32];
    struct gres_conf conf = {0};
    int fd = memfd_create("gres.conf", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (!strcasestr(text, "include") && file_write(fd, text, strlen(text)))
        gres_conf_read(&conf, path, "n1");
    close(fd);
}

/* Without a process to go with it, a step is never looked for among this machine's. */
static void read_as_event(const uint8_t *data, size_t size)
{
    static struct job job;
    struct event event;
    if (!event_decode(&event, (const char *)data, size))
        return;
    event.stepd_pid = UNKNOWN_INT;
    event_apply(&job, &(struct node){.name = "n1"}, &event);
    job_free(&job);
}

static void take_range(void *context, const struct code_range *range)
{
    *(size_t *)context += class_of_file(range->path) + file_serves_callers(range->path);
}

static void take_end(void *context, pid_t pid, struct rank_numbers ranks)
{
    *(size_t *)context += (size_t)pid + ranks.of_mpi.known;
}

static void read_as_maps(const uint8_t *data, size_t size)
{
    size_t sum = 0;
    struct code_map_reader reader = {.answer = memfd_create("maps", 0)};
    file_write(reader.answer, (const char *)data, size);
    code_map_collect(&reader, &(struct code_map_visitor){take_range, take_end, &sum});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sysfile file;
    struct cgroup_place place = {0};
    snprintf(file.text, sizeof file.text, "%.*s", (int)size, size ? (const char *)data : "");
    read_as_event(data, size);
    read_as_maps(data, size);
    read_as_gres_conf(file.text);
    sysfile_value(&file, "anon");
    cgroup_locate(&place, file.text, 7);
    return 0;
}
