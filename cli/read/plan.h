/* Which of a user's buckets to look in for loose captures. Each function adds their numbers. */
#ifndef SRECEIPT_CLI_READ_PLAN_H
#define SRECEIPT_CLI_READ_PLAN_H

#include "cli/read/numbers.h"
#include "cli/read/origin.h"

/* Those that hold selected members of the selected array or heterogeneous job. */
void plan_members(struct numbers *buckets, struct arena *arena, const struct origin *origin);

/* Those that the index of days has for the selected period. False, with nothing added, if the index
 * is incomplete, cannot be read, or would save nothing. */
bool plan_from_days(struct numbers *buckets, struct arena *arena, const struct origin *origin);

/* Those that exist, among the ids from `first_id` to `last_id`. */
void plan_existing(struct numbers *buckets, struct arena *arena, const struct origin *origin,
                   int64_t first_id, int64_t last_id);

#endif
