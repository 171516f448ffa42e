/* One job's recorder on one node, from its first event to its last. */
#ifndef SRECEIPT_PLUGIN_RECORDER_RECORDER_H
#define SRECEIPT_PLUGIN_RECORDER_RECORDER_H

#include "plugin/job/job.h"
#include "plugin/protocol/event.h"
#include "plugin/recorder/gpus.h"

struct recorder {
    struct node node;
    struct job job;
    int lock;
    int listener; /* -1 until the first event has been saved */

    struct child query;
    struct child publisher;
    struct child backlog;
    struct gpus gpus;

    /* Instants of clock.h. */
    int64_t heard_at;
    int64_t sample_at;
    int64_t save_at;
    int64_t publish_at;
    int64_t checkpoint_gap_ms;
    bool asked;
    bool announced; /* the start has been published */
};

/* serve.c: takes `first`, which came on `socket`, and all events after it. Returns when the job
 * has ended, or when nothing has been heard of it for long. */
void recorder_serve(struct recorder *recorder, const struct event *first, int socket);

/* routine.c: starts what an event has made necessary, and saves the state. */
void recorder_react(struct recorder *recorder, const struct event *event);
/* Does the work that is due, and returns when there will be more. */
int64_t recorder_tick(struct recorder *recorder);
/* Brings all figures up to date. */
void recorder_measure(struct recorder *recorder, bool thorough);

/* finish.c: publishes the capture, writes the receipt, and replies on `socket` in time. */
void recorder_finish(struct recorder *recorder, const struct event *event, int socket);

#endif
