/* Sorts a capture's snapshots into runs. */
#include <stdlib.h>

#include "shared/run/from_record.h"
#include "shared/run/from_usage.h"

#define MAX_RUNS_OF_A_JOB 2048
/* A part that is further than this from every run belongs to none of them. */
#define JOIN_SLACK_S 600
/* How long after a checkpoint was due a run still counts as running. */
#define OVERDUE_S 120

/* What tells one run of a job from another. */
struct identity {
    maybe_int uid;
    maybe_int restart;
    maybe_int submit_at;
    maybe_int start_at;
    maybe_int first_seen;
    const char *cluster;
};

struct group {
    struct identity identity;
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

static struct identity identity_of(const struct snapshot *snapshot)
{
    const struct record *record = &snapshot->record;
    struct identity identity = {
        .uid = record_uid(record),
        .start_at = snapshot->start_at,
        .first_seen = snapshot->usage.first_seen,
        .cluster = snapshot->cluster,
    };
    if (snapshot->kind == SNAPSHOT_FOREIGN) {
        identity.restart = units_parse_count(record_get(record, "Restarts"));
        identity.submit_at = units_parse_time(record_get(record, "SubmitTime"));
        if (phase_of_state(record_get(record, "JobState")) != PHASE_PENDING)
            identity.start_at = units_parse_time(record_get(record, "StartTime"));
    }
    return identity;
}

static bool are_strangers(const struct identity *a, const struct identity *b)
{
    return differ(a->uid, b->uid) || (a->cluster && b->cluster && !text_is(a->cluster, b->cluster));
}

static bool is_same_run(const struct identity *a, const struct identity *b)
{
    if (agree(a->first_seen, b->first_seen) || agree(a->start_at, b->start_at))
        return !are_strangers(a, b) && !differ(a->restart, b->restart);
    return !a->first_seen.known && !b->first_seen.known && !differ(a->start_at, b->start_at) &&
           !differ(a->submit_at, b->submit_at) && !differ(a->restart, b->restart) &&
           !are_strangers(a, b);
}

static int authority(const struct snapshot *snapshot)
{
    if (snapshot->role == ROLE_PART)
        return 0;
    if (snapshot->ending != ENDING_NONE)
        return snapshot->ending == ENDING_CONTROLLER ? 6 : snapshot->kind == SNAPSHOT_END ? 4 : 3;
    if (snapshot->kind != SNAPSHOT_FOREIGN)
        return 2;
    enum phase phase = phase_of_state(record_get(&snapshot->record, "JobState"));
    return phase == PHASE_ENDED ? 5 : phase == PHASE_RUNNING ? 2 : 1;
}

static bool join(struct merger *merger, struct group *group, const struct snapshot *snapshot)
{
    group->members = arena_grow(merger->arena, group->members, group->count, &group->capacity,
                                sizeof *group->members);
    if (!group->members)
        return false;
    group->members[group->count++] = snapshot;
    int gain = group->latest ? authority(snapshot) - authority(group->latest) : 1;
    if (gain > 0 || (gain == 0 && snapshot->captured_at.value >= group->latest->captured_at.value))
        group->latest = snapshot;
    return true;
}

static int64_t start_of(const struct group *group)
{
    return int_or(group->identity.start_at, int_or(group->identity.first_seen, INT64_MAX));
}

/* Other nodes know only when they first saw the job: the run nearest to that is theirs. */
static struct group *run_of_part(const struct merger *merger, const struct identity *part)
{
    struct group *nearest = NULL;
    int64_t seen = part->first_seen.value, nearest_gap = JOIN_SLACK_S;
    for (size_t i = merger->job_start; i < merger->count; i++) {
        struct group *group = &merger->groups[i];
        const struct snapshot *latest = group->latest;
        int64_t end = int_or(latest->end_at, int_or(latest->next_due_at, INT64_MAX));
        int64_t gap = max(0, max(start_of(group) - seen, seen - end));
        if (gap > nearest_gap || are_strangers(&group->identity, part))
            continue;
        if (!nearest || gap < nearest_gap || start_of(group) > start_of(nearest)) {
            nearest = group;
            nearest_gap = gap;
        }
    }
    return nearest;
}

static struct group *run_of_head(const struct merger *merger, const struct identity *head)
{
    for (size_t i = merger->count; i-- > merger->job_start;) {
        struct identity *identity = &merger->groups[i].identity;
        if (!is_same_run(identity, head))
            continue;
        if (head->start_at.known)
            identity->start_at = head->start_at;
        return &merger->groups[i];
    }
    return NULL;
}

static bool place(struct merger *merger, const struct snapshot *snapshot,
                  const struct snapshot *first_of_job)
{
    struct identity identity = identity_of(snapshot);
    bool part = snapshot->role == ROLE_PART;
    struct group *group = part ? run_of_part(merger, &identity) : run_of_head(merger, &identity);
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
    *group = (struct group){.identity = identity, .first = first_of_job};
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

/* With no checkpoints, only its time limit says how long a run can go on. A run that has been
 * followed by another has ended in any case. */
static bool has_gone_silent(const struct run *run, const struct group *group,
                            const struct group *next, time_t now)
{
    if (run->phase != PHASE_RUNNING || group->latest->kind == SNAPSHOT_FOREIGN)
        return false;
    if (next && next->first == group->first && !are_strangers(&group->identity, &next->identity))
        return true;
    int64_t due =
        int_or(group->latest->next_due_at, min(start_of(group), UNITS_MAX) +
                                               int_or(run->time_limit_s, 30 * SEC_PER_DAY) + 3600);
    return now > due + OVERDUE_S;
}

static bool summarise(struct run *run, struct merger *merger, size_t index, time_t now)
{
    struct group *group = &merger->groups[index];
    *run = (struct run){0};
    merger->clean &= run_read_record(run, merger->arena, group->latest, merger->warnings);
    if (!run->start_at.known && run->phase != PHASE_PENDING)
        run->start_at = group->identity.first_seen;
    if (has_gone_silent(run, group, index + 1 < merger->count ? group + 1 : NULL, now)) {
        run->phase = PHASE_SILENT;
        run->state = NULL;
    }
    bool headless = group->latest->role == ROLE_PART;
    if (!run_read_usage(run, merger->arena, group->members, group->count))
        return false;
    run->complete &= !headless;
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
        runs->items = items ? items : runs->items;
        enough = items && summarise(&items[runs->count], &merger, i, now);
        runs->count += enough;
    }
    if (!enough)
        warning_add(warnings, "out of memory");
    return enough && merger.clean;
}
