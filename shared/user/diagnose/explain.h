/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sentences of a verdict that say why a run failed. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_EXPLAIN_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_EXPLAIN_H

#include "shared/user/run/gpus.h"
#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

/* The run's length as a duration, or "an unknown time". */
struct short_text explain_elapsed(const struct run *run);

/* Of a script that ended with a status other than 0. */
void explain_failure(struct prose *prose, const struct run *run);
/* Of one that exited with 0 after something under it had failed. */
void explain_inner_failure(struct prose *prose, const struct run *run);
/* Of one that was stopped from outside. Adds nothing unless its log ended with a failure. */
void explain_earlier_failure(struct prose *prose, const struct run *run);

/* Ends a verdict with the words that lead to its quote from the log. */
void explain_quote(struct prose *prose, const struct run *run);

/* "GPU 1 of n2". */
void explain_gpu(struct prose *prose, const struct run_gpu *gpu);
/* A sentence and a space, on the first GPU that had a fault of its own, if any did. */
void explain_gpu_fault(struct prose *prose, const struct run *run);

#endif
