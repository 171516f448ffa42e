/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Root's side of a delivery. Only sreceipt-deliver touches the user's folder and the job's log, as
 * that user: root opens no path that a user controls, and a hung filesystem hangs only a child. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_DELIVERY_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_DELIVERY_H

#include "plugin/common/protocol/deadlines.h"
#include "plugin/root/job/job.h"

struct delivery_request {
    const struct node *node;
    uid_t uid;
    gid_t gid;
    const char *capture;   /* NULL makes a delivery that has failed */
    const struct job *job; /* NULL for a capture from the backlog */
    bool notes_owner;      /* with `job`: root enters it in the store's index of owners */
    /* With `job`: its log is read and gets the receipt, by these. May be NULL. */
    const struct closing_deadlines *log_deadlines;
};

/* A zeroed delivery is one that was never started. */
struct delivery {
    struct delivery_request request;
    struct child program;
    struct child preparer; /* root's part in the store, which is to make the user's folder */
    int store_socket;      /* these two are 0 once the store has been opened */
    int store_locks;
    struct answer answer;
};

/* Starts the program, which publishes nothing until delivery_open_store. */
void delivery_start(struct delivery *delivery, const struct delivery_request *request);
void delivery_open_store(struct delivery *delivery);

/* Each is true once that part is done or has failed, and false at `deadline`. A receipt is not
 * waited for while it waits for a store that `is_slow`. */
bool delivery_await_store(struct delivery *delivery, int64_t deadline);
bool delivery_await_receipt(struct delivery *delivery, bool is_slow, int64_t deadline);
bool delivery_await_end(struct delivery *delivery, int64_t deadline);

bool delivery_has_published(const struct delivery *delivery);

/* Why `result`, which is of its answer, is not RESULT_DONE. */
struct error delivery_failure(const struct delivery *delivery, struct result result);

void delivery_discard(struct delivery *delivery);

#endif
