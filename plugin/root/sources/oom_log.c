/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/oom_log.h"

#include <stdio.h>

#include "shared/core/util/units.h"

struct search {
    struct short_text part;
    char name[PROCESS_NAME_SIZE];
    bool found;
};

/* The log gives a path from the hierarchy's true root, and `folder` one from where it is mounted.
 * They share the job's folder and the step's, which this returns. */
static struct short_text job_and_step(const char *folder)
{
    const char *step = strstr(folder, "/step_");
    const char *job = step ? memrchr(folder, '/', (size_t)(step - folder)) : NULL;
    struct short_text part = {""};
    if (job)
        snprintf(part.text, sizeof part.text, "%.*s", (int)(strchrnul(step + 1, '/') - job), job);
    return part;
}

/* "oom-kill:constraint=...,task_memcg=/slurm/job_7/step_0,task=python3,pid=12,uid=3" */
static bool names_victim(const char *message, const char *part, char name[PROCESS_NAME_SIZE])
{
    if (!after_prefix(message, "oom-kill:"))
        return false;
    const char *cgroup = strstr(message, ",task_memcg=");
    const char *task = cgroup ? strstr(cgroup, ",task=") : NULL;
    const char *match = task ? strstr(cgroup, part) : NULL;
    if (!match || match > task || !strchr("/,", match[strlen(part)]))
        return false;
    task += strlen(",task=");
    const char *end = strstr(task, ",pid=");
    if (end)
        snprintf(name, PROCESS_NAME_SIZE, "%.*s", (int)(end - task), task);
    return end != NULL;
}

static void search_message(void *context, const char *message)
{
    struct search *search = context;
    search->found = search->found || names_victim(message, search->part.text, search->name);
}

bool oom_log_find_victim(const struct kernel_log *log, const char *folder,
                         char name[PROCESS_NAME_SIZE])
{
    struct search search = {.part = job_and_step(folder)};
    if (*search.part.text)
        kernel_log_each(log, search_message, &search);
    if (search.found)
        memcpy(name, search.name, sizeof search.name);
    return search.found;
}
