/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a compute node's spool holds, which only slurmd's user can read. */
#ifndef SRECEIPT_CLI_READ_SPOOL_STATE_H
#define SRECEIPT_CLI_READ_SPOOL_STATE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Counts of captures. shared/core/store/spool.h says what each is. */
struct spool_state {
    int64_t waiting;
    time_t oldest_waiting_at; /* `now` if none waits */
    int64_t dropped;
    int64_t lost;
    int64_t torn;
    int64_t unanswered;
};

/* Of one node's open folder. Files that were written after `now` do not count. */
struct spool_state spool_state_of_node(int folder, time_t now);

/* Of all the nodes of this host together. False if the spool cannot be listed. */
bool spool_state_of_host(struct spool_state *state, const char *spool, time_t now);

#endif
