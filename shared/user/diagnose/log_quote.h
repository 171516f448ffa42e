/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Quoting from a job's log, whose text no capture holds. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_QUOTE_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_QUOTE_H

#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

/* Sets the run's cause_line and last lines, in `arena`, from the places that its capture gives, if
 * the file has not been written again since. Of a job that still runs it takes the file's end. */
void log_quote_from(struct run *run, struct arena *arena, int fd);

/* True if it has a log that may tell something, and this process is its user, who is not root:
 * nobody else opens a path that they chose. */
bool log_may_be_quoted(const struct run *run);

/* If so, quotes from the file that the capture means, and notes if the log is gone. Of a job that
 * still runs it also reads how far it has got. */
void log_quote(struct run *run, struct arena *arena);

/* What a receipt shows of those, short and inert: the cause's line, or else the last lines, each
 * ended by a newline but the last. */
struct prose log_quote_for_receipt(const struct run *run);

#endif
