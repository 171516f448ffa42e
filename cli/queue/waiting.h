/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What holds a pending job back, beyond Slurm's word for it, and what would let it start. */
#ifndef SRECEIPT_CLI_QUEUE_WAITING_H
#define SRECEIPT_CLI_QUEUE_WAITING_H

#include "cli/queue/wait.h"

/* Sets the `wait_detail` and `start_command` of a run that squeue has as pending, for its verdict.
 * They are in the controller's arena. Any other run is left as it is. */
void waiting_explain(struct run *run, struct waiting *waiting);

#endif
