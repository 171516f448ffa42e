/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Watching a job's GPUs. Drivers can hang or crash, so they are read by a process of their own,
 * the sampler, which sends its samples down a pipe. One that fails is started again, after a pause
 * that doubles each time, and only once it is gone: a job never has two. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_WATCH_H
#define SRECEIPT_PLUGIN_ROOT_GPU_WATCH_H

#include "plugin/root/gpu/tally.h"
#include "plugin/root/gpu/targets.h"
#include "plugin/root/gpu/xid_log.h"
#include "plugin/root/measure/timeline_track.h"
#include "shared/core/util/child.h"

enum gpu_watch_phase {
    GPU_WATCH_OFF,
    GPU_WATCH_SAMPLING,
    GPU_WATCH_PAUSED, /* until the sampler is started again */
};

/* A zeroed watch is off. */
struct gpu_watch {
    bool job_is_suspended; /* set by the caller; samples are then dropped */
    enum gpu_watch_phase phase;
    struct gpu_assignment assignment;
    struct child sampler;
    int failures;
    int64_t heard_at;
    int64_t retry_at;
    struct xid_log xids;
    bool knows_devices; /* a whole round has arrived; until then errors stay in the log */
};

/* Starts a watch that is off. It takes over the assignment's slot, and keeps its pointers. */
void gpu_watch_start(struct gpu_watch *watch, const struct gpu_assignment *assignment);

/* Adds the samples and errors that have arrived to `tally`, and to `timeline`, which counts from
 * `origin_ms`. It never blocks. */
void gpu_watch_collect(struct gpu_watch *watch, struct gpu_tally *tally,
                       struct timeline_track *timeline, int64_t origin_ms,
                       const struct warnings *warnings);

/* Kills the sampler, and waits for its devices to be closed, but not past `deadline`. False if it
 * may still hold them, and another call then waits on. Either way the watch is off. */
bool gpu_watch_stop(struct gpu_watch *watch, int64_t deadline);

/* The process that reads the GPUs' drivers, and what it sends down its pipe. */
enum gpu_message_kind {
    GPU_MESSAGE_SAMPLE,
    GPU_MESSAGE_ERROR,
    GPU_MESSAGE_NOT_ALLOCATED,
    GPU_MESSAGE_CLUSTER_TYPES,
};

/* Each is one write. */
struct gpu_message {
    enum gpu_message_kind kind;
    struct gpu_sample sample;
    bool ends_round;
    maybe_int mean_util_permille; /* of all the devices; only at the end of a round */
    char text[GPU_TYPES_BYTES];   /* the error, or the types */
};

/* Samples until it is killed, to standard output. `assignment` is a struct gpu_assignment. Returns
 * true if there is nothing to read, and false if the driver failed and may be tried again. */
bool gpu_sample_forever(const void *assignment);

#endif
