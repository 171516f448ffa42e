/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm holds a job's end for an srun that is stopped or cannot write, and an srun whose output is
 * closed may kill its step, which then counts as failed. So a look's srun has a keeper, outside the
 * terminal's session, which takes its output whatever becomes of the reader. */
#ifndef SRECEIPT_CLI_READ_LOOK_KEEPER_H
#define SRECEIPT_CLI_READ_LOOK_KEEPER_H

#include <stdbool.h>

/* For a child whose standard streams are the socket to the reader. That child exits with 0, and
 * this returns true in another, which is to become srun. */
bool look_keeper_start(void);

#endif
