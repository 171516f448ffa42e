/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asking the controller for the job's record, through sreceipt-query. */
#ifndef SRECEIPT_PLUGIN_ROOT_JOB_CONTROLLER_H
#define SRECEIPT_PLUGIN_ROOT_JOB_CONTROLLER_H

#include "plugin/root/job/job.h"
#include "shared/core/capture/capture.h"

void controller_ask(struct child *query, const struct node *node, const struct job_facts *facts);

/* Once the query has ended: its snapshot, for the caller to free. Otherwise NULL, and the reason
 * is in the log. */
char *controller_answer(struct child *query);

/* NULL if there is no answer, or it is damaged. */
const struct snapshot *controller_parse(struct arena *arena, const char *answer);

/* Before controller_answer: true if the query failed because Slurm no longer knows the job. */
bool controller_has_forgotten(const struct child *query);

/* True if the answer is about a later job that has been given the same id. */
bool controller_means_another_job(const struct job *job, const char *answer);

/* These give up the role of head if the answer, which may be NULL, shows that another node has it.
 * The job owns the start's answer from then on. */
void controller_note_start(struct job *job, const struct node *node, char *answer);
void controller_note_end(struct job *job, const struct node *node, const char *answer);

#endif
