/* Asking the controller for the job's record, through sreceipt-query. */
#ifndef SRECEIPT_CONTROLLER_H
#define SRECEIPT_CONTROLLER_H

#include "plugin/recorder/child.h"
#include "plugin/recorder/job.h"

void controller_ask(struct child *query, const struct node *node, uint32_t job_id);

/* Once the query has ended: its snapshot, for the caller to free. Otherwise NULL, and the reason
 * is in the journal. */
char *controller_answer(struct child *query);

/* Keeps a first answer, and gives up the role of head if it names another batch host. */
void controller_note_start(struct job *job, const struct node *node, char *answer);

/* True if the answer says that this node should have run the batch script. */
bool controller_names_batch_host(const char *answer, const struct node *node);

#endif
