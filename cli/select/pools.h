/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs, divided by user and kind of work. */
#ifndef SRECEIPT_CLI_SELECT_POOLS_H
#define SRECEIPT_CLI_SELECT_POOLS_H

#include "cli/read/collection.h"
#include "shared/user/run/work.h"

struct pool {
    struct run_list runs;         /* by job id, then by start; none is there twice */
    const struct kept_run *model; /* the newest of those that the user named, or else of all */
    size_t first_place;           /* of any of its runs in the input */
};

struct pools {
    struct pool *items; /* in the order of `first_place`, for the caller to free */
    size_t count;
};

/* Sorts a collection that notes work, of which the first `named_count` are the runs that the user
 * named. It takes one sort, however many kinds there are. Exits if memory runs out. */
struct pools pools_of(struct collection *collection, size_t named_count);

bool kept_is_newer(const struct kept_run *run, const struct kept_run *other);
bool run_is_newer(const struct run *run, const struct run *other);

#endif
