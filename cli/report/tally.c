/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/tally.h"

#include <search.h>
#include <stdlib.h>

#include "cli/env/message.h"

#define FIRST_CAPACITY 64
/* Of a table that has all groups, and of a list that has the first few. */
#define USER_BYTES_IN_FULL ((size_t)8 * MIB)
#define USER_BYTES_IN_SHORT ((size_t)512 * KIB)
/* Slurm takes no longer name for a job. */
#define MAX_NAME_BYTES 1024
#define USERS_IN_A_LIST 4
/* Of one user in the store, where a short line of a capture can name 65,536 nodes. */
#define MAX_UNREPORTED_NODES (1 << 18)

struct tally tally_of(const struct grouping *grouping, size_t limit)
{
    return (struct tally){.grouping = grouping,
                          .order = grouping->order,
                          .limit = limit,
                          .user_bytes = limit ? USER_BYTES_IN_SHORT : USER_BYTES_IN_FULL};
}

static int compare_texts(const char *a, const char *b)
{
    return a && b ? strncmp(a, b, MAX_NAME_BYTES) : !a - !b;
}

/* A group starts with its key. */
static int by_key(const void *left, const void *right)
{
    const struct group_key *a = left, *b = right;
    int order = compare_texts(a->name, b->name);
    order = order ? order : compare_texts(a->user, b->user);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

/* Threads add in any order, which changes a double's last digits. Those must not break a tie. */
static float rank_of(const struct group *group, enum group_order order)
{
    switch (order) {
    case ORDER_MOST_LOST:
        return (float)sums_lost(&group->sums);
    case ORDER_MOST_HELD:
        return (float)sums_held(&group->sums);
    case ORDER_MOST_RUNS:
        return (float)group->sums.runs;
    default:
        return 0;
    }
}

static int by_rank(const void *left, const void *right, void *tally)
{
    const struct group *a = *(const struct group *const *)left,
                       *b = *(const struct group *const *)right;
    enum group_order order = ((const struct tally *)tally)->order;
    float rank_a = rank_of(a, order), rank_b = rank_of(b, order);
    if (a->tier != b->tier)
        return a->tier < b->tier ? -1 : 1;
    return rank_a != rank_b ? (rank_a > rank_b ? -1 : 1) : by_key(a, b);
}

static void sort_range(struct tally *tally, size_t first, size_t end)
{
    if (end > first)
        qsort_r(tally->groups + first, end - first, sizeof(struct group *), by_rank, tally);
}

void tally_sort(struct tally *tally)
{
    sort_range(tally, 0, tally->count);
}

void tally_sort_fairly(struct tally *tally, size_t rows)
{
    tally_sort(tally);
    if (tally->count <= rows)
        return;
    for (size_t i = 0; i < tally->count; i++) {
        struct group *group = tally->groups[i];
        group->tier = group->maker ? group->maker->ranked++ / (rows / USERS_IN_A_LIST) : 0;
    }
    tally_sort(tally);
    for (size_t i = 0; i < rows; i++)
        tally->groups[i]->tier = 0;
    sort_range(tally, 0, rows);
}

static void disown(struct group *group)
{
    if (group->maker) {
        group->maker->groups--;
        group->maker->bytes -= group->bytes;
    }
    group->maker = NULL;
}

static void drop_from(struct tally *tally, size_t kept)
{
    while (tally->count > kept) {
        struct group *group = tally->groups[--tally->count];
        tdelete(group, &tally->tree, by_key);
        if (tally->release && group->more)
            tally->release(group->more);
        disown(group);
        free(group);
    }
}

/* A share starts with its uid. */
static int by_uid(const void *left, const void *right)
{
    return compare_numbers(*(const int64_t *)left, *(const int64_t *)right);
}

static struct user_share *share_of(struct tally *tally, int64_t uid)
{
    struct user_share *const *found = tfind(&uid, &tally->users, by_uid);
    if (found)
        return *found;
    struct user_share *share = must(calloc(1, sizeof *share));
    share->uid = uid;
    must(tsearch(share, &tally->users, by_uid));
    return share;
}

static struct group *add_group(struct tally *tally, struct group_key key)
{
    if (tally->count == tally->capacity) {
        tally->capacity = tally->capacity ? 2 * tally->capacity : FIRST_CAPACITY;
        tally->groups = must(reallocarray(tally->groups, tally->capacity, sizeof(struct group *)));
    }
    size_t name_length = key.name ? strnlen(key.name, MAX_NAME_BYTES) : 0;
    size_t user_length = key.user ? strnlen(key.user, MAX_NAME_BYTES) : 0;
    size_t bytes = sizeof(struct group) + name_length + user_length + 2;
    struct group *group = must(calloc(1, bytes));
    char *user = group->texts + name_length + 1;
    group->key.name = key.name ? memcpy(group->texts, key.name, name_length) : NULL;
    group->key.user = key.user ? memcpy(user, key.user, user_length) : NULL;
    group->key.id = key.id;
    group->bytes = bytes;
    must(tsearch(group, &tally->tree, by_key));
    return tally->groups[tally->count++] = group;
}

/* Whether the user's own groups take more than one in `parts` of what they may. */
static bool has_more_than(const struct tally *tally, const struct user_share *share, size_t parts)
{
    return share->groups > 1 && (share->bytes > tally->user_bytes / parts ||
                                 (tally->limit && share->groups > tally->limit / 2 / parts));
}

static void halve_share(struct tally *tally, const struct user_share *share)
{
    size_t first = tally->count;
    for (size_t i = tally->count; i-- > 0;) {
        struct group *group = tally->groups[i];
        if (group->maker == share) {
            tally->groups[i] = tally->groups[--first];
            tally->groups[first] = group;
        }
    }
    sort_range(tally, first, tally->count);
    struct sums rest = {0};
    for (; has_more_than(tally, share, 2); drop_from(tally, tally->count - 1))
        sums_add(&rest, &tally->groups[tally->count - 1]->sums);
    tally->has_dropped = true;
    if (tally->release)
        return;
    const char *user = tally->groups[first]->key.user;
    struct group_key key = {TALLY_OTHERS, user && !tally->grouping->per_user ? TALLY_OTHERS : user,
                            0};
    struct group *const *found = tfind(&key, &tally->tree, by_key);
    sums_add(&(found ? *found : add_group(tally, key))->sums, &rest);
}

static struct group *group_for(struct tally *tally, struct group_key key, const struct run *run)
{
    int64_t uid = int_or(run->uid, -1);
    struct group *const *found = tfind(&key, &tally->tree, by_key);
    if (found) {
        if ((*found)->maker && (*found)->maker->uid != uid)
            disown(*found);
        return *found;
    }
    struct user_share *share = share_of(tally, uid);
    if (has_more_than(tally, share, 1)) {
        halve_share(tally, share);
        return group_for(tally, key, run);
    }
    if (tally->limit && tally->count >= 2 * tally->limit) {
        tally_sort(tally);
        drop_from(tally, tally->limit);
        tally->has_dropped = true;
    }
    struct group *group = add_group(tally, key);
    group->maker = share;
    share->groups++;
    share->bytes += group->bytes;
    return group;
}

static void add_parts(struct tally *tally, const struct run *run, const struct sums *sums)
{
    struct user_share *share = share_of(tally, int_or(run->uid, -1));
    bool lists_nodes = tally->grouping->divide == parts_by_node && run->is_from_store &&
                       (run->missing_nodes || run->approximate || !run->per_node_count ||
                        !run->per_node->usage.node);
    bool is_too_many = lists_nodes && share->unreported > MAX_UNREPORTED_NODES;
    struct parts parts = is_too_many ? (struct parts){&(struct part){.key = TALLY_OTHERS}, 1}
                                     : tally->grouping->divide(&tally->scratch, run);
    share->unreported += lists_nodes ? parts.count : 0;
    tally->has_dropped |= is_too_many;
    parts_share(&parts, sums);
    for (size_t i = 0; i < parts.count; i++)
        sums_add(&group_for(tally, (struct group_key){.name = parts.items[i].key}, run)->sums,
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
        group = group_for(tally, key, run);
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
    tdestroy(tally->users, free);
    free(tally->groups);
    arena_free(&tally->scratch);
}
