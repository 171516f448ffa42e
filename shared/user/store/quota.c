/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/store/quota.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>

/* Most need no more than this, and never touch the pool. */
#define FREE_BYTES ((size_t)256 * KIB)
#define POOL_BYTES (4 * MIB)

static const size_t limits[QUOTA_LEVEL_COUNT] = {
    [QUOTA_FOLDER] = 8 * MIB, [QUOTA_BUCKET] = 8 * MIB, [QUOTA_JOB] = 64 * MIB};

static _Atomic int64_t pool = POOL_BYTES;

/* The large quotas of a level were all begun by one thread, which would else wait for itself. */
static struct {
    size_t count;
    pthread_t begun_by;
} large[QUOTA_LEVEL_COUNT];
static pthread_mutex_t large_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t large_ended = PTHREAD_COND_INITIALIZER;

static void make_room(struct quota *quota, size_t bytes)
{
    quota->from_pool += bytes;
    if (atomic_fetch_sub(&pool, (int64_t)bytes) >= (int64_t)bytes)
        return;
    pthread_mutex_lock(&large_mutex);
    while (large[quota->level].count &&
           !pthread_equal(large[quota->level].begun_by, quota->begun_by))
        pthread_cond_wait(&large_ended, &large_mutex);
    large[quota->level].count++;
    large[quota->level].begun_by = quota->begun_by;
    pthread_mutex_unlock(&large_mutex);
    quota->is_large = true;
    pool += (int64_t)quota->from_pool;
    quota->from_pool = 0;
}

bool quota_take(struct quota *quota, size_t bytes)
{
    if (!quota)
        return true;
    pthread_mutex_lock(&quota->mutex);
    bool fits = !quota->is_exceeded && bytes <= quota->limit - quota->used;
    quota->is_exceeded = !fits;
    quota->used += fits ? bytes : 0;
    if (fits && quota->used > FREE_BYTES && !quota->is_large)
        make_room(quota, bytes);
    pthread_mutex_unlock(&quota->mutex);
    if (!fits)
        errno = EFBIG;
    return fits;
}

static bool allow(struct allowance *allowance, size_t bytes)
{
    return quota_take((struct quota *)allowance, bytes);
}

void quota_begin(struct quota *quota, enum quota_level level)
{
    *quota = (struct quota){.allowance = {allow},
                            .level = level,
                            .limit = limits[level],
                            .begun_by = pthread_self(),
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
}

/* The next large one may use another heap, so this one's memory goes back to the system. */
void quota_end(struct quota *quota)
{
    if (quota->from_pool)
        pool += (int64_t)quota->from_pool;
    if (!quota->is_large)
        return;
    malloc_trim(0);
    pthread_mutex_lock(&large_mutex);
    large[quota->level].count--;
    pthread_cond_broadcast(&large_ended);
    pthread_mutex_unlock(&large_mutex);
}
