/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/routine.h"

#include <errno.h>
#include <stdlib.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/root/job/compose.h"
#include "plugin/root/job/controller.h"
#include "plugin/root/job/log.h"
#include "plugin/root/recorder/backlog.h"
#include "plugin/root/recorder/delivery.h"
#include "plugin/root/recorder/store_pace.h"
#include "plugin/root/spool/state.h"

/* A job that is over by then is written once, not twice. */
#define ANNOUNCE_AFTER_MS 250
/* Only a step can tell which CPUs the job has, so the start waits a little for the first. */
#define AWAIT_STEP_MS 2000
/* A script that is over by then costs one query, whose answer serves for its start too. */
#define ASK_AFTER_SCRIPT_MS 100
#define ASK_WITHOUT_STEP_MS 1000
#define FIRST_CHECKPOINT_MS 10000
#define CHECKPOINT_BACKOFF 3
#define SAVE_EVERY_MS 30000

void routine_save(struct recorder *recorder)
{
    if (recorder->node.spool >= 0 && !state_save(&recorder->job, recorder->node.spool))
        log_error(TOPIC_SPOOL, "cannot write in the spool %s (%s); the job is still measured",
                  recorder->node.settings.spool, strerror(errno));
    recorder->save_at = now_ms() + SAVE_EVERY_MS;
}

static int64_t next_checkpoint(struct recorder *recorder)
{
    int64_t longest = recorder->node.settings.checkpoint_s * MS_PER_SEC;
    if (!longest)
        return NEVER;
    int64_t gap = recorder->checkpoint_gap_ms =
        min(longest, max(FIRST_CHECKPOINT_MS, recorder->checkpoint_gap_ms * CHECKPOINT_BACKOFF));
    /* The clock's last digits spread out the nodes and tasks that started together. */
    return now_ms() + gap - gap * (clock_us(CLOCK_MONOTONIC) % 200) / 1000;
}

static void begin_watching(struct recorder *recorder)
{
    recorder->phase = RECORDER_WATCHING;
    recorder->ask_at = NEVER;
    recorder->checkpoint_gap_ms = 0;
    recorder->publish_at = next_checkpoint(recorder);
    recorder->news = (struct news){0};
    looks_open(&recorder->looks, &recorder->job, &recorder->node);
    energy_track_begin(&recorder->job.energy, recorder->node.settings.sysfs, &recorder->job.meter);
    backlog_start(&recorder->backlog, &recorder->node);
}

/* A recorder that takes over from another may have the controller's answer already. */
static void become_head(struct recorder *recorder)
{
    bool is_answered = recorder->job.start_reply != NULL;
    recorder->phase = is_answered ? RECORDER_LEADING : RECORDER_ANNOUNCING;
    if (!is_answered)
        recorder->ask_at = now_ms() + ASK_WITHOUT_STEP_MS;
    recorder->publish_at = now_ms() + AWAIT_STEP_MS;
    recorder->checkpoint_gap_ms = 0;
}

/* Plans the first query and the start's publication. A script is timed from its own start to its
 * own exit, without slurmstepd's work around it. A job with GPUs is asked about at once, since its
 * record no longer says which it had once it has ended. */
static void plan_start(struct recorder *recorder, const struct event *event)
{
    enum event_kind kind = (enum event_kind)event->kind.value;
    int64_t now = now_ms();
    bool is_unasked = recorder->ask_at != NEVER;
    bool may_be_brief = text_is(event->step, "batch") && !recorder->job.facts.gpus.indices;
    if (may_be_brief && kind == EVENT_TASK_EXIT && is_unasked)
        recorder->ask_at = recorder->publish_at = now + AWAIT_STEP_MS;
    if (kind != (may_be_brief ? EVENT_TASK_START : EVENT_STEP_BEGIN))
        return;
    if (is_unasked && !text_is(event->step, "extern"))
        recorder->ask_at = min(recorder->ask_at, now + (may_be_brief ? ASK_AFTER_SCRIPT_MS : 0));
    recorder->publish_at = min(recorder->publish_at, now + ANNOUNCE_AFTER_MS);
}

void routine_react(struct recorder *recorder, const struct event *event)
{
    struct job *job = &recorder->job;
    const struct settings *settings = &recorder->node.settings;
    int64_t now = recorder->heard_at = now_ms();
    if (recorder->phase == RECORDER_NEW)
        begin_watching(recorder);
    if (recorder->phase == RECORDER_WATCHING && job->facts.is_head)
        become_head(recorder);
    if (recorder->phase == RECORDER_ANNOUNCING)
        plan_start(recorder, event);
    /* Only the controller can start the epilog. If it does not, the usage is published anyway. */
    if (event->kind.value == EVENT_STEP_END && text_is(event->step, "batch"))
        recorder->publish_at = now + settings->deadline_s * MS_PER_SEC;
    if (event->kind.value == EVENT_TASK_EXIT && text_is(event->step, "batch"))
        looks_hang_up(&recorder->looks);
    gpus_follow(&recorder->gpus, job, &recorder->node, event);
    if (recorder->sample_at < now)
        recorder->sample_at = now + settings->interval_s * MS_PER_SEC;
}

void routine_measure(struct recorder *recorder, bool thorough)
{
    struct job *job = &recorder->job;
    meter_sample(&job->meter, thorough);
    energy_track_note(&job->energy, &job->meter);
    gpus_collect(&recorder->gpus, job);
}

static bool awaits_only_the_epilog(const struct job *job)
{
    for (size_t i = 0; i < job->meter.step_count; i++)
        if (!step_is_extern(&job->meter.steps[i]))
            return false;
    return job->facts.batch_ended_at.known;
}

static void log_store_failure(const struct delivery *publisher)
{
    log_error(TOPIC_STORE, "cannot write to the store (%s); the capture will wait in the spool",
              delivery_failure(publisher, publisher->answer.store).text);
}

static void publish(struct recorder *recorder, enum snapshot_kind kind, enum ending ending)
{
    const struct job *job = &recorder->job;
    if (!delivery_await_store(&recorder->publisher, 0)) {
        log_store_failure(&recorder->publisher);
        return;
    }
    struct moment moment = {.kind = kind, .now = now_epoch(), .ending = ending};
    if (recorder->publish_at != NEVER)
        moment.next_due_at = known_int(moment.now + ms_until(recorder->publish_at) / 1000 + 1);
    char *text = compose(job, &recorder->node, &moment);
    struct delivery_request request = {.node = &recorder->node,
                                       .uid = job->facts.uid,
                                       .gid = job->facts.gid,
                                       .capture = text,
                                       .job = job,
                                       .notes_owner = kind == SNAPSHOT_START && job->facts.is_head};
    delivery_start(&recorder->publisher, &request);
    delivery_open_store(&recorder->publisher);
    free(text);
}

/* A slow store that is busy with the user's other jobs hears of this one at its first checkpoint,
 * if there is to be one. */
static void publish_start(struct recorder *recorder)
{
    if (recorder->publish_at != NEVER &&
        store_is_known_slow(recorder->node.spool, recorder->job.facts.uid))
        return;
    if (recorder->query.pid)
        log_error(TOPIC_CONTROLLER,
                  "the controller is slow to answer; the start is published without its record");
    publish(recorder, SNAPSHOT_START, ENDING_NONE);
}

static void publish_checkpoint(struct recorder *recorder, enum ending ending)
{
    struct job *job = &recorder->job;
    meter_drop_orphans(&job->meter, false);
    routine_measure(recorder, true);
    energy_track_read(&job->energy, &job->meter);
    routine_save(recorder);
    if (job->facts.is_head && !job->start_reply && !recorder->query.pid)
        recorder->ask_at = now_ms();
    publish(recorder, SNAPSHOT_CHECKPOINT, ending);
    news_note_published(&recorder->news);
}

static void publish_progress(struct recorder *recorder)
{
    const struct job *job = &recorder->job;
    bool is_start = recorder->phase == RECORDER_ANNOUNCING && job->facts.is_head;
    recorder->phase = job->facts.is_head ? RECORDER_LEADING : RECORDER_WATCHING;
    if (awaits_only_the_epilog(job)) {
        log_error(TOPIC_CONTROLLER, "the controller has not ended the job; its usage is published "
                                    "with an unknown ending");
        recorder->publish_at = NEVER;
        publish_checkpoint(recorder, ENDING_UNANSWERED);
        return;
    }
    recorder->publish_at = next_checkpoint(recorder);
    if (is_start)
        publish_start(recorder);
    else
        publish_checkpoint(recorder, ENDING_NONE);
}

/* The start is worth waiting for its record, but not for long. */
static int64_t publish_due_at(const struct recorder *recorder)
{
    bool awaits_record = recorder->phase == RECORDER_ANNOUNCING && recorder->query.pid;
    int64_t patience_ms = recorder->node.settings.deadline_s * MS_PER_SEC / 2;
    return recorder->publish_at + (awaits_record ? patience_ms : 0);
}

static void collect_children(struct recorder *recorder)
{
    if (recorder->query.pid && child_wait(&recorder->query, 0)) {
        controller_note_start(&recorder->job, &recorder->node, controller_answer(&recorder->query));
        routine_save(recorder);
    }
    struct delivery *publisher = &recorder->publisher;
    if (publisher->program.pid && delivery_await_end(publisher, 0) &&
        !delivery_has_published(publisher))
        log_store_failure(publisher);
    backlog_wait(&recorder->backlog, 0);
}

static void publish_news(struct recorder *recorder)
{
    if (news_is_due(&recorder->news, &recorder->job, &recorder->node.settings) &&
        recorder->phase != RECORDER_ANNOUNCING && recorder->publish_at != NEVER &&
        !recorder->publisher.program.pid)
        publish_checkpoint(recorder, ENDING_NONE);
}

static void answer_looks(struct recorder *recorder)
{
    int64_t began_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    routine_measure(recorder, true);
    energy_track_read(&recorder->job.energy, &recorder->job.meter);
    looks_answer(&recorder->looks, &recorder->job, &recorder->node, began_us);
}

int64_t routine_tick(struct recorder *recorder)
{
    collect_children(recorder);
    int64_t now = now_ms();
    bool is_measuring = recorder->job.meter.step_count || gpus_are_watched(&recorder->gpus);
    if (is_measuring && now >= recorder->sample_at) {
        recorder->sample_at = now + recorder->node.settings.interval_s * MS_PER_SEC;
        routine_measure(recorder, false);
        if (now >= recorder->save_at)
            routine_save(recorder);
        looks_mark(&recorder->looks, &recorder->job, &recorder->node);
        publish_news(recorder);
    }
    if (now >= looks_due_at(&recorder->looks))
        answer_looks(recorder);
    /* One that has just come still gets its answer, which tells why it was sent away. */
    if (recorder->news.current.lacks_room && looks_due_at(&recorder->looks) == NEVER)
        looks_hang_up(&recorder->looks);
    if (now >= energy_track_due_at(&recorder->job.energy))
        energy_track_read(&recorder->job.energy, &recorder->job.meter);
    if (recorder->ask_at != NEVER && now >= min(recorder->ask_at, recorder->publish_at)) {
        recorder->ask_at = NEVER;
        controller_ask(&recorder->query, &recorder->node, &recorder->job.facts);
    }
    if (now >= publish_due_at(recorder))
        publish_progress(recorder);
    int64_t next = min(publish_due_at(recorder), recorder->ask_at);
    next = min(next, meter_tend_profile(&recorder->job.meter));
    next = min(next, energy_track_due_at(&recorder->job.energy));
    next = min(next, looks_due_at(&recorder->looks));
    return is_measuring ? min(next, recorder->sample_at) : next;
}
