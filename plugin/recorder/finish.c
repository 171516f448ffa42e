/* The end of a run. The hook gets its reply in time, whatever is still unfinished by then. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/job/compose.h"
#include "plugin/job/controller.h"
#include "plugin/os/clock.h"
#include "plugin/protocol/log.h"
#include "plugin/recorder/backlog.h"
#include "plugin/recorder/recorder.h"
#include "plugin/sinks/gather.h"
#include "plugin/sinks/job_log.h"
#include "plugin/sinks/publish.h"
#include "plugin/spool/outbox.h"
#include "plugin/spool/state.h"

/* The reply must be on its way, and the spool trimmed, before the hook gives up. */
#define REPLY_MARGIN_PERCENT 15
#define RELEASE_MS 200
#define BACKLOG_MS 300000

struct closing {
    struct moment moment;
    struct parcel parcel;
    char *text;
    char *end_reply;
};

static int64_t part_of_the_way(int64_t deadline, int percent)
{
    return now_ms() + ms_until(deadline) * (int64_t)percent / 100;
}

static void stop_measuring(struct recorder *recorder, int64_t deadline)
{
    struct meter *meter = &recorder->job.meter;
    meter_drop_orphans(meter, false);
    if (meter->step_count || gpus_are_watched(&recorder->gpus))
        recorder_measure(recorder, true);
    meter_finish(meter);
    gpus_stop(&recorder->gpus, deadline);
}

static void take_end_reply(struct recorder *recorder, struct closing *closing)
{
    struct job *job = &recorder->job;
    closing->moment.end_reply = closing->end_reply = controller_answer(&recorder->query);
    enum batch_host batch_host = controller_note_role(job, &recorder->node, closing->end_reply);
    if (batch_host == BATCH_HERE && !job->facts.batch_stepd)
        meter_note_gap(&job->meter, GAP_STEP_UNSEEN);
}

static void ask_for_the_ending(struct recorder *recorder, struct closing *closing, int64_t deadline)
{
    struct job *job = &recorder->job;
    if (recorder->query.pid && child_wait(&recorder->query, part_of_the_way(deadline, 50)))
        controller_note_start(job, &recorder->node, controller_answer(&recorder->query));
    child_discard(&recorder->query);
    if (!job->facts.is_head)
        return;
    controller_ask(&recorder->query, &recorder->node, job->facts.id);
    if (child_wait(&recorder->query, deadline))
        take_end_reply(recorder, closing);
    else
        log_error(TOPIC_CONTROLLER, "the controller did not answer in time; usage is recorded, and "
                                    "the ending is marked unknown");
}

/* Once the capture is safe in the spool, the job's id is free for its next run. */
static void hand_in(struct recorder *recorder, struct closing *closing)
{
    const struct node *node = &recorder->node;
    const struct job_facts *facts = &recorder->job.facts;
    free(closing->text);
    closing->text = compose(&recorder->job, node, &closing->moment);
    outbox_release(&closing->parcel, node->spool, false);
    if (closing->text && !outbox_put(&closing->parcel, node->spool, facts, closing->text))
        log_error(TOPIC_SPOOL,
                  "cannot write in the spool %s (%s); the capture goes straight to the "
                  "store",
                  node->settings.spool, strerror(errno));
    if (recorder->lock >= 0) {
        state_remove(node->spool, facts->id);
        close(recorder->listener);
        close(recorder->lock);
        recorder->lock = -1;
    }
    publish_start(&recorder->publisher, node, facts->uid, facts->gid, closing->text);
}

static void write_receipt(struct recorder *recorder, const struct closing *closing,
                          struct child *writer, int64_t deadline)
{
    const struct job_facts *facts = &recorder->job.facts;
    if (!closing->text || !job_log_wants_receipt(facts))
        return;
    char *captures =
        gather_parts(facts, &recorder->node, closing->text, part_of_the_way(deadline, 70));
    job_log_start(writer, facts, &recorder->node, captures);
    free(captures);
    if (!child_wait(writer, deadline) || !writer->succeeded)
        log_error(TOPIC_RECEIPT, "no receipt in the job's log: %s",
                  writer->length ? writer->output : "its filesystem does not answer");
}

static bool await_publisher(struct recorder *recorder, struct closing *closing, int64_t deadline)
{
    if (child_wait(&recorder->publisher, deadline) && recorder->publisher.succeeded) {
        outbox_release(&closing->parcel, recorder->node.spool, true);
        return true;
    }
    if (closing->parcel.fd >= 0)
        publish_log_failure(&recorder->publisher, "the capture waits in the spool");
    else if (!recorder->publisher.pid)
        log_error(TOPIC_DROPPED, "its capture is lost: neither the store nor the spool takes it");
    return false;
}

/* The job has left the node by now, so nothing here holds it up. */
static void linger(struct recorder *recorder, struct closing *closing, struct child *writer)
{
    int64_t deadline = now_ms() + LINGER_MS;
    bool published = await_publisher(recorder, closing, deadline);
    if (recorder->query.pid && child_wait(&recorder->query, deadline) &&
        recorder->query.succeeded) {
        take_end_reply(recorder, closing);
        hand_in(recorder, closing);
        published = await_publisher(recorder, closing, now_ms() + LINGER_MS);
    }
    outbox_release(&closing->parcel, recorder->node.spool, false);
    child_wait(writer, deadline);
    if (!child_wait(&recorder->backlog, published ? now_ms() + BACKLOG_MS : 0) ||
        recorder->publisher.pid)
        return;
    backlog_start(&recorder->backlog, &recorder->node);
    child_wait(&recorder->backlog, now_ms() + BACKLOG_MS);
}

void recorder_finish(struct recorder *recorder, const struct event *event, int socket)
{
    bool awaited = ms_until(event->deadline.value) > 0;
    int64_t deadline = part_of_the_way(awaited ? event->deadline.value : now_ms() + LINGER_MS,
                                       100 - REPLY_MARGIN_PERCENT);
    alarm((2 * BACKLOG_MS + 4 * LINGER_MS) / MS_PER_SEC);
    struct closing closing = {
        .moment = {.kind = SNAPSHOT_END,
                   .now = now_epoch(),
                   .ending = ENDING_UNANSWERED,
                   .node_list = event->node_list},
        .parcel.fd = -1,
    };
    stop_measuring(recorder, part_of_the_way(deadline, 25));
    ask_for_the_ending(recorder, &closing, part_of_the_way(deadline, 60));
    child_wait(&recorder->publisher, min(deadline, now_ms() + RELEASE_MS));
    hand_in(recorder, &closing);

    struct child writer = {0};
    write_receipt(recorder, &closing, &writer, deadline);
    if (!await_publisher(recorder, &closing, deadline))
        outbox_trim(&recorder->node);
    log_reply(socket, awaited);
    close(socket);
    linger(recorder, &closing, &writer);
    child_discard(&writer);
    free(closing.text);
    free(closing.end_reply);
}
