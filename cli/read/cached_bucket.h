/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Metrics read nearly the same day every few minutes, so they keep the summaries of ended jobs,
 * with a stamp of what each was read from. Files in the store come, change and go only by name,
 * which dates their folder anew. So a bucket whose stamp is the same costs one call, and one for
 * each folder of parts. In any other, each job whose files have the same stamp costs one for each
 * file. Whatever had a fault is not kept, so that every report tells of it. */
#ifndef SRECEIPT_CLI_READ_CACHED_BUCKET_H
#define SRECEIPT_CLI_READ_CACHED_BUCKET_H

#include "cli/read/user_scan.h"

/* A hash of files' inodes and change times. 0 is the same as no other, nor as itself. */
typedef uint64_t stamp;

/* The stamp that all of a user's buckets start from. 0 if the scan has no cache, or cannot use it.
 */
stamp cached_folder_stamp(struct user_scan *user);

/* As bucket_scan, by way of the scan's cache. */
void cached_bucket_scan(struct user_scan *user, stamp of_folder, int64_t number);

#endif
