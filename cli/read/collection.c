#include "cli/read/collection.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/read/input.h"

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
    struct scan scan = {.visit = collection_add, .context = collection};
    size_t first = collection->count;
    input_scan(&scan, operand, owner);
    if (collection->count > first + 1)
        qsort(collection->items + first, collection->count - first, sizeof *collection->items,
              scan.users_read ? by_id : by_order);
    return !scan.failed;
}

const struct run **collection_runs(struct collection *collection)
{
    const struct run **runs =
        must(arena_alloc(&collection->arena, collection->count, sizeof *runs));
    for (size_t i = 0; i < collection->count; i++)
        runs[i] = collection->items[i].run;
    return runs;
}
