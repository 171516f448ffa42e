/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/collection.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/read/input.h"
#include "cli/read/slurm_scan.h"
#include "shared/user/diagnose/log_quote.h"
#include "shared/user/run/summary.h"
#include "shared/user/run/work.h"

/* Runs and their nodes, which take a few KiB each. */
#define MAX_HELD_PARTS 512

static void keep(struct collection *collection, struct kept_run *kept, const struct run *run)
{
    if (collection->held_parts < MAX_HELD_PARTS) {
        struct run *copy = must(arena_alloc(&collection->arena, 1, sizeof *copy));
        if (!run_copy(copy, &collection->arena, run))
            must(NULL);
        collection->held_parts += 1 + run->per_node_count;
        kept->held = copy;
        kept->length = 0;
        return;
    }
    struct buffer *bytes = &collection->encoder.out;
    bytes->length = 0;
    whole_run_write(&collection->encoder, run);
    if (collection->encoder.failed || bytes->length > UINT32_MAX)
        must(NULL);
    kept->offset = spill_add(&collection->spill, bytes->bytes, bytes->length);
    kept->length = (uint32_t)bytes->length;
}

static const char *keep_cluster(struct collection *collection, const char *name)
{
    const char *last = collection->count ? collection->items[collection->count - 1].cluster : NULL;
    if (!name)
        return NULL;
    return text_is(last, name) ? last : must(arena_copy(&collection->arena, name, strlen(name)));
}

void collection_add(void *collection, const struct run *run, size_t order)
{
    struct collection *runs = collection;
    struct kept_run kept = {
        .arrival = (uint32_t)runs->count,
        .order = order,
        .cluster = keep_cluster(runs, run->cluster),
        .uid = run->uid.value,
        .job_id = run->job_id.value,
        .group_id = int_or(run->array_job_id, int_or(run->het_job_id, run->job_id.value)),
        .member = int_or(run->array_task_id, run->het_offset.value),
        .start_at = run->start_at,
        .cause = (uint8_t)run->cause,
        .is_task = run->array_task_id.known,
        .is_requeued = run_is(run, "REQUEUED"),
        .went_wrong = run->phase == PHASE_ENDED && run_went_wrong(run),
        .may_be_quoted = log_may_be_quoted(run),
    };
    if (runs->notes_work) {
        struct work work;
        work_of_run(&work, run);
        kept.work_key = work.key;
    }
    keep(runs, &kept, run);
    if (runs->count == runs->capacity) {
        runs->capacity = 2 * runs->capacity + 8;
        runs->items = must(reallocarray(runs->items, runs->capacity, sizeof kept));
    }
    runs->items[runs->count++] = kept;
    runs->array_size = max(runs->array_size, int_or(run->script.array_size, 0));
}

void collection_replace(struct collection *collection, size_t index, const struct run *run)
{
    keep(collection, &collection->items[index], run);
}

const struct run *collection_load(struct collection *collection, const struct kept_run *kept,
                                  struct arena *arena)
{
    if (!kept->length)
        return kept->held;
    const char *bytes = must(
        arena_copy(arena, spill_get(&collection->spill, kept->offset, kept->length), kept->length));
    struct run *run = must(arena_alloc(arena, 1, sizeof *run));
    if (!whole_run_read(&(struct decoder){bytes, bytes + kept->length, arena, .trusted = true},
                        run))
        must(NULL);
    return run;
}

const struct run *run_list_at(const void *list, size_t index)
{
    const struct run_list *runs = list;
    arena_reset(&runs->collection->of_last);
    return collection_load(runs->collection, &runs->items[index], &runs->collection->of_last);
}

struct run_list collection_list(struct collection *collection, size_t first)
{
    return (struct run_list){collection, collection->items + first, collection->count - first};
}

const struct run *collection_at(struct collection *collection, size_t index)
{
    struct run_list all = collection_list(collection, 0);
    return run_list_at(&all, index);
}

void collection_free(struct collection *collection)
{
    arena_free(&collection->arena);
    arena_free(&collection->of_last);
    spill_free(&collection->spill);
    free(collection->encoder.out.bytes);
    free(collection->items);
    *collection = (struct collection){0};
}

int kept_compare_ids(const void *left, const void *right)
{
    const struct kept_run *a = left, *b = right;
    int order = compare_numbers(a->group_id, b->group_id);
    if (!order)
        order = compare_numbers(a->member, b->member);
    return order ? order
                 : compare_numbers(int_or(a->start_at, INT64_MAX), int_or(b->start_at, INT64_MAX));
}

int kept_compare_clusters(const struct kept_run *a, const struct kept_run *b)
{
    if (a->cluster == b->cluster)
        return 0;
    return strcmp(a->cluster ? a->cluster : "", b->cluster ? b->cluster : "");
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
        order = kept_compare_clusters(a, b);
    if (!order)
        order = kept_compare_ids(a, b);
    return order ? order : by_order(left, right);
}

void collection_sort(struct collection *collection, size_t first)
{
    if (collection->count > first)
        qsort(collection->items + first, collection->count - first, sizeof *collection->items,
              by_id);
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

static int64_t task_of(const struct kept_run *kept)
{
    return kept->is_task ? kept->member : 0;
}

/* NULL if that task has none. */
static const struct kept_run *last_run_of(const struct supplement *supplement, maybe_int task_id)
{
    const struct kept_run *items = supplement->collection->items;
    size_t low = 0, high = supplement->captured;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (task_of(&items[middle]) <= task_id.value)
            low = middle + 1;
        else
            high = middle;
    }
    return low && task_of(&items[low - 1]) == task_id.value ? &items[low - 1] : NULL;
}

static void add_unstarted(void *context, const struct run *run, size_t order)
{
    (void)order;
    const struct supplement *supplement = context;
    struct collection *collection = supplement->collection;
    const struct kept_run *last = last_run_of(supplement, run->array_task_id);
    struct run next = *run;
    if (last ? !last->is_requeued : !supplement->whole_array)
        return;
    next.cluster = collection->items[0].cluster;
    if (last)
        next.restart = known_int(
            collection_at(collection, (size_t)(last - collection->items))->restart.value + 1);
    collection_add(collection, &next, collection->items[0].order);
}

static int64_t submission_of(const struct kept_run *kept)
{
    return kept->is_task ? kept->group_id : kept->job_id;
}

void collection_add_unstarted(struct collection *collection, bool whole_array)
{
    const struct kept_run *items = collection->items;
    int64_t tasks = 0;
    bool awaits_rerun = false;
    for (size_t i = 0; i < collection->count; i++) {
        if (submission_of(&items[i]) != submission_of(&items[0]))
            return;
        bool is_last = i + 1 == collection->count || items[i + 1].job_id != items[i].job_id;
        tasks += is_last;
        awaits_rerun |= is_last && items[i].is_requeued;
    }
    if (!tasks || (!awaits_rerun && !(whole_array && tasks < collection->array_size)))
        return;
    const struct run *first = collection_load(collection, &items[0], &collection->arena);
    if (!first->is_from_store)
        return;
    struct supplement supplement = {collection, collection->count, whole_array};
    slurm_scan_unstarted(&(struct scan){.visit = add_unstarted, .context = &supplement}, first);
    collection_sort(collection, 0);
}
