/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the jobs of one folder of a hundred ids: each job's heads, its other nodes' parts, and
 * whatever of it is in packs. `sreceipt pack` may be at work meanwhile, so the folder is listed
 * before the packs, and a job of which a file has gone is read again. */
#ifndef SRECEIPT_CLI_READ_BUCKET_H
#define SRECEIPT_CLI_READ_BUCKET_H

#include "cli/read/user_scan.h"

/* What takes the place of bucket_read_job. Threads call it at once, for different jobs. */
struct job_reader {
    void (*read)(void *context, struct reader *reader, const struct place *bucket,
                 const struct packs *packs, int64_t job_id);
    void *context;
};

/* Reads the selected jobs. `packs` were opened after `bucket`, which has this number, was listed.
 * `by` may be NULL. */
void bucket_read(struct user_scan *user, const struct place *bucket, int64_t number,
                 const struct packs *packs, const struct job_reader *by);

/* Reads one job from them, and passes it on. `summaries` is as in struct delivery. */
void bucket_read_job(struct user_scan *user, struct reader *reader, const struct place *bucket,
                     const struct packs *packs, int64_t job_id, struct buffer *summaries);

/* Lists the bucket, opens its packs and reads it. */
void bucket_scan(struct user_scan *user, int64_t number, const struct job_reader *by);

/* True for the names that bucket_read deals with. */
bool bucket_has_name(const char *name);

#endif
