/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/select/pools.h"

#include <stdlib.h>

#include "cli/env/message.h"

struct listed {
    const struct run *run;
    uint64_t work_key;
    size_t place;
};

static int compare_kinds(const struct listed *a, const struct listed *b)
{
    int order = compare_numbers((int64_t)a->work_key, (int64_t)b->work_key);
    return order ? order : compare_numbers(a->run->uid.value, b->run->uid.value);
}

static int compare_runs(const struct listed *a, const struct listed *b)
{
    int order = compare_kinds(a, b);
    if (!order)
        order = compare_numbers(a->run->job_id.value, b->run->job_id.value);
    return order ? order : run_compare_ids(a->run, b->run);
}

static int by_kind_and_run(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    int order = compare_runs(a, b);
    return order ? order : compare_numbers((int64_t)a->place, (int64_t)b->place);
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

static void join(struct pool *pool, const struct listed *listed, size_t named_count)
{
    bool is_named = listed->place < named_count, has_named = pool->first_place < named_count;
    if (!pool->count || (is_named == has_named ? run_is_newer(listed->run, pool->model) : is_named))
        pool->model = listed->run;
    if (listed->place < pool->first_place)
        pool->first_place = listed->place;
    pool->runs[pool->count++] = listed->run;
}

struct pools pools_of(struct arena *arena, const struct run *const runs[], size_t count,
                      size_t named_count)
{
    struct listed *list = must(arena_alloc(arena, count + 1, sizeof *list));
    for (size_t i = 0; i < count; i++) {
        struct work work;
        work_of_run(&work, runs[i]);
        list[i] = (struct listed){runs[i], work.key, i};
    }
    qsort(list, count, sizeof *list, by_kind_and_run);

    const struct run **sorted = must(arena_alloc(arena, count + 1, sizeof *sorted));
    struct pools pools = {must(arena_alloc(arena, count + 1, sizeof *pools.items)), 0};
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_kinds(&list[i - 1], &list[i]) != 0)
            pools.items[pools.count++] = (struct pool){.runs = sorted + i, .first_place = SIZE_MAX};
        else if (compare_runs(&list[i - 1], &list[i]) == 0)
            continue;
        join(&pools.items[pools.count - 1], &list[i], named_count);
    }
    qsort(pools.items, pools.count, sizeof *pools.items, by_first_place);
    return pools;
}
