/* Builds events from what Slurm tells a hook. Their strings last as long as the hook. */
#ifndef SRECEIPT_DESCRIBE_H
#define SRECEIPT_DESCRIBE_H

#include "plugin/common/event.h"
#include "plugin/slurm_compat.h"

struct event describe(spank_t spank, enum event_kind kind);

bool step_is(spank_t spank, uint32_t step_id);

#endif
