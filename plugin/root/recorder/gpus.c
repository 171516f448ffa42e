/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/recorder/gpus.h"

#include "plugin/common/protocol/locks.h"
#include "plugin/root/job/log.h"
#include "shared/core/util/clock.h"

/* Closing the devices may take this part of an early hook's time. */
#define CLOSING_SHARE 2

static void start_watch(struct gpus *gpus, const struct job *job, const struct node *node)
{
    struct gpu_assignment assignment = {
        .allocation = job->facts.gpus,
        .settings = &node->settings,
        .slurm_conf = node->slurm_conf,
        .node = node->name,
        .slot_fd = lock_slot(node->spool, SLOT_GPU, 0, 0),
    };
    if (assignment.slot_fd >= 0)
        gpu_watch_start(&gpus->watch, &assignment);
    else
        log_error(TOPIC_GPU, "GPU use is not measured: too many readers are stuck in the driver");
}

/* An open device cannot be reset, and a site's Prolog or Epilog that fails to reset one drains the
 * node. Our prolog hook and the extern step come before the site's Prolog, but any other step comes
 * after it. Our last hook comes before the site's Epilog, but it may not come at all. */
void gpus_follow(struct gpus *gpus, struct job *job, const struct node *node,
                 const struct event *event)
{
    const struct gpu_allocation *allocation = &job->facts.gpus;
    bool is_new = allocation->indices != gpus->indices || allocation->shared != gpus->shared;
    bool has_begun = job->meter.state.steps_run > 0;
    if (is_new)
        gpu_tally_allocate(&job->gpu_tally, allocation->indices);

    if (job_may_be_over(job)) {
        gpus_collect(gpus, job);
        gpus_stop(gpus, now_ms() + ms_until(event->deadline.value) / CLOSING_SHARE);
    } else if (has_begun && is_new && allocation->indices && node->settings.gpus) {
        gpus_collect(gpus, job);
        gpus_stop(gpus, 0);
        gpus->indices = allocation->indices;
        gpus->shared = allocation->shared;
        start_watch(gpus, job, node);
    }
}

bool gpus_are_watched(const struct gpus *gpus)
{
    return gpus->watch.phase != GPU_WATCH_OFF;
}

void gpus_collect(struct gpus *gpus, struct job *job)
{
    gpus->watch.job_is_suspended = job->meter.is_suspended;
    gpu_watch_collect(&gpus->watch, &job->gpu_tally, &job->meter.state.timeline,
                      job->meter.state.origin_ms, log_warnings(TOPIC_GPU));
}

void gpus_stop(struct gpus *gpus, int64_t deadline)
{
    gpu_watch_stop(&gpus->watch, deadline);
    *gpus = (struct gpus){.watch = gpus->watch};
}
