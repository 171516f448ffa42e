/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/select/pools.h"

#include <stdlib.h>

#include "cli/env/message.h"

static int compare_kinds(const struct kept_run *a, const struct kept_run *b)
{
    int order = compare_numbers((int64_t)a->work_key, (int64_t)b->work_key);
    return order ? order : compare_numbers(a->uid, b->uid);
}

static int compare_runs(const struct kept_run *a, const struct kept_run *b)
{
    int order = compare_kinds(a, b);
    if (!order)
        order = compare_numbers(a->job_id, b->job_id);
    return order ? order : kept_compare_ids(a, b);
}

static int by_kind_and_run(const void *left, const void *right)
{
    const struct kept_run *a = left, *b = right;
    int order = compare_runs(a, b);
    return order ? order : compare_numbers((int64_t)a->order, (int64_t)b->order);
}

static int by_first_place(const void *left, const void *right)
{
    const struct pool *a = left, *b = right;
    return compare_numbers((int64_t)a->first_place, (int64_t)b->first_place);
}

bool run_is_newer(const struct run *run, const struct run *other)
{
    if (run->start_at.value != other->start_at.value)
        return run->start_at.value > other->start_at.value;
    return run->job_id.value >= other->job_id.value;
}

bool kept_is_newer(const struct kept_run *run, const struct kept_run *other)
{
    if (run->start_at.value != other->start_at.value)
        return run->start_at.value > other->start_at.value;
    return run->job_id >= other->job_id;
}

static void join(struct pool *pool, const struct kept_run *run, size_t named_count)
{
    bool is_named = run->order < named_count, has_named = pool->first_place < named_count;
    struct kept_run *joined = &pool->runs.items[pool->runs.count++];
    *joined = *run;
    if (!pool->model || (is_named == has_named ? kept_is_newer(joined, pool->model) : is_named))
        pool->model = joined;
    if (joined->order < pool->first_place)
        pool->first_place = joined->order;
}

struct pools pools_of(struct collection *collection, size_t named_count)
{
    struct kept_run *runs = collection->items;
    struct pools pools = {must(calloc(collection->count + 1, sizeof *pools.items)), 0};
    if (!collection->count)
        return pools;
    for (size_t i = 0; i < collection->count; i++)
        runs[i].order = i;
    qsort(runs, collection->count, sizeof *runs, by_kind_and_run);
    for (size_t i = 0; i < collection->count; i++) {
        if (i == 0 || compare_kinds(&runs[i - 1], &runs[i]) != 0)
            pools.items[pools.count++] =
                (struct pool){.runs = {collection, runs + i, 0}, .first_place = SIZE_MAX};
        else if (compare_runs(&runs[i - 1], &runs[i]) == 0)
            continue;
        join(&pools.items[pools.count - 1], &runs[i], named_count);
    }
    qsort(pools.items, pools.count, sizeof *pools.items, by_first_place);
    return pools;
}
