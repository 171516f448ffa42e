#include "cli/report/tally.h"

#include <search.h>
#include <stdlib.h>

#include "cli/env/message.h"

#define FIRST_CAPACITY 64

struct tally tally_of(const struct grouping *grouping, size_t limit)
{
    return (struct tally){.grouping = grouping, .order = grouping->order, .limit = limit};
}

static int compare_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !a - !b;
}

/* A group starts with its key. */
static int by_key(const void *left, const void *right)
{
    const struct group_key *a = left, *b = right;
    int order = compare_texts(a->name, b->name);
    order = order ? order : compare_texts(a->user, b->user);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

static double rank_of(const struct group *group, enum group_order order)
{
    switch (order) {
    case ORDER_MOST_LOST:
        return sums_lost(&group->sums);
    case ORDER_MOST_HELD:
        return sums_held(&group->sums);
    case ORDER_MOST_RUNS:
        return (double)group->sums.runs;
    default:
        return 0;
    }
}

static int by_rank(const void *left, const void *right, void *tally)
{
    const struct group *a = *(const struct group *const *)left,
                       *b = *(const struct group *const *)right;
    enum group_order order = ((const struct tally *)tally)->order;
    double rank_a = rank_of(a, order), rank_b = rank_of(b, order);
    return rank_a != rank_b ? (rank_a > rank_b ? -1 : 1) : by_key(a, b);
}

void tally_sort(struct tally *tally)
{
    if (tally->count)
        qsort_r(tally->groups, tally->count, sizeof(struct group *), by_rank, tally);
}

static void drop_from(struct tally *tally, size_t kept)
{
    while (tally->count > kept) {
        struct group *group = tally->groups[--tally->count];
        tdelete(group, &tally->tree, by_key);
        if (tally->release && group->more)
            tally->release(group->more);
        free(group);
    }
}

static void make_room(struct tally *tally)
{
    if (tally->limit && tally->count >= 2 * tally->limit) {
        tally_sort(tally);
        drop_from(tally, tally->limit);
        tally->has_dropped = true;
    }
    if (tally->count < tally->capacity)
        return;
    tally->capacity = tally->capacity ? 2 * tally->capacity : FIRST_CAPACITY;
    tally->groups = must(reallocarray(tally->groups, tally->capacity, sizeof(struct group *)));
}

static struct group *group_for(struct tally *tally, struct group_key key)
{
    struct group *const *found = tfind(&key, &tally->tree, by_key);
    if (found)
        return *found;
    make_room(tally);
    size_t name_size = key.name ? strlen(key.name) + 1 : 0;
    size_t user_size = key.user ? strlen(key.user) + 1 : 0;
    struct group *group = must(calloc(1, sizeof *group + name_size + user_size));
    group->key.name = key.name ? memcpy(group->texts, key.name, name_size) : NULL;
    group->key.user = key.user ? memcpy(group->texts + name_size, key.user, user_size) : NULL;
    group->key.id = key.id;
    must(tsearch(group, &tally->tree, by_key));
    return tally->groups[tally->count++] = group;
}

static void add_parts(struct tally *tally, const struct run *run, const struct sums *sums)
{
    struct parts parts = tally->grouping->divide(&tally->scratch, run);
    parts_share(&parts, sums);
    for (size_t i = 0; i < parts.count; i++)
        sums_add(&group_for(tally, (struct group_key){.name = parts.items[i].key})->sums,
                 &parts.items[i].sums);
    if (parts.count)
        sums_add(&tally->total, sums);
}

struct group *tally_add(struct tally *tally, const struct run *run, const struct sums *sums)
{
    struct group *group = NULL;
    struct group_key key;
    tally->runs_seen += sums->runs;
    if (tally->grouping->divide) {
        add_parts(tally, run, sums);
    } else if (grouping_key(&key, &tally->scratch, tally->grouping, run)) {
        group = group_for(tally, key);
        sums_add(&group->sums, sums);
        sums_add(&tally->total, sums);
    }
    arena_reset(&tally->scratch);
    return group;
}

const struct group *tally_find(const struct tally *tally, struct group_key key)
{
    const struct group *const *found = tfind(&key, &tally->tree, by_key);
    return found ? *found : NULL;
}

void tally_free(struct tally *tally)
{
    drop_from(tally, 0);
    free(tally->groups);
    arena_free(&tally->scratch);
}
