/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts a submission to sreceipt-fit. Whatever can block or crash happens in a child of sbatch. */
#ifndef SRECEIPT_PLUGIN_SLURM_SUBMIT_ASK_H
#define SRECEIPT_PLUGIN_SLURM_SUBMIT_ASK_H

#include "plugin/slurm/submit/protocol.h"
#include "shared/core/config/fit_mode.h"

struct question {
    enum fit_mode mode;
    int64_t wait_ms;
    int word_count; /* the plugin's settings */
    char **words;
};

/* Returns within `wait_ms`. True if a whole answer came, and then fills the zeroed `answer`. */
bool ask_about_submission(struct answer *answer, const struct question *question);

/* A list for execve, or NULL. It disturbs getopt, so it is for a child of sbatch. */
const char **question_environment(struct arena *arena, enum fit_mode mode);

#endif
