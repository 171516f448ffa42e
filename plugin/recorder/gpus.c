#include "plugin/recorder/gpus.h"

#include <unistd.h>

#include "plugin/protocol/log.h"
#include "plugin/spool/locks.h"

void gpus_follow(struct gpus *gpus, struct job *job, const struct node *node,
                 const struct event *event)
{
    (void)event;
    const struct gpu_allocation *allocation = &job->facts.gpus;
    if (allocation->indices == gpus->indices &&
        (!gpus->indices || allocation->shared == gpus->shared))
        return;
    struct gpu_assignment assignment = {
        .allocation = *allocation,
        .settings = &node->settings,
        .slurm_conf = node->slurm_conf,
        .node = node->name,
        .slot_fd = lock_slot(node->spool, SLOT_GPU, 0, 0),
    };
    gpus->indices = allocation->indices;
    gpus->shared = allocation->shared;
    gpu_watch_start(&gpus->watch, &job->gpu_tally, &assignment);
    if (assignment.slot_fd >= 0)
        close(assignment.slot_fd);
    else
        log_error(TOPIC_GPU, "GPU use is not measured: too many readers are stuck in the driver");
}

bool gpus_are_watched(const struct gpus *gpus)
{
    return gpus->watch.sampler.pid != 0;
}

void gpus_collect(struct gpus *gpus, struct job *job, const struct node *node)
{
    (void)node;
    gpu_watch_collect(&gpus->watch, &job->gpu_tally, &job->meter.state.history,
                      job->meter.state.origin_ms, log_warnings(TOPIC_GPU));
}

void gpus_stop(struct gpus *gpus, int64_t deadline)
{
    (void)deadline;
    gpu_watch_stop(&gpus->watch);
    *gpus = (struct gpus){0};
}
