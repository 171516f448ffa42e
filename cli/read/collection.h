/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs that a command keeps until it has seen them all. */
#ifndef SRECEIPT_CLI_READ_COLLECTION_H
#define SRECEIPT_CLI_READ_COLLECTION_H

#include "shared/user/run/run.h"

/* A zeroed collection is empty. */
struct collection {
    struct arena arena;
    struct kept_run {
        struct run *run;
        size_t order;
        size_t arrival;
    } * items;
    size_t count;
    size_t capacity;
};

/* A scan's `visit`, for a struct collection. */
void collection_add(void *collection, const struct run *run, size_t order);

/* Adds the runs of `operand`: a file's in its order, others by id, a job's runs oldest first.
 * Returns false if anything could not be read; what was whole is added even then. */
bool collection_read(struct collection *collection, const char *operand, maybe_int owner);

/* The runs in their order, for as long as the collection lasts. */
const struct run **collection_runs(struct collection *collection);

/* If the collection is one job or one array, and its captures show that a task or a rerun is still
 * to come, asks Slurm for those that have not started, and adds them. Tasks are added only if
 * `whole_array`. */
void collection_add_unstarted(struct collection *collection, bool whole_array);

#endif
