/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/fold.h"

#include <stdlib.h>

#include "shared/user/foreign/foreign.h"
#include "shared/user/run/programs.h"

#define FIRST_NODES 32
/* The nodes on which something failed stay whole for as long as they have taken less. */
#define FAILED_NODES_BYTES ((size_t)2 * MIB)
/* No part of ours is larger. */
#define MAX_PART_BYTES ((size_t)64 * KIB)

static bool has_failure(const struct node_usage *usage)
{
    bool has = int_or(usage->oom_kills, 0) > 0;
    for (size_t i = 0; i < usage->step_count; i++)
        has |= step_has_erred(&usage->steps[i]);
    for (size_t i = 0; i < usage->program_count; i++)
        has |= program_has_failed(&usage->programs[i]);
    return has;
}

static bool are_parts_of_one_job(const struct snapshot *a, const struct snapshot *b)
{
    return a->role == ROLE_PART && b->role == ROLE_PART && a->job_id.value == b->job_id.value &&
           (a->cluster == b->cluster || text_is(a->cluster, b->cluster)) && a->usage.node &&
           text_is(record_get(&a->record, "UserId"), record_get(&b->record, "UserId"));
}

/* Of a part's record only the job and its owner are read, so it can share that of the last. */
static bool add_folded(struct reader *reader, struct snapshot part)
{
    struct capture *all = &reader->capture;
    const struct snapshot *last = &all->snapshots[all->count - 1];
    struct node_usage *usage = &part.usage;
    if (!are_parts_of_one_job(&part, last) ||
        (has_failure(usage) && reader->unfolded_bytes < FAILED_NODES_BYTES))
        return false;
    part.record = last->record;
    part.cluster = last->cluster;
    part.banner = part.log_path = NULL;
    part.file = usage->node = arena_copy(&reader->arena, usage->node, strlen(usage->node));
    usage->gpus = !usage->gpu_count
                      ? NULL
                      : (const void *)arena_copy(&reader->arena, (const char *)usage->gpus,
                                                 usage->gpu_count * sizeof *usage->gpus);
    usage->gpu_types = NULL;
    usage->steps = NULL;
    usage->programs = NULL;
    usage->step_count = usage->program_count = 0;
    usage->timeline = (struct timeline){0};
    const char *totals = usage->profile.totals;
    usage->profile = (struct profile_text){
        .totals = totals ? arena_copy(&reader->arena, totals, strlen(totals)) : NULL};
    if (quota_take(reader->quota, sizeof part))
        all->snapshots[all->count++] = part;
    return true;
}

/* The array grows in place, where an arena would keep each earlier copy of it. */
static bool make_room(struct capture *all, size_t more)
{
    if (all->count + more <= all->capacity)
        return true;
    size_t capacity = (all->count + more) * 5 / 4;
    struct snapshot *larger = reallocarray(all->snapshots, capacity, sizeof *larger);
    if (larger)
        *all = (struct capture){.snapshots = larger, .count = all->count, .capacity = capacity};
    else if (arena_on_exhaustion)
        arena_on_exhaustion();
    return larger != NULL;
}

bool fold_parse(struct reader *reader, const char *text, size_t length, const char *name,
                const struct warnings *warnings)
{
    struct capture *all = &reader->capture, trial = {0}, whole = {0};
    struct arena scratch = {0};
    if (!make_room(all, 1))
        return false;
    bool is_folded = all->count >= FIRST_NODES && length <= MAX_PART_BYTES &&
                     capture_parse(&trial, &scratch, text, length, name, NULL) &&
                     trial.count == 1 && add_folded(reader, *trial.snapshots);
    arena_free(&scratch);
    if (is_folded)
        return true;
    size_t used = reader->quota->used;
    bool is_sound = capture_parse_any(&whole, &reader->arena, text, length, name, warnings);
    reader->unfolded_bytes += all->count >= FIRST_NODES ? reader->quota->used - used : 0;
    if (!quota_take(reader->quota, whole.count * sizeof *whole.snapshots) ||
        !make_room(all, whole.count))
        return false;
    for (size_t i = 0; i < whole.count; i++)
        all->snapshots[all->count++] = whole.snapshots[i];
    return is_sound;
}
