/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the store shows of the needs of a job that has not started. */
#ifndef SRECEIPT_CLI_READ_KNOWN_NEEDS_H
#define SRECEIPT_CLI_READ_KNOWN_NEEDS_H

#include "cli/queue/wait.h"

/* From the recent runs of its kind of work, and from its array's tasks, also those that still run.
 */
struct needs known_needs_of(const struct run *run);

#endif
