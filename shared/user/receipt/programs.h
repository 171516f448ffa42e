/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of a run's programs, as a receipt in plain text has it. */
#ifndef SRECEIPT_SHARED_USER_RECEIPT_PROGRAMS_H
#define SRECEIPT_SHARED_USER_RECEIPT_PROGRAMS_H

#include "shared/user/receipt/gauges.h"
#include "shared/user/run/run.h"

/* Writes a blank line and the table, or nothing if the run has no programs. Beyond `max_rows`,
 * those that matter least share the last row, so the rows still add up to the job's CPU time. */
void programs_write(FILE *out, const struct run *run, size_t max_rows,
                    const struct receipt_style *style);

/* The most rows that a receipt's table should have, if it is to take that many lines. */
size_t programs_rows_in(int64_t lines);
/* The rows that it needs to name the programs that ran for 2 s or more. */
size_t programs_rows_for_lasting(const struct run *run);

/* How a step or program ended: "ok", "exit 3", "signal 11", "stopped" or "out of memory". Empty if
 * unknown. */
struct short_text result_in_words(maybe_int oom_kills, maybe_int exit_signal, maybe_int exit_code);

#endif
