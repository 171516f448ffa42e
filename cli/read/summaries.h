/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The summaries of one job's runs, sealed together, as a pack's index and the cache of the metrics
 * hold them. */
#ifndef SRECEIPT_CLI_READ_SUMMARIES_H
#define SRECEIPT_CLI_READ_SUMMARIES_H

#include "shared/core/util/files.h"
#include "shared/user/run/run.h"

/* `runs` must have come from `capture` with no warning. Appends nothing unless their summaries say
 * all that it says, to any reader at any time. */
void summaries_append(struct buffer *out, const struct capture *capture, const struct runs *runs);

/* Adds all the job's runs, or none, within the capacity that `runs` has. They point into the bytes
 * and the arena. */
bool summaries_read(struct runs *runs, struct arena *arena, const char *bytes, size_t length);

#endif
