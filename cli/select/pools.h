/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs, divided by user and kind of work. */
#ifndef SRECEIPT_CLI_SELECT_POOLS_H
#define SRECEIPT_CLI_SELECT_POOLS_H

#include "shared/user/run/work.h"

struct pool {
    const struct run **runs; /* by job id, then by start; none is there twice */
    size_t count;
    const struct run *model; /* the newest of those that the user named, or else of all */
    size_t first_place;      /* of any of its runs in the input */
};

struct pools {
    struct pool *items; /* in the order of `first_place` */
    size_t count;
};

/* The first `named_count` of `runs` are those that the user named. It takes one sort, however many
 * kinds there are. Exits if memory runs out. */
struct pools pools_of(struct arena *arena, const struct run *const runs[], size_t count,
                      size_t named_count);

bool run_is_newer(const struct run *run, const struct run *other);

#endif
