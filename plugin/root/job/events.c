/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/job/events.h"

#include "shared/core/capture/fingerprint.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/slurm/tres.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/units.h"

bool event_starts_another_run(const struct job *job, const struct event *event)
{
    const struct job_facts *facts = &job->facts;
    bool is_batch = event->kind.value == EVENT_STEP_BEGIN && text_is(event->step, "batch");
    bool is_second_script =
        is_batch && facts->batch_stepd && facts->batch_stepd != event->stepd_pid.value;
    /* After a quick requeue, slurmd can put off a run's first prolog until one of its steps. */
    bool is_second_prolog =
        event->kind.value == EVENT_PROLOG && facts->has_had_prolog && job->meter.state.steps_run;
    bool follows_the_end = facts->ended_at.known && event->kind.value != EVENT_JOB_END;
    return facts->uid != event->uid.value || is_second_script || is_second_prolog ||
           follows_the_end;
}

/* Unknown unless the list is that of the whole job, as the epilog's always is. */
static maybe_int comes_first(const struct event *event, const char *node)
{
    if (event->node_index.known)
        return known_int(event->node_index.value == 0);
    struct arena arena = {0};
    struct hostlist hosts;
    maybe_int first = UNKNOWN_INT;
    if (event->node_list && hostlist_expand(&hosts, &arena, event->node_list) && hosts.count &&
        (event->kind.value == EVENT_JOB_END || (int64_t)hosts.count == event->node_count.value))
        first = known_int(text_is(hosts.names[0], node));
    arena_free(&arena);
    return first;
}

static void note_role(struct job_facts *facts, const char *node, const struct event *event)
{
    if (text_is(event->step, "batch") && event->stepd_pid.known)
        facts->batch_stepd = (pid_t)event->stepd_pid.value;
    if (facts->batch_stepd) {
        facts->is_head = true;
        return;
    }
    maybe_int first = facts->head_elsewhere ? UNKNOWN_INT : comes_first(event, node);
    if (first.value || (first.known && event->kind.value == EVENT_JOB_END))
        facts->is_head = first.value;
}

static void note_allocation(struct job_facts *facts, const struct event *event)
{
    KEEP_TEXT(facts->cluster, event->cluster);
    KEEP_TEXT(facts->sluid, event->sluid);
    KEEP_TEXT(facts->cores, event->job_cores);
    int64_t step_cores = int_or(ranges_count(event->step_cores), 0);
    if (step_cores && event->step_cpus.known && !text_is(event->step, "extern"))
        facts->threads_per_core = max(facts->threads_per_core, event->step_cpus.value / step_cores);
    facts->mem_mib = maybe_max(facts->mem_mib, event->job_mem_mib);
    facts->typed_mem_bytes = maybe_max(facts->typed_mem_bytes, event->typed_mem_bytes);
    facts->typed_time_s = maybe_max(facts->typed_time_s, event->typed_time_s);
    if (event->array_task_id.known) {
        facts->array_job_id = event->array_job_id;
        facts->array_task_id = event->array_task_id;
    }
    gpu_facts_note(facts, event);
}

static void note_log(struct job_log *log, const struct node *node, const struct event *event)
{
    KEEP_TEXT(log->path, event->log_path);
    log->device = (dev_t)event->log_device.value;
    log->inode = (ino_t)event->log_inode.value;
    log->size_at_start = int_or(event->log_size, 0);
    log->is_not_stdout = event->log_is_not_stdout.value;
    log->user_chose = event->report_is_typed.value;
    if (!report_mode_parse(&log->report, event->report))
        log->report = node->settings.report;
}

static void follow_step(struct job *job, const struct node *node, const struct event *event)
{
    enum event_kind kind = (enum event_kind)event->kind.value;
    job->meter.programs.listener.spool = (maybe_int){node->spool, node->spool >= 0};
    job->meter.skips_programs = !node->settings.programs;
    meter_choose_profile(&job->meter, job->facts.id,
                         settings_allow_profile(&node->settings) && !event->profile_is_off.value);
    if (kind == EVENT_STEP_BEGIN)
        meter_step_began(&job->meter, event);
    else if (kind == EVENT_TASK_START)
        meter_task_started(&job->meter, event);
    else if (kind == EVENT_TASK_EXIT)
        meter_task_exited(&job->meter, event);
    else if (kind == EVENT_STEP_END)
        meter_step_ended(&job->meter, event);
    if (kind == EVENT_STEP_END && text_is(event->step, "batch"))
        job->facts.batch_ended_at = known_int(now_epoch());
}

/* These come from the user's own process, and a capture holds nothing that readers refuse. */
static maybe_int up_to(maybe_int number, int64_t limit)
{
    return number.value >= 0 && number.value <= limit ? number : UNKNOWN_INT;
}

static struct script_facts checked(const struct script_facts *script)
{
    return (struct script_facts){
#define SCRIPT_FACT(member, key, unit, largest) .member = up_to(script->member, largest),
#include "shared/core/capture/script_facts.def"
#undef SCRIPT_FACT
    };
}

void event_apply(struct job *job, const struct node *node, const struct event *event)
{
    if (event->kind.value == EVENT_BATCH_LOG) {
        note_log(&job->facts.log, node, event);
        job->facts.script = checked(&event->script);
        return;
    }
    job->facts.has_had_prolog |= event->kind.value == EVENT_PROLOG;
    job->facts.has_had_extern |= text_is(event->step, "extern");
    note_role(&job->facts, node->name, event);
    note_allocation(&job->facts, event);
    job_replace_text(&job->groups, event->groups);
    if (event->kind.value == EVENT_JOB_END)
        job_replace_text(&job->last_node_list, event->node_list);
    else if (event->step)
        follow_step(job, node, event);
}

/* Slurm writes each index once, as in "0,2,3". Anything else is no list of Slurm's, and gives none.
 * So no more than GPU_MAX_DEVICES numbers are read, however long the text. */
static uint64_t parse_indices(const char *list)
{
    uint64_t indices = 0;
    for (;; list++) {
        int64_t index = int_or(units_take_count(&list), GPU_MAX_DEVICES);
        if (index >= GPU_MAX_DEVICES || (indices >> index & 1))
            return 0;
        indices |= UINT64_C(1) << index;
        if (*list != ',')
            return *list ? 0 : indices;
    }
}

/* The prolog's word is slurmd's own. A step's comes by way of the job's environment, where Slurm
 * overwrites it only if the site has that kind of GRES. The sampler checks that it has. */
void gpu_facts_note(struct job_facts *facts, const struct event *event)
{
    facts->gpus.shared |= event->gpus_shared.value != 0;
    if (!event->gpus || facts->gpus_from_prolog)
        return;
    facts->gpus.indices |= parse_indices(event->gpus);
    facts->gpus_from_prolog = event->kind.value == EVENT_PROLOG;
    KEEP_TEXT(facts->gpus.uuids, event->gpu_uuids);
}
