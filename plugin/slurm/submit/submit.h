/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin's part in sbatch: the option --fit, and the hint on a terminal. It changes sbatch's
 * options only on a whole answer from sreceipt-fit, and otherwise leaves the job as typed. */
#ifndef SRECEIPT_PLUGIN_SLURM_SUBMIT_SUBMIT_H
#define SRECEIPT_PLUGIN_SLURM_SUBMIT_SUBMIT_H

#include "plugin/common/compat/slurm_compat.h"

/* From the init hook, in any context. */
void submit_register_option(spank_t spank);

/* From init_post_opt in the allocator's context, which comes once for each component of a job. */
void submit_consider(int word_count, char *words[]);

#endif
