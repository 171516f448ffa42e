/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds events from what Slurm tells a hook. Their strings last as long as the hook. */
#ifndef SRECEIPT_PLUGIN_SLURM_SPANK_DESCRIBE_H
#define SRECEIPT_PLUGIN_SLURM_SPANK_DESCRIBE_H

#include "plugin/common/compat/slurm_compat.h"
#include "plugin/common/protocol/event.h"

struct event describe(spank_t spank, enum event_kind kind);

bool step_is(spank_t spank, uint32_t step_id);

#endif
