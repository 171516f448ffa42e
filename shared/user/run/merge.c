/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts a capture's snapshots into runs. */
#include <stdlib.h>

#include "shared/user/run/from_snapshots.h"
#include "shared/user/run/outcome.h"

#define MAX_RUNS_OF_A_JOB 2048
/* A part that is further than this from every run belongs to none of them. */
#define JOIN_SLACK_S 600
/* How long after a checkpoint was due a run still counts as running. */
#define OVERDUE_S 120
/* OverTimeLimit and KillWait let a run outlast its limit. */
#define PAST_LIMIT_S 3600
#define LONGEST_UNLIMITED_RUN_S (30 * SEC_PER_DAY)

/* What tells one run of a job from another. */
struct run_key {
    maybe_int uid;
    maybe_int restart;
    maybe_int submit_at;
    maybe_int start_at;
    maybe_int first_seen;
    const char *cluster;
};

struct group {
    struct run_key key;
    const struct snapshot *first;
    const struct snapshot *latest; /* whose record stands for the run */
    const struct snapshot **members;
    size_t count;
    size_t capacity;
};

struct merger {
    struct arena *arena;
    const struct warnings *warnings;
    struct group *groups;
    size_t count;
    size_t capacity;
    size_t job_start; /* the first group of the job in hand */
    bool clean;
};

static bool differ(maybe_int a, maybe_int b)
{
    return a.known && b.known && a.value != b.value;
}

static bool agree(maybe_int a, maybe_int b)
{
    return a.known && b.known && a.value == b.value;
}

static struct run_key key_of(const struct snapshot *snapshot)
{
    const struct record *record = &snapshot->record;
    struct run_key key = {
        .uid = record_uid(record),
        .start_at = snapshot->start_at,
        .first_seen = snapshot->usage.first_seen,
        .cluster = snapshot->cluster,
    };
    if (snapshot->kind == SNAPSHOT_FOREIGN) {
        key.restart = units_parse_count(record_get(record, "Restarts"));
        key.submit_at = units_parse_time(record_get(record, "SubmitTime"));
        if (record_has_started(record))
            key.start_at = units_parse_time(record_get(record, "StartTime"));
    }
    return key;
}

static bool are_of_different_jobs(const struct run_key *a, const struct run_key *b)
{
    return differ(a->uid, b->uid) || (a->cluster && b->cluster && !text_is(a->cluster, b->cluster));
}

/* A node's own snapshots share the time at which it first saw the run. Foreign ones have no such
 * time, and are of one run unless something says otherwise. */
static bool is_same_run(const struct run_key *a, const struct run_key *b)
{
    if (are_of_different_jobs(a, b) || differ(a->restart, b->restart))
        return false;
    if (agree(a->first_seen, b->first_seen) || agree(a->start_at, b->start_at))
        return true;
    bool both_foreign = !a->first_seen.known && !b->first_seen.known;
    return both_foreign && !differ(a->start_at, b->start_at) && !differ(a->submit_at, b->submit_at);
}

/* How much a snapshot's record tells of its run, least first. */
enum record_rank {
    RANK_PART,
    RANK_PENDING,
    RANK_RUNNING,
    RANK_LOST,          /* closed after its recorder died */
    RANK_UNANSWERED,    /* it ended, and the controller did not say how */
    RANK_FOREIGN_ENDED, /* scontrol says how it ended */
    RANK_ENDED,         /* the controller told us */
};

static enum record_rank rank_of(const struct snapshot *snapshot)
{
    if (snapshot->role == ROLE_PART)
        return RANK_PART;
    if (snapshot->ending == ENDING_CONTROLLER)
        return RANK_ENDED;
    if (snapshot->ending != ENDING_NONE)
        return snapshot->kind == SNAPSHOT_END ? RANK_UNANSWERED : RANK_LOST;
    if (snapshot->kind != SNAPSHOT_FOREIGN)
        return RANK_RUNNING;
    enum phase phase = phase_of_state(record_state(&snapshot->record));
    if (phase == PHASE_ENDED)
        return RANK_FOREIGN_ENDED;
    return phase == PHASE_RUNNING ? RANK_RUNNING : RANK_PENDING;
}

/* Of two of one rank, a whole record beats a partial one, and then the later one wins. */
static bool supersedes(const struct snapshot *snapshot, const struct snapshot *other)
{
    if (rank_of(snapshot) != rank_of(other))
        return rank_of(snapshot) > rank_of(other);
    if (snapshot->partial != other->partial)
        return other->partial;
    return snapshot->captured_at.value >= other->captured_at.value;
}

static bool join(struct merger *merger, struct group *group, const struct snapshot *snapshot)
{
    group->members = arena_grow(merger->arena, group->members, group->count, &group->capacity,
                                sizeof *group->members);
    if (!group->members)
        return false;
    group->members[group->count++] = snapshot;
    if (!group->latest || supersedes(snapshot, group->latest))
        group->latest = snapshot;
    return true;
}

static int64_t start_of(const struct group *group)
{
    return int_or(group->key.start_at, int_or(group->key.first_seen, INT64_MAX));
}

/* Other nodes know only when they first saw the job: the run nearest to that is theirs. */
static struct group *run_of_part(const struct merger *merger, const struct run_key *part)
{
    struct group *nearest = NULL;
    int64_t seen = part->first_seen.value, nearest_gap = JOIN_SLACK_S;
    for (size_t i = merger->job_start; i < merger->count; i++) {
        struct group *group = &merger->groups[i];
        const struct snapshot *latest = group->latest;
        int64_t end = int_or(latest->end_at, int_or(latest->next_due_at, INT64_MAX));
        int64_t gap = max(0, max(start_of(group) - seen, seen - end));
        if (gap > nearest_gap || are_of_different_jobs(&group->key, part))
            continue;
        if (!nearest || gap < nearest_gap || start_of(group) > start_of(nearest)) {
            nearest = group;
            nearest_gap = gap;
        }
    }
    return nearest;
}

static struct group *run_of_head(const struct merger *merger, const struct run_key *head)
{
    for (size_t i = merger->count; i-- > merger->job_start;) {
        struct run_key *key = &merger->groups[i].key;
        if (!is_same_run(key, head))
            continue;
        if (head->start_at.known)
            key->start_at = head->start_at;
        return &merger->groups[i];
    }
    return NULL;
}

static bool place(struct merger *merger, const struct snapshot *snapshot,
                  const struct snapshot *first_of_job)
{
    struct run_key key = key_of(snapshot);
    bool part = snapshot->role == ROLE_PART;
    struct group *group = part ? run_of_part(merger, &key) : run_of_head(merger, &key);
    if (group)
        return join(merger, group, snapshot);
    /* A node that was down when the job ended can get its epilog much later. */
    if (part && snapshot->usage.cpu_source == SOURCE_NO_STEPS && merger->count > merger->job_start)
        return true;
    if (merger->count - merger->job_start == MAX_RUNS_OF_A_JOB) {
        if (merger->clean)
            warning_add(merger->warnings,
                        "%s:%zu: a job has more than %d runs; the rest are skipped", snapshot->file,
                        snapshot->line, MAX_RUNS_OF_A_JOB);
        merger->clean = false;
        return true;
    }
    merger->groups = arena_grow(merger->arena, merger->groups, merger->count, &merger->capacity,
                                sizeof *merger->groups);
    if (!merger->groups)
        return false;
    group = &merger->groups[merger->count++];
    *group = (struct group){.key = key, .first = first_of_job};
    return join(merger, group, snapshot);
}

static int by_job_with_heads_first(const void *left, const void *right)
{
    const struct snapshot *a = *(const struct snapshot *const *)left;
    const struct snapshot *b = *(const struct snapshot *const *)right;
    int order = compare_numbers(int_or(a->job_id, -1), int_or(b->job_id, -1));
    if (!order)
        order = compare_numbers(a->role, b->role);
    return order ? order : compare_numbers(a - b, 0);
}

static int by_appearance_then_start(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = compare_numbers(a->first - b->first, 0);
    if (!order)
        order = compare_numbers(start_of(a), start_of(b));
    return order ? order : compare_numbers(a->latest - b->latest, 0);
}

static bool form_groups(struct merger *merger, const struct capture *capture)
{
    const struct snapshot **sorted = arena_alloc(merger->arena, capture->count, sizeof *sorted);
    if (!sorted)
        return false;
    for (size_t i = 0; i < capture->count; i++)
        sorted[i] = &capture->snapshots[i];
    qsort(sorted, capture->count, sizeof *sorted, by_job_with_heads_first);
    for (size_t i = 0, first = 0; i < capture->count; i++) {
        if (!agree(sorted[i]->job_id, sorted[first]->job_id)) {
            first = i;
            merger->job_start = merger->count;
        }
        if (!place(merger, sorted[i], sorted[first]))
            return false;
    }
    if (merger->count > 1)
        qsort(merger->groups, merger->count, sizeof *merger->groups, by_appearance_then_start);
    return true;
}

/* With no checkpoints, only its time limit says how long a run can go on. */
static int64_t next_word_due(const struct run *run, const struct group *group)
{
    if (group->latest->next_due_at.known)
        return group->latest->next_due_at.value;
    int64_t limit_s = int_or(run->time_limit_s, LONGEST_UNLIMITED_RUN_S);
    return min(start_of(group), UNITS_MAX) + limit_s + PAST_LIMIT_S;
}

/* A run that has been followed by another of its job has ended in any case. */
static bool has_gone_silent(const struct run *run, const struct group *group,
                            const struct group *next, time_t now)
{
    if (run->phase != PHASE_RUNNING || group->latest->kind == SNAPSHOT_FOREIGN)
        return false;
    if (next && next->first == group->first && !are_of_different_jobs(&group->key, &next->key))
        return true;
    return now > next_word_due(run, group) + OVERDUE_S;
}

/* From 26.05 a running job's memory can be cut. What the user asked for is what it started with. */
static void restore_first_memory(struct run *run, struct arena *arena, const struct group *group)
{
    const struct snapshot *first = group->members[0];
    const char *before = record_get(&first->record, "AllocTRES");
    if (first->kind != SNAPSHOT_START || first->role != ROLE_HEAD || !before ||
        text_is(before, record_get(&group->latest->record, "AllocTRES")))
        return;
    struct run started = {0};
    run_read_record(&started, arena, first, NULL);
    if (!agree(started.nodes, run->nodes) ||
        int_or(started.mem_alloc_bytes, 0) <= int_or(run->mem_alloc_bytes, 0))
        return;
    run->mem_alloc_bytes = started.mem_alloc_bytes;
    run->request.mem_form = started.request.mem_form;
    run->request.mem_bytes = started.request.mem_bytes;
    run->request.mem_is_default = started.request.mem_is_default;
}

/* The record of a job that has given up nodes tells only of those that are left. */
static void restore_first_nodes(struct run *run, struct arena *arena, const struct group *group)
{
    if (!record_get(&group->latest->record, "ResizeTime") ||
        group->latest->kind == SNAPSHOT_FOREIGN)
        return;
    run->has_shrunk = true;
    for (size_t i = 0; i < group->count; i++) {
        const struct snapshot *snapshot = group->members[i];
        struct run started = {0};
        if (snapshot->kind != SNAPSHOT_START || snapshot->role != ROLE_HEAD)
            continue;
        run_read_record(&started, arena, snapshot, NULL);
        if (int_or(started.nodes, 0) <= int_or(run->nodes, 0))
            continue;
        run->nodes = started.nodes;
        run->node_list = started.node_list;
        run->cpus = started.cpus;
        run->gpus = started.gpus;
        run->billing = started.billing;
        run->mem_alloc_bytes = started.mem_alloc_bytes;
        run->request = started.request;
    }
}

/* Slurm derives an exit code from all steps, also from a look that was killed with the job. The
 * nodes keep a row for a step of the job's own that ended badly. */
static void discount_looks(struct run *run)
{
    bool was_looked_at = false;
    for (const struct run_node *node = run->per_node; node < run->per_node + run->per_node_count;
         node++) {
        was_looked_at |= node->usage.looks.value > 0;
        for (size_t i = 0; i < node->usage.step_count; i++) {
            const struct step_usage *step = &node->usage.steps[i];
            if (step_is_numbered(step) &&
                (int_or(step->exit_code, 1) || step->exit_signal.value || step->oom_kills.value))
                return;
        }
    }
    if (was_looked_at && run->complete && run->derived_exit_code.known)
        run->derived_exit_code = run->derived_exit_signal = known_int(0);
}

static bool summarise(struct run *run, struct merger *merger, size_t index, time_t now)
{
    struct group *group = &merger->groups[index];
    *run = (struct run){0};
    merger->clean &= run_read_record(run, merger->arena, group->latest, merger->warnings);
    restore_first_memory(run, merger->arena, group);
    restore_first_nodes(run, merger->arena, group);
    if (!run->start_at.known && run->phase != PHASE_PENDING)
        run->start_at = group->key.first_seen;
    if (has_gone_silent(run, group, index + 1 < merger->count ? group + 1 : NULL, now)) {
        run->phase = PHASE_SILENT;
        run->state = NULL;
    }
    bool headless = group->latest->role == ROLE_PART;
    if (!run_read_usage(run, merger->arena, group->members, group->count))
        return false;
    run->complete &= !headless;
    discount_looks(run);
    run_judge(run);
    return true;
}

bool runs_summarise(struct runs *runs, struct arena *arena, const struct capture *capture,
                    time_t now, const struct warnings *warnings)
{
    struct merger merger = {.arena = arena, .warnings = warnings, .clean = true};
    bool enough = form_groups(&merger, capture);
    for (size_t i = 0; enough && i < merger.count; i++) {
        struct run *items =
            arena_grow(arena, runs->items, runs->count, &runs->capacity, sizeof *items);
        if (items)
            runs->items = items;
        enough = items && summarise(&items[runs->count], &merger, i, now);
        if (enough)
            runs->count++;
    }
    if (!enough)
        warning_add(warnings, "out of memory");
    return enough && merger.clean;
}
