/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/collection.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/read/input.h"
#include "cli/read/slurm_scan.h"

void collection_add(void *collection, const struct run *run, size_t order)
{
    struct collection *kept = collection;
    struct run *copy = must(arena_alloc(&kept->arena, 1, sizeof *copy));
    if (!run_copy(copy, &kept->arena, run))
        must(NULL);
    kept->items = must(
        arena_grow(&kept->arena, kept->items, kept->count, &kept->capacity, sizeof *kept->items));
    kept->items[kept->count] = (struct kept_run){copy, order, kept->count};
    kept->count++;
}

static int by_order(const void *left, const void *right)
{
    const struct kept_run *a = left, *b = right;
    int order = compare_numbers((int64_t)a->order, (int64_t)b->order);
    return order ? order : compare_numbers((int64_t)a->arrival, (int64_t)b->arrival);
}

static int by_id(const void *left, const void *right)
{
    const struct kept_run *a = left, *b = right;
    int order = compare_numbers((int64_t)a->order, (int64_t)b->order);
    if (!order)
        order = run_compare_clusters(a->run, b->run);
    if (!order)
        order = run_compare_ids(a->run, b->run);
    return order ? order : by_order(left, right);
}

bool collection_read(struct collection *collection, const char *operand, maybe_int owner)
{
    struct scan scan = {.visit = collection_add, .context = collection, .whole_jobs = true};
    size_t first = collection->count;
    input_scan(&scan, operand, owner);
    if (collection->count > first + 1)
        qsort(collection->items + first, collection->count - first, sizeof *collection->items,
              scan.users_read ? by_id : by_order);
    return !scan.failed;
}

struct supplement {
    struct collection *collection;
    size_t captured; /* the runs that it had, which are sorted by id */
    bool whole_array;
};

/* NULL if that task has none. */
static const struct run *last_run_of(const struct supplement *supplement, maybe_int task_id)
{
    const struct kept_run *items = supplement->collection->items;
    size_t low = 0, high = supplement->captured;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (items[middle].run->array_task_id.value <= task_id.value)
            low = middle + 1;
        else
            high = middle;
    }
    return low && items[low - 1].run->array_task_id.value == task_id.value ? items[low - 1].run
                                                                           : NULL;
}

static void add_unstarted(void *context, const struct run *run, size_t order)
{
    (void)order;
    const struct supplement *supplement = context;
    const struct run *last = last_run_of(supplement, run->array_task_id);
    struct run next = *run;
    if (last ? !run_is(last, "REQUEUED") : !supplement->whole_array)
        return;
    next.cluster = supplement->collection->items[0].run->cluster;
    if (last)
        next.restart = known_int(last->restart.value + 1);
    collection_add(supplement->collection, &next, supplement->collection->items[0].order);
}

void collection_add_unstarted(struct collection *collection, bool whole_array)
{
    const struct run *first = collection->count ? collection->items[0].run : NULL;
    if (!first || !first->is_from_store)
        return;
    int64_t tasks = 0, size = 0;
    bool awaits_rerun = false;
    for (size_t i = 0; i < collection->count; i++) {
        const struct run *run = collection->items[i].run;
        if (int_or(run->array_job_id, run->job_id.value) !=
            int_or(first->array_job_id, first->job_id.value))
            return;
        bool is_last = i + 1 == collection->count ||
                       collection->items[i + 1].run->job_id.value != run->job_id.value;
        tasks += is_last;
        awaits_rerun |= is_last && run_is(run, "REQUEUED");
        size = max(size, int_or(run->script.array_size, 0));
    }
    if (!awaits_rerun && !(whole_array && tasks < size))
        return;
    struct supplement supplement = {collection, collection->count, whole_array};
    slurm_scan_unstarted(&(struct scan){.visit = add_unstarted, .context = &supplement}, first);
    qsort(collection->items, collection->count, sizeof *collection->items, by_id);
}

const struct run **collection_runs(struct collection *collection)
{
    const struct run **runs =
        must(arena_alloc(&collection->arena, collection->count, sizeof *runs));
    for (size_t i = 0; i < collection->count; i++)
        runs[i] = collection->items[i].run;
    return runs;
}
