#include "plugin/job/gpu_facts.h"

#include "shared/slurm/tres.h"

static void add_gpu(void *indices, int64_t index)
{
    if (index < GPU_MAX_DEVICES)
        *(uint64_t *)indices |= UINT64_C(1) << index;
}

/* The prolog's word is slurmd's own. A step's comes by way of the job's environment, where Slurm
 * has overwritten it. */
void gpu_facts_note(struct job_facts *facts, const struct event *event)
{
    facts->gpus.shared |= event->gpus_shared.value != 0;
    if (!event->gpus || facts->gpus_from_prolog)
        return;
    ranges_each(event->gpus, add_gpu, &facts->gpus.indices);
    facts->gpus_from_prolog = event->kind.value == EVENT_PROLOG;
    KEEP_TEXT(facts->gpus.uuids, event->gpu_uuids);
}
