/* Which of a job's files prune removes. */
#ifndef SRECEIPT_CLI_UPKEEP_EXPIRY_H
#define SRECEIPT_CLI_UPKEEP_EXPIRY_H

#include "cli/upkeep/tree.h"

struct expiry {
    int64_t cutoff;
    int64_t first_kept_start;
    int64_t last_gone_end;
};

struct expiry expiry_of_job(int64_t cutoff);

/* Ask for all of the job's heads first: a part goes with its head, and never while a run that it
 * could belong to is kept. */
bool head_expires(struct expiry *expiry, const struct store_name *head);
bool part_expires(const struct expiry *expiry, const struct store_name *part);

/* A node that dies leaves its file unfinished for ever. Gives such a name the moment of the last
 * word as its end, once the run can no longer be going on. */
void close_if_abandoned(struct store_name *name, const struct place *place, const char *file);

#endif
