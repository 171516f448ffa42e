/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the counts into the profile of a snapshot. */
#include "plugin/root/measure/profile_tally.h"
#include "shared/core/capture/spots.h"
#include "shared/core/util/clock.h"

/* A process is a rank if it has this part of the time of the one with most. */
#define RANK_DIVISOR 4
#define GENERATED_CODE "generated code"

static int64_t placed_us(const struct class_times *times)
{
    int64_t sum = 0;
    for (enum cpu_class each = CLASS_UNKNOWN + 1; each < CLASS_COUNT; each++)
        sum += times->us[each];
    return sum;
}

/* The milliseconds of CPU time for each microsecond of the samples' periods.
 *
 * The two differ by chance, by up to about two standard errors, and that much is corrected. What
 * else the samples fall short by was not seen, and stays unknown. Those without a place may be
 * another job's, so they never take time from those that have one. */
static double scale_of(const struct class_times *times, int64_t mean_period_us)
{
    double placed = (double)max(placed_us(times), 1), cpu = (double)times->cpu_us;
    if (cpu <= placed)
        return cpu / placed / 1000;
    int64_t root = 1;
    while (root * root < placed_us(times) / mean_period_us)
        root++;
    double scale = cpu / (placed + (double)times->us[CLASS_UNKNOWN]), most = 1 + 2 / (double)root;
    return (scale < 1 ? 1 : scale > most ? most : scale) / 1000;
}

static int64_t scaled(int64_t us, double scale)
{
    return (int64_t)((double)us * scale);
}

static void divide_time(int64_t ms[CLASS_COUNT], const struct class_times *times, double scale,
                        int64_t total_ms)
{
    for (enum cpu_class each = CLASS_UNKNOWN + 1; each < CLASS_COUNT; each++) {
        ms[each] = min(max(scaled(times->us[each], scale), times->us[each] > 0), total_ms);
        total_ms -= ms[each];
    }
    ms[CLASS_UNKNOWN] = total_ms;
}

static struct rank_time time_of(const struct tallied_rank *rank, double scale)
{
    return (struct rank_time){{rank->number, rank->kind != RANK_PROCESS},
                              known_int(scaled(rank->us, scale)),
                              known_int(scaled(rank->mpi_us, scale))};
}

static int64_t working_us(const struct tallied_rank *rank)
{
    return rank->us - rank->mpi_us;
}

static void report_ranks(struct profile *totals, const struct profile_tally *tally, double scale)
{
    const struct tallied_rank *all = tally->ranks, *end = all + tally->rank_count;
    int64_t sum_us[RANK_KIND_COUNT] = {0}, most_us[RANK_KIND_COUNT] = {0};
    enum rank_kind kind = RANK_OF_MPI;
    for (const struct tallied_rank *rank = all; rank < end; rank++) {
        sum_us[rank->kind] += rank->us;
        most_us[rank->kind] = max(most_us[rank->kind], rank->us);
        kind = sum_us[rank->kind] > sum_us[kind] ? rank->kind : kind;
    }
    const struct tallied_rank *busiest = NULL, *idlest = NULL;
    for (const struct tallied_rank *rank = all; rank < end; rank++) {
        if (rank->kind != kind || rank->us < most_us[kind] / RANK_DIVISOR)
            continue;
        struct rank_time time = time_of(rank, scale);
        totals->ranks = known_int(totals->ranks.value + 1);
        totals->mpi_ranks = known_int(totals->mpi_ranks.value + (rank->mpi_us > 0));
        totals->ranks_cpu_ms = maybe_add(totals->ranks_cpu_ms, time.cpu_ms);
        totals->ranks_mpi_ms = maybe_add(totals->ranks_mpi_ms, time.mpi_ms);
        busiest = !busiest || working_us(rank) > working_us(busiest) ? rank : busiest;
        idlest = !idlest || working_us(rank) < working_us(idlest) ? rank : idlest;
    }
    if (busiest) {
        totals->busiest = time_of(busiest, scale);
        totals->idlest = time_of(idlest, scale);
    }
}

static const char *spots_text(const struct profile_tally *tally, double scale, struct arena *arena)
{
    struct spots spots = {arena_alloc(arena, tally->spot_count + 1, sizeof *spots.items), 0};
    for (; spots.items && spots.count < tally->spot_count; spots.count++) {
        const struct tallied_spot *spot = &tally->spots[spots.count];
        const struct tallied_file *file = &tally->files[spot->file];
        spots.items[spots.count] = (struct spot){
            .path = *file->path ? file->path : GENERATED_CODE,
            .inode = file->inode,
            .seen_at = known_int(file->seen_at),
            .offset = {(int64_t)spot->offset, *file->path != '\0'},
            .cpu_class = spot->cpu_class,
            .cpu_ms = known_int(scaled(spot->us, scale)),
        };
    }
    return spots_write(arena, spots);
}

static void report_samples(struct profile *totals, struct class_timeline *timeline,
                           const struct profile_tally *tally, struct node_usage *usage,
                           struct arena *arena)
{
    int64_t mean_period_us = max(1, placed_us(&tally->sampled) / tally->samples), ms[CLASS_COUNT];
    double scale = scale_of(&tally->sampled, mean_period_us);
    totals->samples = known_int(tally->samples);
    divide_time(ms, &tally->sampled, scale, usage->cpu_us.value / 1000);
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        totals->class_ms[each] = (maybe_int){ms[each], ms[each] > 0};
    report_ranks(totals, tally, scale);
    totals->stuck_s = (maybe_int){tally->stuck_ms / MS_PER_SEC, tally->stuck_ms >= MS_PER_SEC};
    usage->profile.raw = spots_text(tally, scale, arena);

    timeline->step_s = INT64_C(1) << tally->doublings;
    for (; (int64_t)timeline->count * timeline->step_s * MS_PER_SEC < tally->counted_ms &&
           timeline->count < PROFILE_MAX_POINTS;
         timeline->count++) {
        const struct class_times *point = &tally->points[timeline->count];
        divide_time(timeline->cpu_ms[timeline->count], point, scale_of(point, mean_period_us),
                    point->cpu_us / 1000);
    }
}

void profile_tally_report(const struct profile_tally *tally, struct node_usage *usage,
                          struct arena *arena)
{
    struct profile totals = {0};
    struct class_timeline timeline = {0};
    bool has_waits = false, has_samples = tally->samples && usage->cpu_us.known;
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++) {
        totals.wait_ms[kind] = (maybe_int){tally->wait_ms[kind], tally->wait_ms[kind] > 0};
        has_waits |= totals.wait_ms[kind].known;
    }
    if (tally->is_off || (!has_samples && !has_waits))
        return;
    if (has_samples)
        report_samples(&totals, &timeline, tally, usage, arena);
    struct mount_wait all[TALLY_MAX_MOUNTS];
    memcpy(all, tally->mounts, sizeof all);
    struct mount_waits mounts = mount_waits_choose(all, tally->mount_count);
    profile_write(&usage->profile, arena, &totals, &mounts, has_samples ? &timeline : NULL, NULL);
}
