/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A recorder: one process that watches one run on one node, from its first hook to its last. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_RECORDER_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_RECORDER_H

#include "plugin/root/job/job.h"
#include "plugin/root/recorder/delivery.h"
#include "plugin/root/recorder/gpus.h"
#include "plugin/root/recorder/looks.h"
#include "plugin/root/recorder/news.h"

/* In the order of a run's life. A node that is not the job's head skips the third and fourth. */
enum recorder_phase {
    RECORDER_NEW,        /* it has had no event of this run */
    RECORDER_WATCHING,   /* it measures, and publishes checkpoints of this node's part */
    RECORDER_ANNOUNCING, /* it has turned out to be the head, and has yet to publish the start */
    RECORDER_LEADING,    /* it measures, and publishes checkpoints with the job's record */
    RECORDER_CLOSING,    /* the last hook is waiting for the capture and the receipt */
    RECORDER_LINGERING,  /* the job has gone, and what was slow is being finished */
};

struct recorder {
    enum recorder_phase phase;
    struct node node;
    struct job job;
    int lock;     /* the job's; -1 without a spool */
    int listener; /* -1 if there is none */

    struct child query;
    struct delivery publisher; /* of the start or a checkpoint */
    struct child backlog;
    struct gpus gpus;
    struct looks looks;
    struct news news;

    /* Instants of clock.h. */
    int64_t heard_at;
    int64_t sample_at;
    int64_t save_at;
    int64_t ask_at;
    int64_t publish_at;
    int64_t checkpoint_gap_ms;
};

#endif
