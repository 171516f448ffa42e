/* Which of the node's GPUs are the job's. */
#ifndef SRECEIPT_PLUGIN_JOB_GPU_FACTS_H
#define SRECEIPT_PLUGIN_JOB_GPU_FACTS_H

#include "plugin/job/job.h"
#include "plugin/protocol/event.h"

void gpu_facts_note(struct job_facts *facts, const struct event *event);

#endif
