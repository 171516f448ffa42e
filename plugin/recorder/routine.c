/* What a recorder does between events: samples, saves and checkpoints. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/job/compose.h"
#include "plugin/job/controller.h"
#include "plugin/os/clock.h"
#include "plugin/protocol/log.h"
#include "plugin/recorder/backlog.h"
#include "plugin/recorder/recorder.h"
#include "plugin/sinks/publish.h"
#include "plugin/spool/locks.h"
#include "plugin/spool/state.h"

/* A job that is over by then is written once, not twice. */
#define ANNOUNCE_AFTER_MS 250
/* Only a step can tell which CPUs the job has, so the start waits a little for the first. */
#define AWAIT_STEP_MS 2000
#define FIRST_CHECKPOINT_MS 10000
#define CHECKPOINT_BACKOFF 3
#define SAVE_EVERY_MS 30000

static void save(struct recorder *recorder)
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

void recorder_react(struct recorder *recorder, const struct event *event)
{
    struct job *job = &recorder->job;
    int64_t now = recorder->heard_at = now_ms();
    if (!recorder->publish_at) {
        recorder->publish_at = next_checkpoint(recorder);
        backlog_start(&recorder->backlog, &recorder->node);
    }
    if (job->facts.is_head && !recorder->asked) {
        recorder->asked = true;
        recorder->announced = job->start_reply != NULL;
        if (!job->start_reply)
            controller_ask(&recorder->query, &recorder->node, job->facts.id);
        recorder->publish_at = now + AWAIT_STEP_MS;
        recorder->checkpoint_gap_ms = 0;
    }
    if (job->facts.is_head && !recorder->announced && event->kind.value == EVENT_STEP_BEGIN)
        recorder->publish_at = min(recorder->publish_at, now + ANNOUNCE_AFTER_MS);
    /* Only the controller can start the epilog. If it does not, the usage is published anyway. */
    if (event->kind.value == EVENT_STEP_END && text_is(event->step, "batch"))
        recorder->publish_at = now + recorder->node.settings.deadline_s * MS_PER_SEC;
    gpus_follow(&recorder->gpus, job, &recorder->node, event);
    if (recorder->sample_at < now)
        recorder->sample_at = now + recorder->node.settings.interval_s * MS_PER_SEC;
    save(recorder);
}

void recorder_measure(struct recorder *recorder, bool thorough)
{
    struct job *job = &recorder->job;
    meter_sample(&job->meter, thorough);
    gpus_collect(&recorder->gpus, job, &recorder->node);
}

static bool is_over(const struct recorder *recorder)
{
    const struct job *job = &recorder->job;
    for (size_t i = 0; i < job->meter.step_count; i++)
        if (!step_is_extern(&job->meter.steps[i]))
            return false;
    return job->facts.batch_ended_at.known;
}

static void publish_progress(struct recorder *recorder)
{
    struct job *job = &recorder->job;
    bool announcing = job->facts.is_head && !recorder->announced && !is_over(recorder);
    struct moment moment = {.kind = announcing ? SNAPSHOT_START : SNAPSHOT_CHECKPOINT,
                            .now = now_epoch()};
    recorder->announced = job->facts.is_head;
    recorder->publish_at = is_over(recorder) ? NEVER : next_checkpoint(recorder);
    if (recorder->publish_at != NEVER)
        moment.next_due_at = known_int(moment.now + (recorder->publish_at - now_ms()) / 1000 + 1);
    if (is_over(recorder)) {
        moment.ending = ENDING_UNANSWERED;
        log_error(TOPIC_CONTROLLER, "the controller has not ended the job; its usage is published "
                                    "with an unknown ending");
    }
    if (announcing && recorder->query.pid)
        log_error(TOPIC_CONTROLLER,
                  "the controller is slow to answer; the start is published without its record");
    if (!announcing) {
        meter_drop_orphans(&job->meter, false);
        recorder_measure(recorder, true);
        save(recorder);
    }
    if (job->facts.is_head && !job->start_reply && !recorder->query.pid && !announcing)
        controller_ask(&recorder->query, &recorder->node, job->facts.id);
    if (recorder->publisher.pid) {
        publish_log_failure(&recorder->publisher, "the capture will wait in the spool");
        return;
    }
    char *text = compose(job, &recorder->node, &moment);
    publish_start(&recorder->publisher, &recorder->node, job->facts.uid, job->facts.gid, text);
    free(text);
}

static void collect_children(struct recorder *recorder)
{
    if (recorder->query.pid && child_wait(&recorder->query, 0)) {
        controller_note_start(&recorder->job, &recorder->node, controller_answer(&recorder->query));
        save(recorder);
    }
    if (recorder->publisher.pid && child_wait(&recorder->publisher, 0) &&
        !recorder->publisher.succeeded)
        publish_log_failure(&recorder->publisher, "the capture will wait in the spool");
    child_wait(&recorder->backlog, 0);
}

int64_t recorder_tick(struct recorder *recorder)
{
    const struct settings *settings = &recorder->node.settings;
    collect_children(recorder);
    int64_t now = now_ms();
    bool busy = recorder->job.meter.step_count || gpus_are_watched(&recorder->gpus);
    if (busy && now >= recorder->sample_at) {
        recorder->sample_at = now + settings->interval_s * MS_PER_SEC;
        recorder_measure(recorder, false);
        if (now >= recorder->save_at)
            save(recorder);
    }
    /* The start is worth waiting for its record, but not for long. */
    int64_t publish_at = recorder->publish_at;
    if (!recorder->announced && recorder->query.pid && publish_at != NEVER)
        publish_at += settings->deadline_s * MS_PER_SEC / 2;
    if (now >= publish_at) {
        publish_progress(recorder);
        publish_at = recorder->publish_at;
    }
    return min(publish_at, busy ? recorder->sample_at : NEVER);
}
