/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Locks on single bytes of one file in the spool. The kernel frees a lock when its holder is
 * really gone, so a process that is stuck and cannot be killed goes on holding its slot: that is
 * what caps their number. */
#ifndef SRECEIPT_PLUGIN_COMMON_PROTOCOL_LOCKS_H
#define SRECEIPT_PLUGIN_COMMON_PROTOCOL_LOCKS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Some are counted for each user, so that a user's own hung filesystem holds up nobody else.
 * The numbers place the locks, and recorders of two releases share the file: add, never renumber.
 */
enum slot {
    SLOT_STORE,
    SLOT_USERS_STORE,
    SLOT_USERS_GATHERING,
    SLOT_USERS_LOG,
    SLOT_GPU,
    SLOT_BACKLOG,
    SLOT_TRIM,
    SLOT_RETRIER,          /* the one recorder that stays while anything waits in the spool */
    SLOT_USERS_SLOW_STORE, /* shared by those whose writers find the store slow */
    SLOT_USERS_NAMING,
    SLOT_WIDE_LISTENER, /* hears of the exits on many CPUs */
};

/* These three return a descriptor that holds the lock, or -1. */

/* The right to act for a job. Fails with EAGAIN if another still has it at `deadline`. Safe after
 * a fork with threads. */
int lock_job(int spool, uint32_t job_id, int64_t deadline);

/* Waits until `deadline` for a free slot. */
int lock_slot(int spool, enum slot slot, uid_t uid, int64_t deadline);

/* Holds a slot together with any number of others. */
int lock_slot_shared(int spool, enum slot slot, uid_t uid);

/* Root opens a descriptor on which a delivery can take slots after it has given up root. Where that
 * fails the result is 0, for which there is no limit. */
int locks_open(int spool);
void locks_close(int locks);

/* Queues for a slot. False if none comes free for long. */
bool locks_queue(int locks, enum slot slot, uid_t uid);
void locks_release(int locks);

/* Whether any recorder of this user holds SLOT_USERS_SLOW_STORE. */
bool locks_find_store_slow(int locks, uid_t uid);

#endif
