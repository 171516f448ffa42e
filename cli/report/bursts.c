/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/bursts.h"

#include <stdlib.h>

#include "cli/env/message.h"

#define PERIOD_S (4 * 3600)
#define MIN_VICTIMS 3
/* A few of a burst's victims failed by chance, with work that an outage would not touch. */
#define MIN_WITNESSES 2
#define VICTIMS_PER_WITNESS 8

/* One user's runs of one kind. */
struct work_runs {
    const struct placement *first, *end;
    uint32_t *successes; /* their starts, in order; NULL until they are needed */
    size_t success_count;
};

/* A placement that went wrong. */
struct mishap {
    uint64_t burst; /* its node and period */
    struct placement *run;
    struct work_runs *work;
};

static bool went_wrong(const struct placement *run)
{
    return run->fate == FATE_FAILED || run->fate == FATE_HUNG || run->fate == FATE_TIMED_OUT;
}

static int by_time(const void *left, const void *right)
{
    return compare_numbers(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Within a burst, by user. */
static int by_burst(const void *left, const void *right)
{
    const struct mishap *a = left, *b = right;
    return a->burst != b->burst ? compare_numbers((int64_t)a->burst, (int64_t)b->burst)
                                : compare_numbers(a->run->uid, b->run->uid);
}

static void list_successes(struct work_runs *work, struct arena *arena)
{
    work->successes = must(arena_alloc(arena, (size_t)(work->end - work->first), sizeof(uint32_t)));
    for (const struct placement *run = work->first; run < work->end; run++)
        if (run->fate == FATE_SUCCEEDED)
            work->successes[work->success_count++] = run->start_at;
    qsort(work->successes, work->success_count, sizeof(uint32_t), by_time);
}

static bool succeeded_between(struct work_runs *work, uint32_t from, uint32_t to,
                              struct arena *arena)
{
    if (!work->successes)
        list_successes(work, arena);
    size_t low = 0;
    for (size_t high = work->success_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (work->successes[middle] < from)
            low = middle + 1;
        else
            high = middle;
    }
    return low < work->success_count && work->successes[low] <= to;
}

/* Only the middle half of the burst is looked at, since its ends may be failures by chance from
 * before or after an outage. `starts` is room for a time for each mishap. */
static bool is_unproven(const struct mishap burst[], size_t count, uint32_t starts[],
                        struct arena *arena)
{
    size_t victims = 0, witnesses = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || burst[i].run->uid != burst[i - 1].run->uid)
            starts[victims++] = burst[i].run->start_at;
        else if (burst[i].run->start_at < starts[victims - 1])
            starts[victims - 1] = burst[i].run->start_at;
    if (victims < MIN_VICTIMS)
        return false;
    qsort(starts, victims, sizeof *starts, by_time);
    uint32_t from = starts[victims / 4], to = starts[victims - 1 - victims / 4];
    const struct placement *last = NULL;
    for (const struct mishap *at = burst; at < burst + count; at++)
        if ((!last || last->uid != at->run->uid) && succeeded_between(at->work, from, to, arena)) {
            last = at->run;
            witnesses++;
        }
    return witnesses < MIN_WITNESSES || witnesses * VICTIMS_PER_WITNESS < victims;
}

static size_t list_mishaps(struct mishap mishaps[], struct placements *placements,
                           struct arena *arena)
{
    struct placement *end = placements->items + placements->count;
    size_t count = 0;
    for (struct placement *first = placements->items, *run = first; first < end; first = run) {
        struct work_runs *work = NULL;
        for (; run < end && run->uid == first->uid && run->work == first->work; run++) {
            if (!went_wrong(run))
                continue;
            work = work ? work : must(arena_alloc(arena, 1, sizeof *work));
            uint64_t burst = (uint64_t)run->node << 32 | run->start_at / PERIOD_S;
            mishaps[count++] = (struct mishap){burst, run, work};
        }
        if (work)
            *work = (struct work_runs){.first = first, .end = run};
    }
    return count;
}

void bursts_excuse(struct placements *placements)
{
    struct arena arena = {0};
    struct mishap *mishaps = must(calloc(placements->count + 1, sizeof *mishaps));
    size_t count = list_mishaps(mishaps, placements, &arena);
    uint32_t *starts = must(arena_alloc(&arena, count + 1, sizeof *starts));
    qsort(mishaps, count, sizeof *mishaps, by_burst);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && mishaps[end].burst == mishaps[first].burst)
            end++;
        bool is_excused = is_unproven(mishaps + first, end - first, starts, &arena);
        for (size_t i = first; i < end; i++)
            mishaps[i].run->is_excused = is_excused;
    }
    free(mishaps);
    arena_free(&arena);
}
