/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/from_snapshots.h"

#include <stdlib.h>

#include "shared/core/slurm/hostlist.h"
#include "shared/user/run/profile.h"
#include "shared/user/run/programs.h"
#include "shared/user/run/shares.h"

/* A user can edit a capture, and a few bytes of a host list can stand for megabytes of names. Past
 * these limits, the missing nodes are only counted. */
#define MAX_NAMED_MISSING 4096
#define MAX_MISSING_LIST_BYTES 4096

static const char *node_of(const struct snapshot *snapshot)
{
    return snapshot->usage.node ? snapshot->usage.node : "";
}

/* What a snapshot tells of its node's usage, worst first. A repeated epilog finds a node idle or
 * unmeasured, which must not hide what it ran. */
enum usage_rank {
    RANK_NOTHING_YET,
    RANK_IDLE,
    RANK_ENDED_UNMEASURED,
    RANK_MEASURED_SO_FAR,
    RANK_MEASURED_TO_THE_END,
};

static enum usage_rank rank_of(const struct snapshot *snapshot)
{
    bool ended = snapshot->kind == SNAPSHOT_END;
    if (!usage_is_measured(&snapshot->usage))
        return ended ? RANK_ENDED_UNMEASURED : RANK_NOTHING_YET;
    if (snapshot->usage.cpu_source == SOURCE_NO_STEPS)
        return RANK_IDLE;
    return ended ? RANK_MEASURED_TO_THE_END : RANK_MEASURED_SO_FAR;
}

/* By node, with each node's best snapshot last. */
static int by_node(const void *left, const void *right)
{
    const struct snapshot *a = *(const struct snapshot *const *)left;
    const struct snapshot *b = *(const struct snapshot *const *)right;
    int order = strverscmp(node_of(a), node_of(b));
    if (!order)
        order = compare_numbers(rank_of(a), rank_of(b));
    if (!order)
        order = compare_numbers(a->usage.measured_at.value, b->usage.measured_at.value);
    return order ? order : compare_numbers(a - b, 0);
}

/* The site reads usage about twice a minute, and not once more at the end. */
static bool reaches_the_end(const struct run *run, const struct snapshot *snapshot)
{
    int64_t seen_s = units_parse_duration(record_get(&snapshot->record, "RunTime")).value;
    return run->phase == PHASE_ENDED && run->elapsed_s.value - seen_s <= 120 + seen_s / 20;
}

static bool covers_the_run(const struct snapshot *snapshot)
{
    const struct node_usage *usage = &snapshot->usage;
    return snapshot->kind == SNAPSHOT_END && !usage->stops_early.value && usage->gap == GAP_NONE;
}

/* `snapshots` are sorted by node. A site's snapshot counts only if there is none of our own. */
static bool speaks_for_its_node(const struct snapshot *const snapshots[], size_t count,
                                size_t index)
{
    const struct snapshot *snapshot = snapshots[index];
    bool is_last = index + 1 == count;
    if (snapshot->kind == SNAPSHOT_FOREIGN)
        return is_last && usage_is_measured(&snapshot->usage);
    return is_last || strcmp(node_of(snapshot), node_of(snapshots[index + 1])) != 0;
}

/* Where a container's client lasted for most of the run, the figures are only of its waiting. */
static void allow_for_containers(const struct run *run, struct run_node *node)
{
    struct node_usage *usage = &node->usage;
    for (size_t i = 0; i < usage->program_count; i++) {
        const struct program_usage *program = &usage->programs[i];
        int64_t length_s = int_or(program->end_s, run->elapsed_s.value) - program->start_s.value;
        if (!program_runs_containers(program))
            continue;
        usage->gap = usage->gap == GAP_NONE ? GAP_CONTAINER : usage->gap;
        node->finished = false;
        if (2 * length_s <= run->elapsed_s.value)
            continue;
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
            if (figure != FIGURE_OOM_KILLS)
                usage->figures[figure] = UNKNOWN_INT;
        usage->timeline = (struct timeline){0};
        usage->profile = (struct profile_text){0};
    }
}

static void choose_nodes(struct run *run, struct run_node nodes[],
                         const struct snapshot *snapshots[], size_t count)
{
    qsort(snapshots, count, sizeof *snapshots, by_node);
    run->per_node = nodes;
    for (size_t i = 0; i < count; i++) {
        if (!speaks_for_its_node(snapshots, count, i))
            continue;
        const struct snapshot *best = snapshots[i];
        struct run_node *node = &nodes[run->per_node_count++];
        run->approximate = best->kind == SNAPSHOT_FOREIGN;
        node->usage = best->usage;
        node->finished = run->approximate ? reaches_the_end(run, best) : covers_the_run(best);
        allow_for_containers(run, node);
        if (int_or(run->nodes, 0) == 1 && !run->has_shrunk) {
            node->usage.node = node->usage.node ? node->usage.node : run->node_list;
            node->usage.cpus = run->cpus;
            node->usage.mem_alloc_bytes = run->mem_alloc_bytes;
        }
    }
}

/* A node that ran no step never learns its share of the job. If it is the only such node, its
 * share is what the others leave. `offset` is that of the share in struct node_usage. */
static void derive_last_share(const struct run *run, struct run_node nodes[], size_t offset,
                              maybe_int whole)
{
    maybe_int *lacking = NULL;
    int64_t left = int_or(whole, 0);
    for (size_t i = 0; i < run->per_node_count && left > 0; i++) {
        maybe_int *share = (void *)((char *)&nodes[i].usage + offset);
        if (share->known)
            left -= share->value;
        else if (lacking)
            return;
        else
            lacking = share;
    }
    if (lacking && left > 0 && int_or(run->nodes, 0) == (int64_t)run->per_node_count)
        *lacking = known_int(left);
}

/* Where the node that saw the start was itself given up, no record has the first allocation. The
 * nodes' own shares then add up to it. */
static void add_up_first_allocation(struct run *run)
{
    if (!run->has_shrunk || int_or(run->nodes, 0) >= (int64_t)run->per_node_count)
        return;
    run->nodes = known_int((int64_t)run->per_node_count);
    int64_t last_cpus = int_or(run->cpus, 0);
    run->cpus = run->mem_alloc_bytes = known_int(0);
    int64_t gpus = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        run->cpus =
            run->cpus.known && node->cpus.known ? maybe_add(run->cpus, node->cpus) : UNKNOWN_INT;
        run->mem_alloc_bytes = run->mem_alloc_bytes.known && node->mem_alloc_bytes.known
                                   ? maybe_add(run->mem_alloc_bytes, node->mem_alloc_bytes)
                                   : UNKNOWN_INT;
        gpus += (int64_t)node->gpu_count;
    }
    run->gpus = maybe_max(run->gpus, known_int(gpus));
    double billing =
        (double)run->billing.value * (double)run->cpus.value / (double)max(1, last_cpus);
    bool known =
        run->billing.known && run->cpus.known && last_cpus > 0 && billing < (double)UNITS_MAX;
    run->billing = known ? known_int((int64_t)billing) : UNKNOWN_INT;
}

static int name_against_node(const void *name, const void *node)
{
    const char *other = ((const struct run_node *)node)->usage.node;
    return strverscmp(name, other ? other : "");
}

static const char *fold_missing(const struct run *run, struct arena *arena)
{
    struct hostlist hosts;
    if (!hostlist_expand_up_to(&hosts, arena, run->node_list,
                               run->per_node_count + MAX_NAMED_MISSING))
        return NULL;
    size_t kept = 0;
    for (size_t i = 0; i < hosts.count; i++)
        if (!bsearch(hosts.names[i], run->per_node, run->per_node_count, sizeof *run->per_node,
                     name_against_node))
            hosts.names[kept++] = hosts.names[i];
    hosts.count = kept;
    return kept ? hostlist_fold(&hosts, arena) : NULL;
}

static bool find_missing(struct run *run, struct arena *arena)
{
    if (!run->per_node_count || run->approximate ||
        int_or(run->nodes, 0) <= (int64_t)run->per_node_count)
        return true;
    run->missing_count = (size_t)run->nodes.value - run->per_node_count;
    struct arena scratch = {0};
    const char *folded = run->node_list ? fold_missing(run, &scratch) : NULL;
    bool is_named = folded && strlen(folded) <= MAX_MISSING_LIST_BYTES;
    if (is_named)
        run->missing_nodes = arena_copy(arena, folded, strlen(folded));
    arena_free(&scratch);
    return !is_named || run->missing_nodes;
}

static void combine_nodes(struct run *run)
{
    run->complete = run->phase == PHASE_ENDED && run->per_node_count && !run->missing_count;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        run->complete &= run->per_node[i].finished;
        run->threads_per_core = maybe_max(run->threads_per_core, node->threads_per_core);
        if (node->measured_at.known &&
            node->measured_at.value < int_or(run->measured_at, INT64_MAX))
            run->measured_at = node->measured_at;
        for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
            maybe_int own = node->figures[figure];
            run->figures[figure] =
                i ? figure_combine_nodes(figure, run->figures[figure], own) : own;
        }
    }
}

/* Unknown unless every device of the nodes that reported has it. */
static maybe_int gpu_energy(const struct run *run)
{
    maybe_int energy = UNKNOWN_INT;
    int64_t devices = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        for (size_t j = 0; j < node->gpu_count; j++, devices++) {
            if (!node->gpus[j].energy_mj.known)
                return UNKNOWN_INT;
            energy = maybe_add(energy, node->gpus[j].energy_mj);
        }
    }
    return devices < run->gpus.value && !run->missing_count ? UNKNOWN_INT : energy;
}

bool run_read_usage(struct run *run, struct arena *arena, const struct snapshot *snapshots[],
                    size_t count)
{
    struct run_node *nodes = arena_alloc(arena, count, sizeof *nodes);
    if (!nodes)
        return false;
    choose_nodes(run, nodes, snapshots, count);
    add_up_first_allocation(run);
    if (!find_missing(run, arena))
        return false;
    derive_last_share(run, nodes, offsetof(struct node_usage, cpus), run->cpus);
    derive_last_share(run, nodes, offsetof(struct node_usage, mem_alloc_bytes),
                      run->mem_alloc_bytes);
    combine_nodes(run);
    run->gpu_energy_mj = gpu_energy(run);
    shares_compute(run, nodes);
    run_merge_profile(run);
    return run_merge_programs(run, arena);
}
