/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run's summary: all of it but its nodes' timelines, profiles and own rows of programs. In the
 * compact form it takes a few hundred bytes, and reads back twenty times faster than a capture. */
#ifndef SRECEIPT_SHARED_USER_RUN_SUMMARY_H
#define SRECEIPT_SHARED_USER_RUN_SUMMARY_H

#include "shared/user/encoding/compact.h"
#include "shared/user/run/run.h"

/* The table of struct run, which has all but `fullest`. Threads may call these at once. */
struct members summary_members(void);
/* Differs between releases, and whenever the members of a run do. */
uint64_t summary_layout(void);

void summary_write(struct encoder *encoder, const struct run *run);

/* Reads the next run, whose strings point into the bytes. Returns as compact_read does. */
bool summary_read(struct decoder *decoder, struct run *run);

/* The same with nothing left out, for a process that puts runs aside and reads them back itself. */
void whole_run_write(struct encoder *encoder, const struct run *run);
bool whole_run_read(struct decoder *decoder, struct run *run);

#endif
