/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The step of `sreceipt show --now` and `sreceipt watch`; see shared/core/capture/look.h.
 *
 * The recorder is told nothing of such a step, so it is in none of the job's figures. Nor can it
 * hide any work, since its task never gets as far as running a command. */
#ifndef SRECEIPT_PLUGIN_SLURM_SPANK_LOOK_H
#define SRECEIPT_PLUGIN_SLURM_SPANK_LOOK_H

#include <slurm/spank.h>
#include <stdbool.h>
#include <stdint.h>

bool step_is_look(spank_t spank);

/* In slurmstepd: true if the step has used more CPU time than a look of that length does, as it can
 * through srun's --task-epilog. */
bool look_has_worked(int64_t length_ms);

/* In the task, as early as can be: no signal that is meant for the job's programs ends it. */
void look_block_signals(void);

/* In the task, once it has its standard streams. `recorder` is a connection to the channel for
 * looks, or -1. It always exits with 0, since Slurm makes the worst step's status the job's. */
_Noreturn void look_relay(spank_t spank, int recorder);

#endif
