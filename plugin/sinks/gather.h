/* Fetching the other nodes' parts of a run from the store, for its receipt. */
#ifndef SRECEIPT_PLUGIN_SINKS_GATHER_H
#define SRECEIPT_PLUGIN_SINKS_GATHER_H

#include "plugin/job/job.h"

/* `own` with the parts that appear by `deadline` after it, for the caller to free. */
char *gather_parts(const struct job_facts *facts, const struct node *node, const char *own,
                   int64_t deadline);

#endif
