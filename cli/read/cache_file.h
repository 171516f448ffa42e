/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file in which one report leaves a record of each bucket for the next; see cached_bucket.h.
 * It tells of everybody's jobs, so it is the caller's alone: one that anybody else could have read
 * or written is not used. Each record stands by itself, so a report that is killed leaves those
 * that it had written. No failure is more than a loss of time, and none gets a message. */
#ifndef SRECEIPT_CLI_READ_CACHE_FILE_H
#define SRECEIPT_CLI_READ_CACHE_FILE_H

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "shared/core/util/files.h"

#define CACHE_MAX_RECORD_BYTES ((size_t)2 * MIB)

struct cache_file {
    char path[PATH_MAX];
    FILE *old; /* either may be NULL */
    FILE *new;
    size_t room; /* the bytes that may still be written */
    pthread_mutex_t writing;
    struct cache_place *places; /* of the old records, by uid and bucket */
    size_t count;
};

/* Opens the hidden file beside `output`, and puts an empty one in its place. It reads nothing, so
 * root may call it. */
void cache_file_open(struct cache_file *cache, const char *output);
void cache_file_close(struct cache_file *cache, bool removes);

/* The reader calls these before and after each scan. */
void cache_file_begin(struct cache_file *cache);
void cache_file_end(struct cache_file *cache);

/* Threads may call these at once. False if there is no sound record. */
bool cache_file_get(const struct cache_file *cache, uid_t uid, int64_t bucket,
                    struct buffer *record);
void cache_file_put(struct cache_file *cache, uid_t uid, int64_t bucket,
                    const struct buffer *record);

#endif
