/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every share of a run is worked out here, with what it covers and where it is clamped, so that no
 * two outputs can disagree. */
#ifndef SRECEIPT_SHARED_USER_RUN_SHARES_H
#define SRECEIPT_SHARED_USER_RUN_SHARES_H

#include "shared/user/run/run.h"

/* Fills the shares of a run, and of its `nodes`, once its allocation and sums are known. */
void shares_compute(struct run *run, struct run_node nodes[]);

bool gpu_is_covered(const struct run *run, const struct gpu_usage *gpu);

#endif
