/* Putting the receipt into a batch job's log, or beside it, as the job's user. */
#ifndef SRECEIPT_PLUGIN_SINKS_JOB_LOG_H
#define SRECEIPT_PLUGIN_SINKS_JOB_LOG_H

#include "plugin/job/job.h"
#include "plugin/os/child.h"

bool job_log_wants_receipt(const struct job_facts *facts);

/* The child prints why if it fails. A log that the user has removed or replaced is no failure. */
void job_log_start(struct child *child, const struct job_facts *facts, const struct node *node,
                   const char *captures);

#endif
