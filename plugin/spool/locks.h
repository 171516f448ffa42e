/* Locks on single bytes of one file in the spool. The kernel frees a lock when its holder is
 * really gone, so a process that is stuck and cannot be killed goes on holding its slot: that is
 * what caps their number. Each call returns a descriptor that holds the lock, or -1. */
#ifndef SRECEIPT_PLUGIN_SPOOL_LOCKS_H
#define SRECEIPT_PLUGIN_SPOOL_LOCKS_H

#include <stdint.h>
#include <sys/types.h>

/* Some are counted for each user, so that a user's own hung filesystem holds up nobody else. */
enum slot {
    SLOT_STORE,
    SLOT_USERS_STORE,
    SLOT_USERS_GATHERING,
    SLOT_USERS_LOG,
    SLOT_GPU,
    SLOT_BACKLOG,
    SLOT_TRIM,
};

/* The right to act for a job. Fails with EAGAIN if another still has it at `deadline`. */
int lock_job(int spool, uint32_t job_id, int64_t deadline);

/* Waits until `deadline` for a free slot. */
int lock_slot(int spool, enum slot slot, uid_t uid, int64_t deadline);

#endif
