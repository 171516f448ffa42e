/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ending the runs that their own recorders could not. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_RECOVERY_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_RECOVERY_H

#include "plugin/root/job/job.h"

/* For the holder of the job's lock: spools the capture of a run whose last hook never reached a
 * recorder, with the figures that it has, and leaves its ending to be asked for. False if the spool
 * does not take it. */
bool recovery_close_run(struct job *job, const struct node *node);

/* For the holder of the job's lock: closes the saved run if it cannot still be running. */
void recovery_sweep_state(const struct node *node, uint32_t job_id, bool is_forgotten);

/* Asks again for the ending of the run whose state is in the file `name`. With an answer, its
 * capture is spooled anew. False if the controller does not answer. */
bool recovery_ask_again(const struct node *node, const char *name);

#endif
