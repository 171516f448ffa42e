/* Putting the receipt into a batch job's log, or beside it, as the job's user. */
#ifndef SRECEIPT_JOB_LOG_H
#define SRECEIPT_JOB_LOG_H

#include "plugin/recorder/child.h"
#include "plugin/recorder/job.h"

bool job_log_wants_receipt(const struct job_facts *facts);

/* The child prints why if it fails. A log that the user has removed or replaced is no failure. */
void job_log_start(struct child *child, const struct job_facts *facts, const struct node *node,
                   const char *captures);

#endif
