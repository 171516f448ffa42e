/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether the store is worth waiting for.
 *
 * On a fast store the epilog waits for the capture, so that it is there when the job leaves the
 * queue. On a slow one that would keep the node from its next job. A writer that is seen to wait
 * long in one call after another shows that the store is slow, where a busy CPU or one long sync
 * does not. Its recorder then holds a mark, which tells the user's other jobs not to wait at all.
 */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_STORE_PACE_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_STORE_PACE_H

#include "plugin/root/recorder/delivery.h"

struct store_pace {
    int spool;
    uid_t uid;
    bool is_patient; /* no hook is waiting, so a slow store is waited for too */
    bool is_slow;
    int mark; /* -1 unless this recorder has found it so */
};

/* Whether any recorder of this user holds the mark. */
bool store_is_known_slow(int spool, uid_t uid);

struct store_pace store_pace_begin(int spool, uid_t uid);
void store_pace_end(struct store_pace *pace);

/* Waits for a delivery to publish. False if that is put off because the store is slow;
 * true if it has published or failed, or `deadline` has passed. */
bool store_pace_wait(struct store_pace *pace, struct delivery *delivery, int64_t deadline);

#endif
