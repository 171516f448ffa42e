/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sbatch's own options. SPANK has no calls for them, so these use symbols internal to sbatch, whose
 * signatures are the same from Slurm 22.05 to 26.05. No structure's layout is assumed. */
#ifndef SRECEIPT_PLUGIN_SLURM_SUBMIT_SBATCH_H
#define SRECEIPT_PLUGIN_SLURM_SUBMIT_SBATCH_H

#include <stdbool.h>

/* False if this program is not sbatch, or lacks any of the symbols. Then call none of the rest. */
bool sbatch_find(void);

/* Options go by their long names. A value may be NULL, and lasts as long as the process. */
bool sbatch_option_is_set(const char *name);
const char *sbatch_option(const char *name);
bool sbatch_option_set(const char *name, const char *value);

/* Sets the first word of the command line that is no option or its value, or NULL if there is none.
 * It disturbs getopt, so it is for a child of sbatch. False if the line cannot be read. */
bool sbatch_first_operand(const char **operand);

#endif
