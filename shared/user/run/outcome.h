/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a run went, and why. Slurm's state alone is not enough, since it is that of the script's last
 * line. This is the one place that decides; docs/diagnosis.md has the rules. */
#ifndef SRECEIPT_SHARED_USER_RUN_OUTCOME_H
#define SRECEIPT_SHARED_USER_RUN_OUTCOME_H

#include "shared/user/run/run.h"

/* Sets its outcome and its cause, once all else is known of it. */
void run_judge(struct run *run);

/* The words that JSON and --outcome use. That of OUTCOME_UNKNOWN is NULL. */
extern const char *const outcome_words[OUTCOME_COUNT];

/* It ended when --signal's warning of its time limit was due. */
bool run_ended_at_warning(const struct run *run);
/* It timed out, or failed once that warning was due, in a way that may have been its answer. */
bool run_may_have_timed_out(const struct run *run);

/* A job that dask-jobqueue started, and cancels when its cluster closes. */
bool run_is_dask_worker(const struct run *run);

/* A prompt or a notebook, which lasts until somebody or its limit closes it. */
bool run_is_session(const struct run *run);

#endif
