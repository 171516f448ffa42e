#include "cli/doctor/captured.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/read/store_scan.h"

/* A node that could not ask the controller goes by its own clock. */
#define CLOCK_SLACK_S 60

static const char *keep_text(struct arena *arena, const char *text)
{
    return must(arena_printf(arena, "%s", text ? text : ""));
}

static void add(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct captured *captured = context;
    struct arena *arena = &captured->arena;
    if (!run->start_at.known)
        return;
    const char **nodes = must(arena_alloc(arena, run->per_node_count, sizeof *nodes));
    for (size_t i = 0; i < run->per_node_count; i++)
        nodes[i] = keep_text(arena, run->per_node[i].usage.node);
    captured->runs = must(arena_grow(arena, captured->runs, captured->count, &captured->capacity,
                                     sizeof *captured->runs));
    captured->runs[captured->count++] = (struct captured_run){
        .job_id = run->job_id.value,
        .uid = run->uid.value,
        .start_at = run->start_at.value,
        .cluster = keep_text(arena, run->cluster),
        .lacks_end = run->phase != PHASE_ENDED,
        .nodes = nodes,
        .node_count = run->per_node_count,
    };
    if (run->start_at.value < int_or(captured->first_start_at, INT64_MAX))
        captured->first_start_at = run->start_at;
}

static int by_job_id(const void *left, const void *right)
{
    return compare_numbers(((const struct captured_run *)left)->job_id,
                           ((const struct captured_run *)right)->job_id);
}

bool captured_read(struct captured *captured, const struct store *store, int64_t since)
{
    struct uids users;
    if (!store_users(&users, &captured->arena, store))
        return false;
    struct scan scan = {.visit = add, .context = captured};
    store_scan(&scan, store, &users, &(struct selection){.since = known_int(since)});
    if (captured->count)
        qsort(captured->runs, captured->count, sizeof *captured->runs, by_job_id);
    return !scan.failed;
}

static bool may_be(const struct captured_run *capture, const struct run *run)
{
    bool is_elsewhere =
        *capture->cluster && run->cluster && strcasecmp(capture->cluster, run->cluster) != 0;
    return capture->uid == run->uid.value && !is_elsewhere &&
           capture->start_at >= run->start_at.value - CLOCK_SLACK_S &&
           capture->start_at <= run->end_at.value + CLOCK_SLACK_S;
}

const struct captured_run *captured_find(const struct captured *captured, const struct run *run)
{
    const struct captured_run key = {.job_id = run->job_id.value}, *nearest = NULL;
    const struct captured_run *at =
        captured->count ? bsearch(&key, captured->runs, captured->count, sizeof key, by_job_id)
                        : NULL;
    if (!at)
        return NULL;
    while (at > captured->runs && at[-1].job_id == key.job_id)
        at--;
    int64_t start = run->start_at.value;
    for (; at < captured->runs + captured->count && at->job_id == key.job_id; at++)
        if (may_be(at, run) &&
            (!nearest || llabs(at->start_at - start) < llabs(nearest->start_at - start)))
            nearest = at;
    return nearest;
}

static int name_against_node(const void *name, const void *node)
{
    return strverscmp(name, *(const char *const *)node);
}

bool captured_has_node(const struct captured_run *run, const char *node)
{
    return bsearch(node, run->nodes, run->node_count, sizeof *run->nodes, name_against_node);
}
