/* Asking the controller for the job's record, through sreceipt-query. */
#ifndef SRECEIPT_PLUGIN_JOB_CONTROLLER_H
#define SRECEIPT_PLUGIN_JOB_CONTROLLER_H

#include "plugin/job/job.h"
#include "plugin/os/child.h"

void controller_ask(struct child *query, const struct node *node, uint32_t job_id);

/* Once the query has ended: its snapshot, for the caller to free. Otherwise NULL, and the reason
 * is in the log. */
char *controller_answer(struct child *query);

enum batch_host {
    BATCH_NOWHERE,
    BATCH_HERE,
    BATCH_ELSEWHERE,
};

/* Gives up the role of head if the answer, which may be NULL, names another batch host. */
enum batch_host controller_note_role(struct job *job, const struct node *node, const char *answer);

/* The same for a first answer, which the job then owns. */
void controller_note_start(struct job *job, const struct node *node, char *answer);

#endif
