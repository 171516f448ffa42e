/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a watch may keep its step. */
#ifndef SRECEIPT_CLI_READ_LOOK_STAY_H
#define SRECEIPT_CLI_READ_LOOK_STAY_H

#include "shared/user/run/run.h"

/* Slurm puts a new step on nodes that have none, and else on the first that has room. So a step
 * that stays on all nodes would crowd the job's own onto one. It may stay only beside a single step
 * that is on all nodes but the first, as an MPI program's is. */
bool look_may_stay(const struct run *run);

#endif
