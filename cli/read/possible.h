/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a run, or a monthly total, can have happened. Users can edit both. The limits are far
 * above any real job, since an honest run must never be refused. */
#ifndef SRECEIPT_CLI_READ_POSSIBLE_H
#define SRECEIPT_CLI_READ_POSSIBLE_H

#include "shared/user/run/run.h"

struct monthly_total;

/* NULL if it can have happened by `now`. Otherwise the reason, such as "it ends in the future". */
const char *run_impossibility(const struct run *run, time_t now);
const char *total_impossibility(const struct monthly_total *total, time_t now);

#endif
