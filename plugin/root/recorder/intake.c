/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/intake.h"

#include <sys/stat.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/root/job/events.h"
#include "plugin/root/job/log.h"
#include "plugin/root/recorder/recovery.h"
#include "plugin/root/recorder/routine.h"
#include "plugin/root/spool/outbox.h"
#include "plugin/root/spool/state.h"

/* A recorder that lives may be this late too, on a busy node. */
#define MISSED_SAMPLES 3

static bool has_file(const struct recorder *recorder, const struct event *event, const char *suffix)
{
    return job_file_exists(recorder->node.spool, (uint32_t)event->job_id.value, suffix);
}

static void begin_run(struct recorder *recorder, const struct event *event)
{
    job_begin(&recorder->job, (uint32_t)event->job_id.value, (uid_t)event->uid.value,
              (gid_t)event->gid.value);
}

/* With no state to go by. Nothing can have run before a prolog. */
static enum gap gap_before(const struct recorder *recorder, const struct event *event)
{
    bool is_last = event->kind.value == EVENT_JOB_END;
    if (recorder->lock < 0)
        return GAP_NO_SPOOL;
    if (event->kind.value == EVENT_PROLOG)
        return GAP_NONE;
    if (is_last && has_file(recorder, event, SUFFIX_LATE))
        return GAP_RECORDER_LATE;
    if (event->had_recorder.value || has_file(recorder, event, SUFFIX_STATE))
        return GAP_STATE_LOST;
    return GAP_NONE;
}

/* A step whose slurmstepd died leaves figures that hold as far as they go. One that ended while the
 * hooks had no recorder has left something out. */
static void carry_on(struct recorder *recorder, const struct event *event)
{
    struct meter *meter = &recorder->job.meter;
    size_t unfinished = meter_drop_orphans(meter, false);
    if (unfinished && has_file(recorder, event, SUFFIX_LATE))
        meter_note_gap(meter, GAP_EVENT_LOST);
    meter_resume(meter, MISSED_SAMPLES * recorder->node.settings.interval_s * MS_PER_SEC);
    if (meter->step_count)
        log_error(TOPIC_RECORDER, "its recorder had died, and a new one has taken over");
}

static void begin_another_run(struct recorder *recorder, const struct event *event)
{
    child_discard(&recorder->query);
    child_discard(&recorder->backlog);
    gpus_stop(&recorder->gpus, 0);
    int spool = recorder->node.spool;
    uint32_t job_id = recorder->job.facts.id;
    if (!recovery_close_run(&recorder->job, &recorder->node))
        outbox_count_lost(&recorder->node);
    job_file_remove(spool, job_id, SUFFIX_STATE);
    job_file_remove(spool, job_id, SUFFIX_OVER);
    job_free(&recorder->job);
    begin_run(recorder, event);
    recorder->phase = RECORDER_NEW;
}

void intake_begin(struct recorder *recorder, const struct event *first)
{
    struct job *job = &recorder->job;
    if (!state_load(job, recorder->node.spool, (uint32_t)first->job_id.value)) {
        begin_run(recorder, first);
        meter_note_gap(&job->meter, gap_before(recorder, first));
    } else if (!job_predates_boot(job)) {
        carry_on(recorder, first);
    } else if (first->kind.value == EVENT_JOB_END) {
        meter_drop_orphans(&job->meter, true);
        job->meter.state.stops_early = !job->facts.batch_ended_at.known;
    } else {
        job_file_remove(recorder->node.spool, job->facts.id, SUFFIX_LATE);
        begin_another_run(recorder, first);
    }
}

/* Tells the hooks that waiting is worth while again. */
static void catch_up(struct recorder *recorder)
{
    int spool = recorder->node.spool;
    uint32_t job_id = recorder->job.facts.id;
    struct stat status;
    if (fstatat(spool, job_file(job_id, SUFFIX_LATE).name, &status, 0) < 0)
        return;
    if (status.st_size > 0)
        meter_note_gap(&recorder->job.meter, GAP_EVENT_LOST);
    job_file_remove(spool, job_id, SUFFIX_LATE);
}

void intake_event(struct recorder *recorder, const struct event *event)
{
    /* This one comes from the user, so nothing in it counts but where the log is. */
    if (event->kind.value == EVENT_BATCH_LOG) {
        event_apply(&recorder->job, &recorder->node, event);
        return;
    }
    if (event_starts_another_run(&recorder->job, event))
        begin_another_run(recorder, event);
    bool is_last = event->kind.value == EVENT_JOB_END;
    if (is_last || !deadline_is_awaited(event) || recorder->phase == RECORDER_NEW)
        catch_up(recorder);
    event_apply(&recorder->job, &recorder->node, event);
    if (is_last)
        recorder->phase = RECORDER_CLOSING;
    else
        routine_react(recorder, event);
}
