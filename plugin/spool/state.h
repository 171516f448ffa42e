/* A job's state in the spool, from which a new recorder takes over when one dies. */
#ifndef SRECEIPT_PLUGIN_SPOOL_STATE_H
#define SRECEIPT_PLUGIN_SPOOL_STATE_H

#include "plugin/job/job.h"

#define SUFFIX_STATE "state"

/* Whatever interrupts this, the save before it can still be loaded. */
bool state_save(struct job *job, int spool);

/* Fills a zeroed job. False if there is no state, or none that this release can read. */
bool state_load(struct job *job, int spool, uint32_t job_id);

/* Removes all the job's files but its finished capture. */
void state_remove(int spool, uint32_t job_id);

#endif
