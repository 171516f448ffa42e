/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's reasons why a job waits, in plain words. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_PENDING_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_PENDING_H

#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

#define DEPENDENCY_FAILED "DependencyNeverSatisfied"

/* What more the controller can tell of a reason, and what can be done about it. */
enum reason_kind {
    REASON_OTHER,
    REASON_PRIORITY,
    REASON_RESOURCES,
    REASON_DEPENDENCY,
    REASON_OWN_HOLD,
    REASON_BEGIN,
    REASON_THROTTLE,
    REASON_PARTITION_TIME,
    REASON_PARTITION_NODES,
    REASON_PARTITION_SIZE,
    REASON_PARTITION_MEMORY,
    REASON_NODES,
    REASON_RESERVATION,
    REASON_LICENCES,
    REASON_LIMIT,
    REASON_KIND_COUNT,
};

enum reason_kind reason_kind_of(const struct run *run);

/* The verdict of a job in the queue. A command that would start it comes last, on its own line. */
void explain_pending(struct prose *prose, const struct run *run);

/* Nothing if it has none. */
void explain_dependency(struct prose *prose, const struct run *run);

#endif
