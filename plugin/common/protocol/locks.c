/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/common/protocol/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <unistd.h>

#include "plugin/common/protocol/deadlines.h"
#include "shared/core/store/spool.h"

#define RETRY_PAUSE_MS 10
/* Hundreds may queue for a slow store, and their tries must not take the CPU from the jobs. */
#define SLOW_RETRY_PAUSE_MS 400

static const struct {
    int count;
    bool for_each_user;
} slots[] = {
    [SLOT_STORE] = {32, false},
    [SLOT_USERS_STORE] = {8, true},
    [SLOT_USERS_GATHERING] = {8, true},
    [SLOT_USERS_LOG] = {8, true},
    [SLOT_GPU] = {64, false},
    [SLOT_BACKLOG] = {1, false},
    [SLOT_TRIM] = {1, false},
    [SLOT_RETRIER] = {1, false},
    [SLOT_USERS_SLOW_STORE] = {1, true},
    [SLOT_WIDE_LISTENER] = {32, false},
    [SLOT_USERS_NAMING] = {8, true},
};

static int open_file(int spool)
{
    return openat(spool, SPOOL_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static bool try_one_of(int fd, short type, off_t first, int count)
{
    for (int i = 0; i < count; i++)
        if (fcntl(fd, F_OFD_SETLK,
                  &(struct flock){.l_type = type, .l_start = first + i, .l_len = 1}) == 0)
            return true;
    return false;
}

static int lock_one_of(int spool, short type, off_t first, int count, int64_t deadline)
{
    int fd = open_file(spool);
    if (fd < 0)
        return -1;
    do {
        if (try_one_of(fd, type, first, count))
            return fd;
    } while (errno == EAGAIN && ms_until(deadline) > 0 && poll(NULL, 0, RETRY_PAUSE_MS) == 0);
    int saved_errno = errno;
    close(fd);
    errno = saved_errno;
    return -1;
}

int lock_job(int spool, uint32_t job_id, int64_t deadline)
{
    return lock_one_of(spool, F_WRLCK, job_id, 1, deadline);
}

static off_t first_byte(enum slot slot, uid_t uid)
{
    off_t first = (off_t)(slot + 1) << 48;
    return slots[slot].for_each_user ? first + (off_t)uid * slots[slot].count : first;
}

int lock_slot(int spool, enum slot slot, uid_t uid, int64_t deadline)
{
    return lock_one_of(spool, F_WRLCK, first_byte(slot, uid), slots[slot].count, deadline);
}

int lock_slot_shared(int spool, enum slot slot, uid_t uid)
{
    return lock_one_of(spool, F_RDLCK, first_byte(slot, uid), 1, 0);
}

int locks_open(int spool)
{
    return (int)max(open_file(spool), 0);
}

void locks_close(int locks)
{
    if (locks)
        close(locks);
}

bool locks_queue(int locks, enum slot slot, uid_t uid)
{
    int64_t deadline = now_ms() + LINGER_MS;
    while (locks && !try_one_of(locks, F_WRLCK, first_byte(slot, uid), slots[slot].count) &&
           errno == EAGAIN) {
        if (ms_until(deadline) == 0)
            return false;
        bool is_slow = slot != SLOT_USERS_LOG && locks_find_store_slow(locks, uid);
        poll(NULL, 0, is_slow ? SLOW_RETRY_PAUSE_MS : RETRY_PAUSE_MS);
    }
    return true;
}

void locks_release(int locks)
{
    if (locks)
        fcntl(locks, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
}

bool locks_find_store_slow(int locks, uid_t uid)
{
    struct flock byte = {
        .l_type = F_WRLCK, .l_start = first_byte(SLOT_USERS_SLOW_STORE, uid), .l_len = 1};
    return locks && fcntl(locks, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}
