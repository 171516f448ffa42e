/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of a run that its snapshots give: the record, the limits and the usage. */
#ifndef SRECEIPT_SHARED_USER_RUN_FROM_SNAPSHOTS_H
#define SRECEIPT_SHARED_USER_RUN_FROM_SNAPSHOTS_H

#include "shared/user/run/run.h"

/* Fills who it was, what was asked and given, and how it ended. A value that makes no sense stays
 * unknown, with a warning. Returns true if there was none. */
bool run_read_record(struct run *run, struct arena *arena, const struct snapshot *snapshot,
                     const struct warnings *warnings);

/* The number in "name(1000 Full Name)". */
maybe_int record_uid(const struct record *record);

/* JobState; or for COMPLETING the ending, where the record shows it. NULL if there is none. */
const char *record_state(const struct record *record);

/* False for a job that waits in the queue, or that ended there. */
bool record_has_started(const struct record *record);

/* Fills the usage of a run whose record has been read, from all its snapshots, which it may
 * reorder. False when memory runs out. */
bool run_read_usage(struct run *run, struct arena *arena, const struct snapshot *snapshots[],
                    size_t count);

#endif
