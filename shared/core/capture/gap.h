/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why some of a node's usage went unmeasured. With a gap, the node's figures are lower bounds. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_GAP_H
#define SRECEIPT_SHARED_CORE_CAPTURE_GAP_H

/* A recorder saves these numbers: add, never renumber. */
enum gap {
    GAP_NONE,
    GAP_RECORDER_LATE,
    GAP_EVENT_LOST,
    GAP_STATE_LOST,
    GAP_NO_SPOOL,
    GAP_STEP_UNSEEN,
    GAP_COUNTERS_GONE,
    GAP_TOO_MANY_STEPS,
    GAP_TOO_MANY_PROCESSES,
    GAP_UNREADABLE,
    GAP_PID_NAMESPACE,
    GAP_UPGRADE, /* only in captures of earlier releases */
    GAP_RECORDER_DIED,
    GAP_CONTAINER, /* never in a capture: a reader tells it from the programs */
    GAP_COUNT,
};

/* As in captures and JSON, such as "recorder-late". Ends with NULL. */
extern const char *const gap_words[GAP_COUNT + 1];

/* A clause that can follow "because". NULL for GAP_NONE. */
const char *gap_reason(enum gap gap);

#endif
