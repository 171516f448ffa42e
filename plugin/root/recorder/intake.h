/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a recorder takes up a run, and each of its events. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_INTAKE_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_INTAKE_H

#include "plugin/root/recorder/recorder.h"

/* Before the first event: carries on from the saved state, if there is any, and notes a gap where
 * something may have run unmeasured. */
void intake_begin(struct recorder *recorder, const struct event *first);

/* Takes in an event. Unless it is the job's end, the hook may go on once the state is saved. */
void intake_event(struct recorder *recorder, const struct event *event);

#endif
