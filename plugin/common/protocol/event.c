/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/common/protocol/event.h"

#include "shared/core/encoding/keyed.h"

#define ROW(member) MEMBER(struct event, member)

static const struct member event_members[] = {
    ROW(kind),
    ROW(deadline),
    ROW(job_id),
    ROW(uid),
    ROW(gid),
    ROW(cluster),
    ROW(node_count),
    ROW(gpus),
    ROW(gpus_shared),
    ROW(step),
    ROW(stepd_pid),
    ROW(tasks),
    ROW(task_pid),
    ROW(wait_status),
    ROW(array_job_id),
    ROW(array_task_id),
    ROW(job_cores),
    ROW(step_cores),
    ROW(step_cpus),
    ROW(job_mem_mib),
    ROW(max_rss_kib),
    ROW(report),
    ROW(log_path),
    ROW(log_device),
    ROW(log_inode),
    ROW(groups),
    ROW(node_index),
    ROW(node_list),
    ROW(gpu_uuids),
    ROW(command),
    ROW(reaped_cpu_us),
    ROW(slurm_uid),
    ROW(had_recorder),
    ROW(sluid),
    ROW(log_size),
    ROW(typed_mem_bytes),
    ROW(typed_time_s),
    ROW(report_is_typed),
    ROW(log_is_not_stdout),
    ROW(command_id),
    ROW(profile_is_off),
#define SCRIPT_FACT(member, key, unit, largest) ROW(script.member),
#include "shared/core/capture/script_facts.def"
#undef SCRIPT_FACT
};

void event_encode(struct encoder *message, const struct event *event)
{
    for (size_t i = 0; i < COUNT_OF(event_members); i++) {
        size_t before = message->out.length;
        keyed_write(message, NULL, (struct members){&event_members[i], 1}, event);
        if (message->out.length > EVENT_MAX_BYTES)
            message->out.length = before;
    }
}

bool event_decode(struct event *event, const char *message, size_t length)
{
    *event = (struct event){0};
    if (length == 0 || message[length - 1] != '\0')
        return false;
    keyed_read(&(struct keyed_section){NULL, message, message + length}, MEMBERS(event_members),
               event);
    return event->kind.known && event->job_id.known && event->uid.known && event->gid.known;
}
