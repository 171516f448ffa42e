/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/checks.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/pilot.h"
#include "cli/read/store.h"
#include "cli/read/store_scan.h"
#include "cli/sacct/sacct.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/user/run/run.h"
#include "shared/user/text/human.h"

/* A node that could not ask the controller goes by its own clock. */
#define CLOCK_SLACK_S 60
/* A run that ended more lately may still be on its way to the store. */
#define SETTLING_S 15
#define NODES_EXPLAINED 10

/* A run that the store has, and from which of its nodes. */
struct captured_run {
    int64_t job_id;
    int64_t uid;
    int64_t start_at;
    const char *cluster;
    bool lacks_end;
    const char **nodes; /* by name */
    size_t node_count;
};

struct captured {
    struct captured_run *runs; /* by job id */
    size_t count;
    size_t capacity;
    maybe_int first_start_at;
};

static const char *keep_text(const char *text)
{
    return must(arena_printf(&check_arena, "%s", text ? text : ""));
}

static void add(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct captured *captured = context;
    if (!run->start_at.known)
        return;
    const char **nodes = must(arena_alloc(&check_arena, run->per_node_count, sizeof *nodes));
    for (size_t i = 0; i < run->per_node_count; i++)
        nodes[i] = keep_text(run->per_node[i].usage.node);
    captured->runs = must(arena_grow(&check_arena, captured->runs, captured->count,
                                     &captured->capacity, sizeof *captured->runs));
    captured->runs[captured->count++] = (struct captured_run){
        .job_id = run->job_id.value,
        .uid = run->uid.value,
        .start_at = run->start_at.value,
        .cluster = keep_text(run->cluster),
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

static bool may_be(const struct captured_run *capture, const struct run *run)
{
    bool is_elsewhere =
        *capture->cluster && run->cluster && strcasecmp(capture->cluster, run->cluster) != 0;
    return capture->uid == run->uid.value && !is_elsewhere &&
           capture->start_at >= run->start_at.value - CLOCK_SLACK_S &&
           capture->start_at <= run->end_at.value + CLOCK_SLACK_S;
}

/* The capture of a run that sacct gave, or NULL. */
static const struct captured_run *captured_find(const struct captured *captured,
                                                const struct run *run)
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

static int by_text(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

struct node_tally {
    const char *name;
    size_t runs;
    size_t lost;
    int64_t last_lost_at;
    struct short_text last_lost_job;
};

struct coverage {
    const struct store *store;
    int64_t settled_at;
    struct captured captured;
    struct arena scratch; /* for one run */
    void *tree;
    struct node_tally **nodes;
    size_t node_count;
    size_t node_capacity;
    size_t compared;
    size_t lacking;
    size_t outside_pilot;
    size_t before_first; /* these started before any capture, and so before the install */
    size_t closed;       /* these are of users whose folders the caller cannot read */
};

int64_t coverage_since;

static int by_name(const void *left, const void *right)
{
    return strverscmp(((const struct node_tally *)left)->name,
                      ((const struct node_tally *)right)->name);
}

static struct node_tally *tally_of(struct coverage *coverage, const char *name)
{
    struct node_tally *const *found =
        tfind(&(struct node_tally){.name = name}, &coverage->tree, by_name);
    if (found)
        return *found;
    struct node_tally *node = must(arena_alloc(&check_arena, 1, sizeof *node));
    node->name = must(arena_printf(&check_arena, "%s", name));
    must(tsearch(node, &coverage->tree, by_name));
    coverage->nodes = must(arena_grow(&check_arena, coverage->nodes, coverage->node_count,
                                      &coverage->node_capacity, sizeof node));
    return coverage->nodes[coverage->node_count++] = node;
}

static bool is_closed(const struct store *store, const struct run *run)
{
    int folder = store_open_user(store, (uid_t)run->uid.value);
    if (folder >= 0)
        close(folder);
    return folder < 0 && errno == EACCES;
}

static bool was_pruned(const struct store *store, const struct run *run)
{
    int folder = store_open_user(store, (uid_t)run->uid.value);
    if (folder < 0)
        return false;
    int64_t cutoff = totals_marked(folder).cutoff;
    close(folder);
    return run->end_at.value < cutoff;
}

/* It is the first node that writes a run's ending. */
static bool tally_nodes(struct coverage *coverage, const struct run *run,
                        const struct captured_run *capture)
{
    struct hostlist hosts = {0};
    bool lacks = !capture;
    arena_reset(&coverage->scratch);
    if (!hostlist_expand(&hosts, &coverage->scratch, run->node_list))
        return lacks;
    for (size_t i = 0; i < hosts.count; i++) {
        struct node_tally *node = tally_of(coverage, hosts.names[i]);
        node->runs++;
        if (capture && !(i == 0 && capture->lacks_end) &&
            bsearch(&node->name, capture->nodes, capture->node_count, sizeof node->name, by_text))
            continue;
        lacks = true;
        node->lost++;
        if (run->end_at.value >= node->last_lost_at) {
            node->last_lost_at = run->end_at.value;
            node->last_lost_job = run_label(run);
        }
    }
    return lacks;
}

/* A node that died could not have reported. */
static bool should_be_captured(const struct coverage *coverage, const struct run *run)
{
    return run->start_at.known && run->node_list && int_or(run->end_at, 0) >= coverage_since &&
           run->end_at.value <= coverage->settled_at && !run_is(run, "NODE_FAIL") &&
           !run_is(run, "BOOT_FAIL");
}

static void compare(void *context, const struct run *run)
{
    struct coverage *coverage = context;
    if (!should_be_captured(coverage, run))
        return;
    const struct captured_run *capture = captured_find(&coverage->captured, run);
    if (pilot_leaves_out(run->uid, run->partition)) {
        coverage->outside_pilot++;
    } else if (!capture && is_closed(coverage->store, run)) {
        coverage->closed++;
    } else if (!capture && run->start_at.value < int_or(coverage->captured.first_start_at, 0)) {
        coverage->before_first++;
    } else if (capture || !was_pruned(coverage->store, run)) {
        coverage->compared++;
        coverage->lacking += tally_nodes(coverage, run, capture);
    }
}

static int worst_first(const void *left, const void *right)
{
    const struct node_tally *a = *(const struct node_tally *const *)left;
    const struct node_tally *b = *(const struct node_tally *const *)right;
    int order = compare_numbers((int64_t)b->lost, (int64_t)a->lost);
    return order ? order : by_name(a, b);
}

static void name_the_nodes(struct coverage *coverage)
{
    struct hostlist others = {
        must(arena_alloc(&check_arena, coverage->node_count, sizeof *others.names)), 0};
    if (coverage->node_count)
        qsort(coverage->nodes, coverage->node_count, sizeof *coverage->nodes, worst_first);
    for (size_t i = 0; i < coverage->node_count && coverage->nodes[i]->lost; i++) {
        const struct node_tally *node = coverage->nodes[i];
        if (i < NODES_EXPLAINED)
            finding_say(FINDING_NOTE, "node-loses-captures",
                        "%s lost %zu of its %zu, the last being job %s at %s", node->name,
                        node->lost, node->runs, node->last_lost_job.text,
                        human_moment(node->last_lost_at).text);
        else
            others.names[others.count++] = node->name;
    }
    qsort(others.names, others.count, sizeof *others.names, by_text);
    if (others.count)
        finding_say(FINDING_NOTE, "more-nodes-lose-captures", "these lost some too: %s",
                    (const char *)must((char *)hostlist_fold(&others, &check_arena)));
}

static void say_findings(struct coverage *coverage)
{
    struct short_text since = human_moment(coverage_since);
    if (coverage->outside_pilot)
        finding_say(FINDING_NOTE, "outside-the-pilot", "left out, as %s: %zu run%s",
                    pilot_in_words(), coverage->outside_pilot,
                    human_plural((int64_t)coverage->outside_pilot));
    if (coverage->before_first)
        finding_say(FINDING_NOTE, "before-the-install",
                    "left out, as they started before the first capture at %s: %zu run%s",
                    human_moment(coverage->captured.first_start_at.value).text,
                    coverage->before_first, human_plural((int64_t)coverage->before_first));
    if (coverage->closed) {
        finding_say(coverage->compared ? FINDING_NOTE : FINDING_FAULT, "folders-closed",
                    "left out, as you cannot read their owners' folders: %zu run%s",
                    coverage->closed, human_plural((int64_t)coverage->closed));
        finding_fix("run this as a member of the store's group");
    }
    if (coverage->lacking) {
        finding_say(FINDING_FAULT, "captures-missing",
                    "a capture is missing for %zu of the %zu run%s that sacct has since %s",
                    coverage->lacking, coverage->compared,
                    human_plural((int64_t)coverage->compared), since.text);
        finding_fix("run \"sreceipt doctor\" as root on the nodes below, and look for "
                    "\"sreceipt\" in their slurmd's log");
        name_the_nodes(coverage);
    } else if (coverage->compared) {
        finding_say(FINDING_OK, "covered",
                    "every node left a capture of the %zu run%s that sacct has since %s",
                    coverage->compared, human_plural((int64_t)coverage->compared), since.text);
    } else {
        finding_say(FINDING_NOTE, "nothing-to-compare", "sacct has no run since %s to compare",
                    since.text);
    }
}

void check_coverage(void)
{
    struct coverage coverage = {.store = store_open(true), .settled_at = time(NULL) - SETTLING_S};
    if (!coverage.store) {
        finding_say(FINDING_FAULT, "no-store", "there is no store to compare sacct with");
        return;
    }
    /* The day before tells an outage at the period's start from the time before the install. */
    struct selection days = {.since = known_int(coverage_since - SEC_PER_DAY)};
    struct captured *captured = &coverage.captured;
    struct scan scan = {.visit = add, .context = captured};
    struct uids users;
    scan.failed = !store_users(&users, &check_arena, coverage.store);
    store_scan(&scan, coverage.store, &users, &days);
    if (captured->count)
        qsort(captured->runs, captured->count, sizeof *captured->runs, by_job_id);
    if (scan.failed)
        finding_say(FINDING_NOTE, "captures-unreadable",
                    "some captures could not be read, and count as missing");
    struct run_sink sink = {.visit = compare, .context = &coverage};
    struct sacct_period period = {.since = known_int(coverage_since)};
    struct error error;
    if (sacct_read_period(&sink, &period, &error) == ANSWER_WHOLE)
        say_findings(&coverage);
    else
        finding_say(FINDING_FAULT, "no-accounts", "%s", error.text);
}
