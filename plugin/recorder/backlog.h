/* What earlier jobs have left in the spool: captures that wait, and runs that nobody ended. */
#ifndef SRECEIPT_PLUGIN_RECORDER_BACKLOG_H
#define SRECEIPT_PLUGIN_RECORDER_BACKLOG_H

#include "plugin/job/job.h"
#include "plugin/os/child.h"

/* If there is any, starts a child that publishes as much of it as the store takes. */
void backlog_start(struct child *child, const struct node *node);

/* Ends a run whose epilog never came, with the figures that it has, and frees `job`. Its capture
 * joins the backlog. */
void backlog_abandon(struct job *job, const struct node *node);

#endif
