/* The packs in a user's folder. A job is in one of them, unless `sreceipt pack` is at work or was
 * killed; then its files may be in several, and loose too. */
#ifndef SRECEIPT_CLI_READ_PACKS_H
#define SRECEIPT_CLI_READ_PACKS_H

#include "cli/read/origin.h"
#include "cli/read/packed_job.h"

#define EVERY_PACK ((struct pack_span){0, INT64_MAX, 0, INT64_MAX})

struct packs {
    struct pack *items;
    size_t count;
};

/* Opens those whose span overlaps `wanted`, as they all were at one moment. Any that cannot be
 * opened, or is damaged, fails the scan. */
void packs_open(struct packs *packs, const struct origin *origin, struct pack_span wanted);
void packs_close(struct packs *packs);

/* Calls `each` for every job that two of them share. */
void packs_each_shared_job(const struct packs *packs,
                           void (*each)(void *context, size_t one, size_t other, int64_t job_id),
                           void *context);

#endif
