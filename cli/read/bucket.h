/* Reading the jobs of one folder of a hundred ids: each job's heads, its other nodes' parts, and
 * whatever of it is in packs.
 *
 * `sreceipt pack` may be at work meanwhile. It publishes a pack first, then removes each job's
 * heads, and its parts last. So a reader lists the folder before the packs, and reads parts before
 * heads: if the heads are still there then, it has missed nothing. If not, it looks again. */
#ifndef SRECEIPT_CLI_READ_BUCKET_H
#define SRECEIPT_CLI_READ_BUCKET_H

#include "cli/read/packs.h"

struct bucket {
    int64_t number;   /* its first id, divided by STORE_BUCKET_SIZE */
    int fd;           /* negative if the folder does not exist */
    const char *path; /* for messages */
    struct listing listing;
};

/* Opens and lists it. A failure other than its absence fails the scan. */
void bucket_open(struct bucket *bucket, struct arena *arena, const struct origin *origin,
                 int64_t number);
void bucket_close(const struct bucket *bucket);

/* Reads the selected jobs. `packs` were opened after the bucket was listed. */
void bucket_read(const struct origin *origin, const struct bucket *bucket,
                 const struct packs *packs);

/* All of that, for the bucket with this number. */
void bucket_scan(const struct origin *origin, int64_t number);

/* True for the names that bucket_read deals with. */
bool bucket_has_name(const char *name);

#endif
