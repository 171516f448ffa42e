/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/job/job.h"

#include <stdio.h>
#include <stdlib.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/units.h"

static struct short_text boot_id(void)
{
    struct sysfile file;
    struct short_text id;
    sysfile_read(&file, "/proc/sys/kernel/random/boot_id");
    snprintf(id.text, sizeof id.text, "%.36s", file.text);
    return id;
}

void job_begin(struct job *job, uint32_t job_id, uid_t uid, gid_t gid)
{
    job->facts.id = job_id;
    job->facts.uid = uid;
    job->facts.gid = gid;
    job->facts.first_seen = now_epoch();
    job->meter.state.origin_ms = now_ms();
    KEEP_TEXT(job->facts.boot_id, boot_id().text);
}

bool job_predates_boot(const struct job *job)
{
    return strcmp(boot_id().text, job->facts.boot_id) != 0;
}

bool job_may_be_over(const struct job *job)
{
    const struct job_facts *facts = &job->facts;
    return facts->batch_ended_at.known ||
           (!job->meter.step_count && (facts->has_had_extern || !facts->has_had_prolog));
}

void job_free(struct job *job)
{
    meter_free(&job->meter);
    free(job->start_reply);
    free(job->groups);
    free(job->last_node_list);
    memset(job, 0, sizeof *job);
}

void job_keep_text(char *array, size_t size, const char *text)
{
    if (text && strlen(text) < size)
        memcpy(array, text, strlen(text) + 1);
}

void job_replace_text(char **member, const char *text)
{
    char *copy = text ? strdup(text) : NULL;
    if (copy) {
        free(*member);
        *member = copy;
    }
}
