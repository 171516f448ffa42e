/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any number of runs, which a command keeps until it has seen them all. The first few hundred stay
 * in memory. The others are put aside, and memory holds only what they are sorted and grouped by.
 */
#ifndef SRECEIPT_CLI_READ_COLLECTION_H
#define SRECEIPT_CLI_READ_COLLECTION_H

#include "cli/env/temp_file.h"
#include "shared/core/encoding/members.h"
#include "shared/user/run/run.h"

struct kept_run {
    union {
        const struct run *held; /* if `length` is 0 */
        size_t offset;          /* in the spill */
    };
    uint32_t length;
    uint32_t arrival;
    size_t order;

    const char *cluster; /* may be NULL */
    int64_t uid;
    int64_t job_id;
    int64_t group_id; /* its id as the user knows it, like `member` */
    int64_t member;
    uint64_t work_key; /* only if the collection notes work */
    maybe_int start_at;
    uint8_t cause; /* an enum cause */
    bool is_task;  /* of an array */
    bool is_requeued;
    bool went_wrong;
    bool may_be_quoted;
};

/* A zeroed collection is empty. */
struct collection {
    bool notes_work;
    struct arena arena;
    struct kept_run *items;
    size_t count;

    size_t capacity;
    size_t held_parts;
    int64_t array_size; /* the largest that any run told */
    struct spill spill;
    struct encoder encoder;
    struct arena of_last;
};

/* Some of a collection's runs. */
struct run_list {
    struct collection *collection;
    struct kept_run *items;
    size_t count;
};

/* A scan's `visit`, for a struct collection. */
void collection_add(void *collection, const struct run *run, size_t order);

/* Adds the runs of `operand`: a file's in its order, others by id, a job's runs oldest first.
 * Returns false if anything could not be read; what was whole is added even then. */
bool collection_read(struct collection *collection, const char *operand, maybe_int owner);

/* Puts the runs from `first` on, which a scan of the store gives in any order, by id. */
void collection_sort(struct collection *collection, size_t first);

/* If the collection is one job or one array, and its captures show that a task or a rerun is still
 * to come, asks Slurm for those that have not started, and adds them. Tasks are added only if
 * `whole_array`. */
void collection_add_unstarted(struct collection *collection, bool whole_array);

/* `run` must have the ids of the one that it replaces. */
void collection_replace(struct collection *collection, size_t index, const struct run *run);

/* The run lasts as long as both `arena` and the collection. */
const struct run *collection_load(struct collection *collection, const struct kept_run *kept,
                                  struct arena *arena);

/* The run lasts until the next call of this or of run_list_at. */
const struct run *collection_at(struct collection *collection, size_t index);

/* Leaves it empty. */
void collection_free(struct collection *collection);

/* Those from `first` on. */
struct run_list collection_list(struct collection *collection, size_t first);

/* As collection_at, for a struct run_list. */
const struct run *run_list_at(const void *list, size_t index);

/* As run_compare_ids and run_compare_clusters. */
int kept_compare_ids(const void *left, const void *right);
int kept_compare_clusters(const struct kept_run *a, const struct kept_run *b);

#endif
