#include "shared/run/from_usage.h"

#include <stdlib.h>

#include "shared/slurm/hostlist.h"

static const char *node_of(const struct snapshot *snapshot)
{
    return snapshot->usage.node ? snapshot->usage.node : "";
}

/* A repeated epilog finds a node idle or unmeasured, which must not hide what it ran. */
static int worth(const struct snapshot *snapshot)
{
    if (!usage_is_measured(&snapshot->usage))
        return snapshot->kind == SNAPSHOT_END ? 2 : 0;
    if (snapshot->usage.cpu_source == SOURCE_NO_STEPS)
        return 1;
    return snapshot->kind == SNAPSHOT_END ? 4 : 3;
}

/* By node, with each node's best snapshot last. */
static int by_node(const void *left, const void *right)
{
    const struct snapshot *a = *(const struct snapshot *const *)left;
    const struct snapshot *b = *(const struct snapshot *const *)right;
    int order = strverscmp(node_of(a), node_of(b));
    if (order || (order = worth(a) - worth(b)))
        return order;
    order = compare_numbers(a->usage.measured_at.value, b->usage.measured_at.value);
    return order ? order : compare_numbers(a - b, 0);
}

/* The site reads usage about twice a minute, and not once more at the end. */
static bool reaches_the_end(const struct run *run, const struct snapshot *snapshot)
{
    int64_t seen_s = units_parse_duration(record_get(&snapshot->record, "RunTime")).value;
    return run->phase == PHASE_ENDED && run->elapsed_s.value - seen_s <= 120 + seen_s / 20;
}

static bool choose_nodes(struct run *run, struct arena *arena, const struct snapshot *snapshots[],
                         size_t count)
{
    qsort(snapshots, count, sizeof *snapshots, by_node);
    struct run_node *nodes = arena_alloc(arena, count, sizeof *nodes);
    if (!nodes)
        return false;
    run->per_node = nodes;
    for (size_t i = 0; i < count; i++) {
        const struct snapshot *best = snapshots[i];
        bool foreign = best->kind == SNAPSHOT_FOREIGN;
        if ((i + 1 < count && strcmp(node_of(best), node_of(snapshots[i + 1])) == 0) ||
            (foreign && (run->per_node_count || !usage_is_measured(&best->usage) ||
                         snapshots[count - 1]->kind != SNAPSHOT_FOREIGN)))
            continue;
        struct run_node *node = &nodes[run->per_node_count++];
        node->usage = best->usage;
        node->finished = foreign ? reaches_the_end(run, best)
                                 : best->kind == SNAPSHOT_END && !best->usage.stops_early.value;
        run->approximate = foreign;
        if (int_or(run->nodes, 0) == 1) {
            node->usage.node = node->usage.node ? node->usage.node : run->node_list;
            node->usage.cpus = run->cpus;
            node->usage.mem_alloc_bytes = run->mem_alloc_bytes;
        }
    }
    return true;
}

static int name_against_node(const void *name, const void *node)
{
    const char *other = ((const struct run_node *)node)->usage.node;
    return strverscmp(name, other ? other : "");
}

static bool find_missing(struct run *run, struct arena *arena)
{
    if (!run->per_node_count || run->approximate ||
        int_or(run->nodes, 0) <= (int64_t)run->per_node_count)
        return true;
    run->missing_count = (size_t)run->nodes.value - run->per_node_count;
    struct hostlist hosts;
    if (!run->node_list || !hostlist_expand(&hosts, arena, run->node_list))
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < hosts.count; i++)
        if (!bsearch(hosts.names[i], run->per_node, run->per_node_count, sizeof *run->per_node,
                     name_against_node))
            hosts.names[kept++] = hosts.names[i];
    hosts.count = kept;
    return !kept || (run->missing_nodes = hostlist_fold(&hosts, arena));
}

#define SUM(run, member) sum_at(run, offsetof(struct node_usage, member))

static maybe_int sum_at(const struct run *run, size_t offset)
{
    int64_t total = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const maybe_int *figure = (const void *)((const char *)&run->per_node[i].usage + offset);
        if (!figure->known || (total += figure->value) > UNITS_MAX)
            return UNKNOWN_INT;
    }
    return run->per_node_count ? known_int(total) : UNKNOWN_INT;
}

/* The seconds of the run that a node's figures cover. */
static int64_t covered_s(const struct run *run, const struct run_node *node)
{
    if (node->finished || !run->start_at.known || !node->usage.measured_at.known)
        return run->elapsed_s.value;
    return max(0, min(run->elapsed_s.value, node->usage.measured_at.value - run->start_at.value));
}

static maybe_real cpu_efficiency(const struct run *run)
{
    if (!run->cpu_us.known || !run->cpus.known || !run->elapsed_s.known)
        return UNKNOWN_REAL;
    maybe_int counted = SUM(run, cpus);
    bool own_counts = counted.known && (run->missing_count || counted.value == run->cpus.value);
    double share = (double)run->cpus.value / (double)(run->per_node_count + run->missing_count);
    double held = 0, cpus = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        double node_cpus = own_counts ? (double)run->per_node[i].usage.cpus.value : share;
        held += node_cpus * (double)covered_s(run, &run->per_node[i]);
        cpus += node_cpus;
    }
    /* Slurm counts whole seconds, which must not put a short job over 100%. */
    double used = (double)run->cpu_us.value / (double)USEC_PER_SEC;
    if (held <= 0)
        return UNKNOWN_REAL;
    return known_real(used > held && used <= held + cpus ? 1 : used / held);
}

static void find_fullest(struct run *run)
{
    double highest = -1;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct run_node *node = &run->per_node[i];
        int64_t limit = int_or(run_node_limit(run, &node->usage), 0);
        double fullness =
            (double)node->usage.mem_peak_bytes.value / (double)(limit ? limit : UNITS_MAX);
        if (!node->usage.mem_peak_bytes.known || fullness <= highest)
            continue;
        highest = fullness;
        run->fullest = node;
        run->mem_efficiency = limit ? known_real(fullness) : UNKNOWN_REAL;
    }
    /* The site's files do not say whose memory MaxRAM is when a job has several nodes. */
    if (!run->mem_peak_bytes.known || (run->approximate && int_or(run->nodes, 0) != 1)) {
        run->fullest = NULL;
        run->mem_efficiency = UNKNOWN_REAL;
    }
}

static void sum_gpus(struct run *run)
{
    double permille = 0, watched = 0;
    bool energy_known = true;
    int64_t devices = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        devices += (int64_t)node->gpu_count;
        for (size_t j = 0; j < node->gpu_count; j++) {
            permille += (double)int_or(node->gpus[j].util_permille, 0);
            watched += node->gpus[j].util_permille.known;
            energy_known &= node->gpus[j].energy_mj.known;
            run->gpu_energy_mj = maybe_add(run->gpu_energy_mj, node->gpus[j].energy_mj);
        }
    }
    if (watched > 0)
        run->gpu_utilisation = known_real(permille / watched / 1000);
    if (!energy_known || (devices < run->gpus.value && !run->missing_count))
        run->gpu_energy_mj = UNKNOWN_INT;
}

bool run_read_usage(struct run *run, struct arena *arena, const struct snapshot *snapshots[],
                    size_t count)
{
    if (!choose_nodes(run, arena, snapshots, count) || !find_missing(run, arena))
        return false;
    run->complete = run->phase == PHASE_ENDED && run->per_node_count && !run->missing_count;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        run->complete &= run->per_node[i].finished;
        run->threads_per_core = maybe_max(run->threads_per_core, node->threads_per_core);
        if (node->measured_at.known &&
            node->measured_at.value < int_or(run->measured_at, INT64_MAX))
            run->measured_at = node->measured_at;
    }
    run->cpu_us = SUM(run, cpu_us);
    run->mem_peak_bytes = SUM(run, mem_peak_bytes);
    run->mem_peak_with_cache_bytes = SUM(run, mem_peak_with_cache_bytes);
    run->oom_kills = SUM(run, oom_kills);
    run->read_bytes = SUM(run, read_bytes);
    run->write_bytes = SUM(run, write_bytes);
    run->cpu_efficiency = cpu_efficiency(run);
    find_fullest(run);
    sum_gpus(run);
    return true;
}
