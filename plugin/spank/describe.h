/* Builds events from what Slurm tells a hook. Their strings last as long as the hook. */
#ifndef SRECEIPT_PLUGIN_SPANK_DESCRIBE_H
#define SRECEIPT_PLUGIN_SPANK_DESCRIBE_H

#include "plugin/compat/slurm_compat.h"
#include "plugin/protocol/event.h"

struct event describe(spank_t spank, enum event_kind kind);

bool step_is(spank_t spank, uint32_t step_id);

#endif
