/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The end of a run. The last hook gets its reply in time, whatever is still unfinished by then. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_CLOSING_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_CLOSING_H

#include "plugin/root/recorder/recorder.h"
#include "plugin/root/recorder/store_pace.h"
#include "plugin/root/spool/outbox.h"

struct closing {
    struct recorder *recorder;
    char *end_reply; /* NULL until the controller has answered */
    struct spooled spooled;
    struct delivery delivery;
    struct store_pace pace;
    bool has_kept_cause;
    bool is_settled; /* the capture is in the store, or has been counted as lost */
};

/* Stops measuring, asks for the ending, spools the capture and delivers it, as far as the event's
 * deadline allows. Then it frees the job's id for its next run, and the hook can be answered.
 * A recorder that dies in here can be replaced by one that does it all again. */
void closing_begin(struct closing *closing, struct recorder *recorder, const struct event *event);

/* Waits for whatever was slow, and frees `closing`. What is still undone is the backlog's. Returns
 * true if the store has taken the capture. */
bool closing_linger(struct closing *closing);

#endif
