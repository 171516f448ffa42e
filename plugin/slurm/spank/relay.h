/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands an event to the job's recorder, and waits for it no longer than the deadline. */
#ifndef SRECEIPT_PLUGIN_SLURM_SPANK_RELAY_H
#define SRECEIPT_PLUGIN_SLURM_SPANK_RELAY_H

#include "plugin/common/protocol/event.h"
#include "plugin/slurm/spank/launch.h"
#include "shared/core/util/error.h"

/* Starts a recorder if the job needs one, and does nothing for a job that a pilot leaves out. Lines
 * for slurmd's log go to `log`. */
void relay_event(struct event event, const struct host *host, const struct warnings *log);

/* For a process that is about to give up root: a connection to post on afterwards, or -1. */
int relay_connect(const struct event *event, const struct host *host, const char *suffix);

/* Sends without waiting. */
bool relay_post(int socket, const struct event *event);

#endif
