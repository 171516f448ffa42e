/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When the recorder watches the job's GPUs. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_GPUS_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_GPUS_H

#include "plugin/common/protocol/event.h"
#include "plugin/root/job/job.h"

/* A zeroed one watches nothing. */
struct gpus {
    struct gpu_watch watch;
    uint64_t indices; /* the allocation that the watch was started for */
    bool shared;
};

/* After each event but the job's end: starts or stops the watch, if that is due. */
void gpus_follow(struct gpus *gpus, struct job *job, const struct node *node,
                 const struct event *event);

/* True while gpus_collect should be called at every interval. */
bool gpus_are_watched(const struct gpus *gpus);

void gpus_collect(struct gpus *gpus, struct job *job);

/* Lets go of the devices, and waits for them to close until `deadline`. Another call waits on. */
void gpus_stop(struct gpus *gpus, int64_t deadline);

#endif
