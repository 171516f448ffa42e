/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Bounds on the memory that a user's folder can take from whoever reads it, in any number of
 * threads. Quotas draw on one pool. When that is empty, one quota of each level may grow to its
 * limit, and the others wait until it has ended. So where there are threads, one that has a quota
 * may begin none of an earlier level. docs/format.md has the limits. */
#ifndef SRECEIPT_SHARED_USER_STORE_QUOTA_H
#define SRECEIPT_SHARED_USER_STORE_QUOTA_H

#include <pthread.h>

#include "shared/core/util/arena.h"

enum quota_level {
    QUOTA_FOLDER, /* a user's indexes, and the tables of their packs */
    QUOTA_BUCKET, /* the names in one folder */
    QUOTA_JOB,    /* the files of one job, as text and parsed */
    QUOTA_LEVEL_COUNT,
};

/* In place of QUOTA_JOB's limit, for the commands that need every row of the widest job. */
#define QUOTA_WHOLE_JOB_BYTES ((size_t)2 * GIB)

/* Threads may share one. An arena is held to it through `allowance`. */
struct quota {
    struct allowance allowance;
    enum quota_level level;
    size_t limit; /* may be changed before the first use */
    pthread_t begun_by;
    pthread_mutex_t mutex;
    size_t used;
    size_t from_pool;
    bool is_large;
    _Atomic bool is_exceeded;
    _Atomic size_t text_bytes; /* all that a reader has read under it */
};

void quota_begin(struct quota *quota, enum quota_level level);

/* False, with errno EFBIG, from the first time that the limit is passed. `quota` may be NULL. */
bool quota_take(struct quota *quota, size_t bytes);

/* Call it after the memory has been freed. */
void quota_end(struct quota *quota);

#endif
