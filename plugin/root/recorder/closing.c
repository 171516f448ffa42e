/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/closing.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "plugin/root/job/compose.h"
#include "plugin/root/job/controller.h"
#include "plugin/root/job/log.h"
#include "plugin/root/recorder/routine.h"
#include "plugin/root/spool/state.h"

static void stop_measuring(struct recorder *recorder)
{
    struct job *job = &recorder->job;
    if (job->facts.ended_at.known)
        return;
    meter_drop_orphans(&job->meter, false);
    if (job->meter.step_count || gpus_are_watched(&recorder->gpus))
        routine_measure(recorder, true);
    meter_finish(&job->meter);
    energy_track_end(&job->energy, &job->meter);
    gpus_stop(&recorder->gpus, 0);
    job->facts.ended_at = known_int(now_epoch());
}

static void take_end_reply(struct closing *closing)
{
    struct recorder *recorder = closing->recorder;
    closing->end_reply = controller_answer(&recorder->query);
    controller_note_end(&recorder->job, &recorder->node, closing->end_reply);
}

static void ask_for_the_ending(struct closing *closing, const struct closing_deadlines *deadlines)
{
    struct recorder *recorder = closing->recorder;
    struct job *job = &recorder->job;
    if (recorder->query.pid && child_wait(&recorder->query, deadlines->start_answer))
        controller_note_start(job, &recorder->node, controller_answer(&recorder->query));
    child_discard(&recorder->query);
    if (job->facts.is_head)
        controller_ask(&recorder->query, &recorder->node, &job->facts);
    routine_save(recorder);
    if (!job->facts.is_head)
        return;
    if (!child_wait(&recorder->query, deadlines->end_answer)) {
        log_error(TOPIC_CONTROLLER, "the controller did not answer in time; usage is recorded, and "
                                    "the ending is marked unknown");
        return;
    }
    take_end_reply(closing);
    /* A job that was over before it was asked about has only this record, for its start too. */
    if (!job->start_reply && job->meter.state.steps_run)
        job_replace_text(&job->start_reply, closing->end_reply);
}

static bool lacks_ending(const struct closing *closing)
{
    const struct recorder *recorder = closing->recorder;
    return compose_lacks_ending(&recorder->job, &recorder->node, closing->end_reply);
}

/* False if the spool does not take it. `capture` may be NULL. */
static bool spool_capture(struct closing *closing, const char *capture)
{
    const struct node *node = &closing->recorder->node;
    struct spooled earlier = closing->spooled;
    closing->spooled.fd = -1;
    if (capture &&
        !outbox_put(&closing->spooled, node->spool, &closing->recorder->job.facts, capture))
        log_error(TOPIC_SPOOL,
                  "cannot write in the spool %s (%s); the capture goes straight to the store",
                  node->settings.spool, strerror(errno));
    /* One that could not be replaced stays claimed, and goes when its successor is in the store. */
    bool is_taken = closing->spooled.fd >= 0;
    if (is_taken)
        outbox_release(&earlier);
    else
        closing->spooled = earlier;
    return is_taken;
}

static char *compose_capture(const struct closing *closing)
{
    return compose_end(&closing->recorder->job, &closing->recorder->node, closing->end_reply);
}

/* Spools the capture and starts its delivery. Returns whether the spool took it. */
static bool start_delivery(struct closing *closing, const struct closing_deadlines *log_deadlines)
{
    const struct job *job = &closing->recorder->job;
    char *capture = compose_capture(closing);
    bool is_spooled = spool_capture(closing, capture);
    struct delivery_request request = {
        .node = &closing->recorder->node,
        .uid = job->facts.uid,
        .gid = job->facts.gid,
        .capture = capture,
        .job = job,
        .notes_owner = job->facts.is_head,
        .log_deadlines = log_deadlines,
    };
    delivery_start(&closing->delivery, &request);
    free(capture);
    return is_spooled;
}

static void log_store_failure(const struct closing *closing, const struct delivery *delivery)
{
    log_error(TOPIC_STORE, "cannot write to the store (%s); the capture %s",
              delivery_failure(delivery, delivery->answer.store).text,
              closing->spooled.fd >= 0 ? "waits in the spool"
                                       : "is not in the spool, and may be lost");
}

/* A start or checkpoint must not land after the run's end. While a hook waits, its writer is not
 * cut short, which would leave its temporary file. */
static void await_store(struct closing *closing, int64_t progress_deadline, int64_t deadline)
{
    struct delivery *progress = &closing->recorder->publisher;
    bool was_awaited = store_pace_wait(&closing->pace, progress, progress_deadline);
    if (!delivery_await_store(progress, 0)) {
        if (was_awaited)
            log_store_failure(closing, progress);
        if (!closing->pace.is_patient)
            return;
    }
    delivery_discard(progress);
    delivery_open_store(&closing->delivery);
    deadline = closing->pace.is_patient ? min(deadline, now_ms() + LINGER_MS) : deadline;
    if (store_pace_wait(&closing->pace, &closing->delivery, deadline) &&
        !delivery_has_published(&closing->delivery))
        log_store_failure(closing, &closing->delivery);
}

static bool has_log(const struct job_facts *facts)
{
    return facts->is_head && *facts->log.path;
}

/* The program adds the cause to what it publishes. Root needs it only for a later try. */
static void keep_cause(struct closing *closing)
{
    struct logged_cause *cause = &closing->recorder->job.facts.log.cause;
    if (!closing->delivery.answer.has_cause || closing->has_kept_cause)
        return;
    closing->has_kept_cause = true;
    *cause = closing->delivery.answer.cause;
    if (closing->recorder->lock >= 0 && lacks_ending(closing))
        routine_save(closing->recorder);
    if (delivery_has_published(&closing->delivery))
        return;
    char *capture = compose_capture(closing);
    spool_capture(closing, capture);
    free(capture);
}

static void await_receipt(struct closing *closing, int64_t deadline)
{
    const struct job_facts *facts = &closing->recorder->job.facts;
    struct delivery *delivery = &closing->delivery;
    if (!has_log(facts))
        return;
    bool may_put_off = closing->pace.is_slow && !closing->pace.is_patient;
    bool is_put_off = !delivery_await_receipt(delivery, may_put_off, deadline) && may_put_off &&
                      delivery->answer.receipt_awaits_store;
    if (!is_put_off && facts->log.report != REPORT_OFF &&
        delivery->answer.receipt.outcome != RESULT_DONE)
        log_error(TOPIC_RECEIPT, "no receipt in the job's log (%s)",
                  delivery_failure(delivery, delivery->answer.receipt).text);
    keep_cause(closing);
}

/* While a query is open the capture stays claimed, so that the backlog does not ask as well. */
static void settle(struct closing *closing)
{
    const struct recorder *recorder = closing->recorder;
    if (closing->is_settled || recorder->query.pid)
        return;
    if (delivery_has_published(&closing->delivery)) {
        outbox_remove(&closing->spooled, recorder->node.spool);
        closing->is_settled = true;
    } else if (closing->spooled.fd >= 0) {
        outbox_trim(&recorder->node);
    } else if (closing->delivery.answer.store.outcome || !closing->delivery.program.pid) {
        outbox_count_lost(&recorder->node);
        closing->is_settled = true;
    }
}

static void release_job(struct closing *closing)
{
    struct recorder *recorder = closing->recorder;
    if (recorder->lock < 0)
        return;
    if (lacks_ending(closing))
        state_keep_unanswered(recorder->node.spool, &recorder->job.facts);
    state_remove(recorder->node.spool, recorder->job.facts.id);
    if (recorder->listener >= 0)
        close(recorder->listener);
    close(recorder->lock);
    recorder->lock = recorder->listener = -1;
}

void closing_begin(struct closing *closing, struct recorder *recorder, const struct event *event)
{
    const struct job_facts *facts = &recorder->job.facts;
    struct closing_deadlines deadlines = deadlines_for_closing(
        deadline_is_awaited(event) ? event->deadline.value : now_ms() + LINGER_MS);
    *closing = (struct closing){.recorder = recorder, .spooled.fd = -1};
    stop_measuring(recorder);
    ask_for_the_ending(closing, &deadlines);
    start_delivery(closing, has_log(facts) ? &deadlines : NULL);
    closing->pace = store_pace_begin(recorder->node.spool, facts->uid);
    await_store(closing, deadlines.parts, deadlines.reply);
    await_receipt(closing, deadlines.reply);
    /* A driver can take seconds to close a device, and the site's Epilog follows the answer. */
    gpus_stop(&recorder->gpus, deadlines.reply);
    settle(closing);
    release_job(closing);
    recorder->phase = RECORDER_LINGERING;
}

/* The receipt has been written by now, so only the store gets a late ending. */
static void await_late_ending(struct closing *closing, int64_t deadline)
{
    struct recorder *recorder = closing->recorder;
    if (child_wait(&recorder->query, deadline))
        take_end_reply(closing);
    child_discard(&recorder->query);
    if (lacks_ending(closing))
        return;
    bool is_spooled = start_delivery(closing, NULL);
    await_store(closing, 0, NEVER);
    if (is_spooled || delivery_has_published(&closing->delivery))
        unlinkat(recorder->node.spool, state_unanswered_file(&recorder->job.facts).name, 0);
}

/* Only once no hook waits. On a fast store, the capture is published by then. */
static void sync_unless_published(const struct closing *closing)
{
    if (!delivery_has_published(&closing->delivery))
        outbox_sync(&closing->spooled, closing->recorder->node.spool);
}

bool closing_linger(struct closing *closing)
{
    sync_unless_published(closing);
    int64_t answer_deadline = now_ms() + LINGER_MS;
    closing->pace.is_patient = true;
    await_store(closing, now_ms() + LINGER_MS, NEVER);
    await_receipt(closing, now_ms() + LINGER_MS);
    if (closing->recorder->query.pid)
        await_late_ending(closing, answer_deadline);
    sync_unless_published(closing);
    bool published = delivery_has_published(&closing->delivery);
    /* A cause that came late is still on its way to the store. */
    int64_t patience_ms = closing->delivery.answer.has_cause ? LINGER_MS : HANDOVER_MS;
    if (published)
        delivery_await_end(&closing->delivery, now_ms() + patience_ms);
    else
        delivery_discard(&closing->delivery);
    settle(closing);

    outbox_release(&closing->spooled);
    delivery_discard(&closing->delivery);
    store_pace_end(&closing->pace);
    free(closing->end_reply);
    return published;
}
