/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/placements.h"

#include <signal.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/util/checksum.h"
#include "shared/user/diagnose/stalls.h"
#include "shared/user/run/gpus.h"
#include "shared/user/run/work.h"

#define ROOM ((size_t)1 << 18)
#define MAX_PLACEMENTS (ROOM / 4 * 3)
#define MAX_NODES 32768
#define MAX_NAME_BYTES 64
/* A wider run says next to nothing of any one node. */
#define MAX_RUN_NODES 64
#define MAX_ELAPSED_S ((1 << 28) - 1)
/* Nodes of one make differ a little in the memory that their kernels leave. */
#define MEMORY_STEP_BYTES (32 * GIB)

/* A slot of the table of nodes has a name's hash, with its index plus 1 in these bits. */
#define SLOT_INDEX UINT64_C(0xffff)
#define FIRST_SLOT_BITS 6

#define DIGIT_BITS 11
#define DIGIT_VALUES (1u << DIGIT_BITS)

/* Users whose uids differ by a multiple of this share a quota. */
#define QUOTA_COUNT 4093

struct placement_quota {
    size_t placements;
    size_t nodes_named; /* before any other user did */
    bool is_cut;        /* only the runs whose hash is below `bound` are kept */
    uint32_t bound;
};

static struct placement_quota *quota_of(const struct placements *placements, uint32_t uid)
{
    return &placements->quotas[uid % QUOTA_COUNT];
}

static bool is_kept(const struct placement_quota *quota, uint32_t run)
{
    return !quota->is_cut || run < quota->bound;
}

static size_t digit_of(const struct placement *placement, size_t offset, unsigned shift)
{
    uint32_t key;
    memcpy(&key, (const char *)placement + offset, sizeof key);
    return key >> shift & (DIGIT_VALUES - 1);
}

/* False, with nothing copied, if all have the same digit. */
static bool sort_by_digit(struct placement to[], const struct placement from[], size_t count,
                          size_t offset, unsigned shift)
{
    uint32_t places[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[digit_of(&from[i], offset, shift) + 1]++;
    if (places[digit_of(from, offset, shift) + 1] == count)
        return false;
    for (size_t i = 1; i < DIGIT_VALUES; i++)
        places[i] += places[i - 1];
    for (size_t i = 0; i < count; i++)
        to[places[digit_of(&from[i], offset, shift)]++] = from[i];
    return true;
}

/* A radix sort, since qsort is not stable and would take most of the test's time. The last key
 * counts most. */
static void sort_by(struct placements *placements, const size_t keys[], size_t count)
{
    struct placement *spare = must(calloc(ROOM, sizeof *spare));
    for (size_t i = 0; i < count; i++)
        for (unsigned shift = 0; placements->count && shift < 32; shift += DIGIT_BITS)
            if (sort_by_digit(spare, placements->items, placements->count, keys[i], shift)) {
                struct placement *sorted = spare;
                spare = placements->items;
                placements->items = sorted;
            }
    free(spare);
}

/* The most that each user can keep. It only ever falls, so one who was cut has more than that. */
static size_t fair_share(const struct placement_quota quotas[], size_t high)
{
    size_t low = 0;
    while (low < high) {
        size_t share = (low + high + 1) / 2, total = 0;
        for (const struct placement_quota *quota = quotas; quota < quotas + QUOTA_COUNT; quota++)
            total += quota->is_cut || quota->placements > share ? share : quota->placements;
        low = total <= MAX_PLACEMENTS ? share : low;
        high = total <= MAX_PLACEMENTS ? high : share - 1;
    }
    return low;
}

/* Each user keeps the runs with the lowest hashes. So what is left after the last cut depends
 * neither on the order in which they came, nor on the cuts before. */
static void cut_to_shares(struct placements *placements)
{
    struct placement_quota *quotas = placements->quotas;
    size_t kept = 0;
    placements->share = fair_share(quotas, placements->share);
    sort_by(placements, &(size_t){offsetof(struct placement, run)}, 1);
    for (size_t i = 0; i < QUOTA_COUNT; i++)
        quotas[i].placements = 0;
    for (size_t i = 0; i < placements->count; i++) {
        const struct placement *placement = &placements->items[i];
        struct placement_quota *quota = quota_of(placements, placement->uid);
        if (quota->placements++ == placements->share && is_kept(quota, placement->run)) {
            quota->is_cut = true;
            quota->bound = placement->run;
        }
    }
    for (size_t i = 0; i < placements->count; i++)
        if (is_kept(quota_of(placements, placements->items[i].uid), placements->items[i].run))
            placements->items[kept++] = placements->items[i];
    placements->count = kept;
}

/* The high bits of the result depend on all of both. It is cheaper than a call of checksum. */
static uint64_t mixed(uint64_t hash, int64_t number)
{
    return (hash ^ hash >> 32 ^ (uint64_t)number) * UINT64_C(0x9e3779b97f4a7c15);
}

/* The one that has the hash, or else the free one where it belongs. */
static uint64_t *slot_for(const struct placements *placements, uint64_t hash)
{
    size_t at = (size_t)(hash >> (64 - placements->slot_bits));
    while (placements->slots[at] && (placements->slots[at] ^ hash) > SLOT_INDEX)
        at = (at + 1) & (((size_t)1 << placements->slot_bits) - 1);
    return &placements->slots[at];
}

static void double_slots(struct placements *placements)
{
    uint64_t *old = placements->slots;
    size_t count = (size_t)1 << placements->slot_bits++;
    placements->slots = must(calloc(2 * count, sizeof *old));
    for (size_t i = 0; i < count; i++)
        if (old[i])
            *slot_for(placements, old[i]) = old[i];
    free(old);
}

static const char *copy_name(struct arena *arena, const char *name)
{
    return must(arena_copy(arena, name, strnlen(name, MAX_NAME_BYTES)));
}

struct node_key {
    const char *cluster, *name;
    uint64_t hash;
};

/* Reading pushes the table out of the CPU's cache, so the slot is asked for ahead of its use. */
static struct node_key key_of(const struct placements *placements, const struct run *run,
                              const char *name)
{
    const char *cluster = run->cluster ? run->cluster : "";
    /* The seed is one that no user can foresee. */
    uint64_t sum =
        checksum((uintptr_t)placements->quotas, cluster, strnlen(cluster, MAX_NAME_BYTES));
    uint64_t hash = mixed(checksum(sum, name, strnlen(name, MAX_NAME_BYTES)), 0);
    __builtin_prefetch(&placements->slots[hash >> (64 - placements->slot_bits)]);
    return (struct node_key){cluster, name, hash};
}

/* False if there is no room for it. No user can fill the table with invented names. */
static bool find_node(uint32_t *index, struct placements *placements, const struct node_key *key,
                      struct placement_quota *quota)
{
    uint64_t *slot = slot_for(placements, key->hash);
    if (*slot) {
        *index = (uint32_t)(*slot & SLOT_INDEX) - 1;
        return true;
    }
    if (placements->node_count == MAX_NODES || quota->nodes_named == MAX_NODES / 4)
        return false;
    quota->nodes_named++;
    struct arena *arena = &placements->arena;
    struct placed_node *node = must(arena_alloc(arena, 1, sizeof *node));
    *index = (uint32_t)placements->node_count;
    *node =
        (struct placed_node){copy_name(arena, key->name), copy_name(arena, key->cluster), *index};
    placements->nodes = must(arena_grow(arena, placements->nodes, placements->node_count,
                                        &placements->node_capacity, sizeof node));
    placements->nodes[placements->node_count++] = node;
    *slot = (key->hash & ~SLOT_INDEX) | placements->node_count;
    if (2 * placements->node_count > (size_t)1 << placements->slot_bits)
        double_slots(placements);
    return true;
}

/* A job that outgrows its own memory would do so on any node, and a program that was built for a
 * newer CPU dies on sound ones. */
static bool says_nothing(const struct run *run)
{
    return run->outcome == OUTCOME_UNKNOWN || !run->node_list || !run->elapsed_s.known ||
           run->nodes.value > MAX_RUN_NODES || run->cause == CAUSE_OUT_OF_MEMORY ||
           run->cause == CAUSE_GPU_MEMORY || run->cause == CAUSE_JAVA_HEAP ||
           termination_of(run->exit_code, run->exit_signal).signal == SIGILL;
}

static enum fate fate_of(const struct run *run)
{
    if (run_succeeded(run))
        return FATE_SUCCEEDED;
    if (run_has_hung(run))
        return FATE_HUNG;
    if (run->cause == CAUSE_TIMEOUT)
        return FATE_TIMED_OUT;
    return run_went_wrong(run) ? FATE_FAILED : FATE_STOPPED;
}

/* Short trials fail more often than the real thing, and fit into gaps on the same few nodes. */
static int64_t scale_of_limit(const struct run *run)
{
    int64_t limit_s = run->time_limit_s.value;
    return limit_s > 0 ? 64 - __builtin_clzll((uint64_t)limit_s) : 0;
}

static uint32_t hash_of(const int64_t numbers[], size_t count, const char *text)
{
    uint64_t hash = text && *text ? checksum(0, text, strlen(text)) : 1;
    for (size_t i = 0; i < count; i++)
        hash = mixed(hash, numbers[i]);
    return (uint32_t)(mixed(hash, 0) >> 32);
}

/* The same for the same mix of nodes, in any order. */
static uint32_t hardware_of(const struct run *run)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        int64_t make[] = {node->node_mem_bytes.value / MEMORY_STEP_BYTES,
                          node->threads_per_core.value, node->energy.node_cpus.value};
        sum += hash_of(make, COUNT_OF(make), node->gpu_count ? node->gpus->model : NULL);
    }
    return sum;
}

static void add_to_node(struct placements *placements, const struct placement *placement,
                        struct node_key key)
{
    struct placement_quota *quota = quota_of(placements, placement->uid);
    uint32_t node;
    if (!find_node(&node, placements, &key, quota))
        return;
    placements->items[placements->count] = *placement;
    placements->items[placements->count++].node = node;
    quota->placements++;
}

/* These are rare, and need nothing to compare with. Their low `run` is the last to be let go. */
static bool add_gpu_faults(struct placements *placements, const struct placement *of_run,
                           const struct run *run)
{
    struct placement fault = {.uid = of_run->uid, .run = of_run->run >> 16, .fate = FATE_GPU_FAULT};
    const struct node_usage *last = NULL;
    size_t count = 0;
    for (struct run_gpu gpu = {0}; count < MAX_RUN_NODES && run_next_gpu(run, &gpu);)
        if (gpu_has_fault(gpu.usage) && gpu.node != last && gpu.node->node) {
            last = gpu.node;
            add_to_node(placements, &fault, key_of(placements, run, last->node));
            count++;
        }
    return count > 0;
}

static void add_to_nodes(struct placements *placements, const struct placement *placement,
                         const struct run *run)
{
    struct hostlist hosts;
    if (!hostlist_expand_up_to(&hosts, &placements->scratch, run->node_list, MAX_RUN_NODES))
        hosts.count = 0;
    for (size_t i = 0; i < hosts.count; i++)
        add_to_node(placements, placement, key_of(placements, run, hosts.names[i]));
    arena_reset(&placements->scratch);
}

void placements_add(struct placements *placements, const struct run *run)
{
    if (!placements->items) {
        placements->items = must(calloc(ROOM, sizeof *placements->items));
        placements->share = ROOM;
        placements->quotas = must(calloc(QUOTA_COUNT, sizeof *placements->quotas));
        placements->slot_bits = FIRST_SLOT_BITS;
        placements->slots = must(calloc(1 << FIRST_SLOT_BITS, sizeof *placements->slots));
    }
    if (placements->count + MAX_RUN_NODES > ROOM)
        cut_to_shares(placements);
    int64_t identity[] = {run->job_id.value, run->start_at.value};
    struct placement placement = {.uid = (uint32_t)int_or(run->uid, -1),
                                  .run = hash_of(identity, COUNT_OF(identity), NULL)};
    if (add_gpu_faults(placements, &placement, run) ||
        !is_kept(quota_of(placements, placement.uid), placement.run) || says_nothing(run))
        return;
    struct node_key only = key_of(placements, run, run->node_list);
    int64_t work_key = work_key_of(run);
    if (!work_key)
        return;
    int64_t size[] = {work_key, run->nodes.value, run->request.cpus.value, run->request.gpus.value,
                      scale_of_limit(run)};
    placement.work = hash_of(size, COUNT_OF(size), run->partition);
    placement.hardware = hardware_of(run);
    placement.start_at = (uint32_t)run->start_at.value;
    placement.elapsed_s = min(max(run->elapsed_s.value, 0), MAX_ELAPSED_S) & MAX_ELAPSED_S;
    placement.fate = fate_of(run) & 7;
    if (strchr(run->node_list, '[') || strchr(run->node_list, ','))
        add_to_nodes(placements, &placement, run);
    else
        add_to_node(placements, &placement, only);
}

void placements_sort(struct placements *placements)
{
    static const size_t keys[] = {offsetof(struct placement, hardware),
                                  offsetof(struct placement, work),
                                  offsetof(struct placement, uid)};
    if (placements->count > MAX_PLACEMENTS || (placements->count && placements->share < ROOM))
        cut_to_shares(placements);
    sort_by(placements, keys, COUNT_OF(keys));
}

void placements_free(struct placements *placements)
{
    free(placements->items);
    free(placements->quotas);
    free(placements->slots);
    arena_free(&placements->arena);
    arena_free(&placements->scratch);
}
