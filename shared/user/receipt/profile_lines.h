/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a receipt says of where the time went. Each line stays empty if there is nothing to say,
 * and otherwise fits in `columns`. */
#ifndef SRECEIPT_SHARED_USER_RECEIPT_PROFILE_LINES_H
#define SRECEIPT_SHARED_USER_RECEIPT_PROFILE_LINES_H

#include "shared/user/run/run.h"
#include "shared/user/text/human.h"
#include "shared/user/text/prose.h"

/* "52% in own code, 37% in MPI, 9% in math libraries" */
void profile_describe_classes(struct prose *prose, const struct run *run, size_t columns);

/* "41% in dgemm_kernel (libopenblas), 7% in main (solver)" */
void profile_describe_functions(struct prose *prose, const struct run *run, size_t columns);

/* "3m 10s for /scratch, 40s for timers" */
void profile_describe_waits(struct prose *prose, const struct run *run, size_t columns);

/* "4h 47m of that, the rest in MPI", for under the CPU time */
void profile_describe_computing(struct prose *prose, const struct run *run);

/* A share of the run's CPU time, as exactly as its samples allow. */
struct short_text profile_percent(const struct run *run, int64_t cpu_ms);

/* "dgemm_kernel (libopenblas)", inert, in at most `columns`, of which it needs 20. */
struct prose function_in_words(const struct hot_function *function, size_t columns);

/* What stands between a share and its class's title: "in the " */
const char *class_preposition(enum cpu_class cpu_class);

/* "pipes", "the network" */
const char *wait_title(enum wait_kind kind);

#endif
