/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Looking a job up in the store: among the caller's own, and then among all that staff may read;
 * or only among those of `owner`. Also the earlier runs that its receipt's advice rests on. */
#ifndef SRECEIPT_CLI_READ_FIND_JOB_H
#define SRECEIPT_CLI_READ_FIND_JOB_H

#include "cli/read/scan.h"
#include "shared/user/history/history.h"

/* False, and silent, if there is no store or it lacks the job. */
bool job_find(struct scan *scan, const struct job_id *job, maybe_int owner);

/* The same, but Slurm is then asked (see slurm_scan.h). If that is in vain the scan fails, with the
 * likely reasons on stderr. */
void job_find_or_explain(struct scan *scan, const struct job_id *job, maybe_int owner);

/* Names the job of the caller's, or of `owner`'s, that started last. For a member of an array or
 * heterogeneous job, that is the whole of it. False if they have none. */
bool job_find_last(struct job_id *job, struct arena *arena, maybe_int owner);

/* Fills an empty `history` with that of the work of an ended run from the store. */
void earlier_load(struct work_history *history, const struct run *run);

/* The runs of the same kind of work that came before one from the store; none for any other run.
 * The result lasts until the next call. */
struct history_view earlier_runs(const struct run *run);

#endif
