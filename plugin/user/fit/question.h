/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The job that sbatch asks about, as its record will describe it once it has run. */
#ifndef SRECEIPT_PLUGIN_USER_FIT_QUESTION_H
#define SRECEIPT_PLUGIN_USER_FIT_QUESTION_H

#include "shared/user/history/fit.h"
#include "shared/user/run/work.h"

/* Reads the environment. Returns NULL, or in words for the user why the job must stay as it is. */
const char *question_read(struct work *work, struct submission *submission);

bool question_is_for_this_cluster(void);

#endif
