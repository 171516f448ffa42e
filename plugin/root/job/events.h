/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hooks' events mean for a job. */
#ifndef SRECEIPT_PLUGIN_ROOT_JOB_EVENTS_H
#define SRECEIPT_PLUGIN_ROOT_JOB_EVENTS_H

#include "plugin/common/protocol/event.h"
#include "plugin/root/job/job.h"

/* True if the event starts a new run of a job whose last run was never ended. */
bool event_starts_another_run(const struct job *job, const struct event *event);

/* An event that arrives twice, after a recorder's crash, counts once. */
void event_apply(struct job *job, const struct node *node, const struct event *event);

/* Which of the node's GPUs are the job's. */
void gpu_facts_note(struct job_facts *facts, const struct event *event);

#endif
