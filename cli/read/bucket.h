/* Reading the jobs in one folder of the store: each job's heads, with its other nodes' parts. */
#ifndef SRECEIPT_CLI_READ_BUCKET_H
#define SRECEIPT_CLI_READ_BUCKET_H

#include "cli/read/scan.h"

/* A zeroed one selects everything. */
struct selection {
    maybe_int job_id; /* also all members of an array or heterogeneous job with that id */
    char member_mark; /* '_' or '+': only `member` of it */
    int64_t member;
    maybe_int since; /* runs that overlap the period */
    maybe_int until;
};

struct bucket {
    int fd;
    const char *path; /* for messages */
    maybe_int owner;  /* unknown for a copy of the folder outside the store */
    size_t order;
};

/* Reads the selected jobs among `listing`, which is of that folder and not in the reader's arena.
 */
void bucket_read(struct scan *scan, struct reader *reader, const struct bucket *bucket,
                 const struct listing *listing, const struct selection *selection);

/* True for the names that bucket_read deals with. */
bool bucket_has_name(const char *name);

#endif
