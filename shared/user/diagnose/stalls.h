/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What reports add up of a run's diagnosis. It rests on timelines, which a summary lacks, so a
 * pack's index keeps the results. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_STALLS_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_STALLS_H

#include "shared/user/run/run.h"

/* In a way that a node may be to blame for, which a blocked srun is not. */
bool run_has_hung(const struct run *run);

/* The share of its CPU time that is shown to have been spent in vain: in a deadlock, waiting for an
 * overloaded rank, or in threads that spun. The rest of MPI's time may be needed. */
double run_spun_share(const struct run *run);

#endif
