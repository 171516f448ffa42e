/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's state in the spool, from which a new recorder takes over when one dies. */
#ifndef SRECEIPT_PLUGIN_ROOT_SPOOL_STATE_H
#define SRECEIPT_PLUGIN_ROOT_SPOOL_STATE_H

#include "plugin/common/protocol/rendezvous.h"
#include "plugin/root/job/job.h"

/* Each save begins so, and is filled up to whole words with zeros. */
struct save_header {
    uint64_t checksum; /* of all that follows it */
    uint64_t format;
    uint64_t saves;  /* counts from 1 */
    uint64_t length; /* of the body */
};

/* Whatever interrupts this, the save before it can still be loaded. */
bool state_save(struct job *job, int spool);

/* Fills a zeroed job. False if there is no state, or no whole save in it. */
bool state_load(struct job *job, int spool, uint32_t job_id);
bool state_load_file(struct job *job, int spool, const char *name);

/* Removes the state, the socket and the hooks' markers. */
void state_remove(int spool, uint32_t job_id);

/* Gives the saved state a name of the run's own, under which the backlog asks the controller again.
 * The job's id is then free for its next run. */
void state_keep_unanswered(int spool, const struct job_facts *facts);
struct job_file state_unanswered_file(const struct job_facts *facts);

#endif
