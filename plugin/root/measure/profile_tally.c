/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/profile_tally.h"

#include <stdio.h>

#include "shared/core/util/clock.h"

static uint32_t forget_coldest_file(struct profile_tally *tally)
{
    int64_t us[TALLY_MAX_FILES] = {0};
    for (size_t i = 0; i < tally->spot_count; i++)
        us[tally->spots[i].file] += tally->spots[i].us;
    uint32_t coldest = 0;
    for (uint32_t i = 0; i < TALLY_MAX_FILES; i++)
        coldest = us[i] < us[coldest] ? i : coldest;
    for (size_t i = tally->spot_count; i-- > 0;)
        if (tally->spots[i].file == coldest)
            tally->spots[i] = tally->spots[--tally->spot_count];
    return coldest;
}

static uint32_t file_index(struct profile_tally *tally, const struct tallied_file *file)
{
    for (uint32_t i = 0; i < tally->file_count; i++)
        if (int_or(tally->files[i].inode, -1) == int_or(file->inode, -1) &&
            strcmp(tally->files[i].path, file->path) == 0)
            return i;
    uint32_t index = tally->file_count < TALLY_MAX_FILES ? (uint32_t)tally->file_count++
                                                         : forget_coldest_file(tally);
    tally->files[index] = *file;
    return index;
}

static bool are_alike(const struct tallied_spot *a, const struct tallied_spot *b)
{
    return a->file == b->file && a->cpu_class == b->cpu_class;
}

/* The coldest spot joins the next coldest of its file and class, at the place of either, by lot in
 * proportion to their times. So each function keeps its time on average, however thinly that is
 * spread and however late it comes. */
static void merge_coldest_spots(struct profile_tally *tally, uint64_t dice)
{
    uint16_t alike[TALLY_MAX_FILES][CLASS_COUNT] = {{0}};
    struct tallied_spot *all = tally->spots, *end = all + tally->spot_count;
    struct tallied_spot *coldest = NULL, *next = NULL;
    for (const struct tallied_spot *spot = all; spot < end; spot++)
        alike[spot->file][spot->cpu_class]++;
    for (struct tallied_spot *spot = all; spot < end; spot++)
        if ((!coldest || spot->us < coldest->us) && alike[spot->file][spot->cpu_class] > 1)
            coldest = spot;
    for (struct tallied_spot *spot = all; coldest && spot < end; spot++)
        if (spot != coldest && are_alike(spot, coldest) && (!next || spot->us < next->us))
            next = spot;
    if (next) {
        next->us += coldest->us;
        if ((int64_t)(dice % (uint64_t)max(next->us, 1)) < coldest->us)
            next->offset = coldest->offset;
        *coldest = end[-1];
    }
    tally->spot_count--;
}

void profile_tally_add_spot(struct profile_tally *tally, const struct tallied_file *file,
                            struct tallied_spot spot, uint64_t dice)
{
    spot.file = file_index(tally, file);
    for (size_t i = 0; i < tally->spot_count; i++) {
        if (tally->spots[i].offset == spot.offset && are_alike(&tally->spots[i], &spot)) {
            tally->spots[i].us += spot.us;
            return;
        }
    }
    if (tally->spot_count == TALLY_MAX_SPOTS)
        merge_coldest_spots(tally, dice);
    tally->spots[tally->spot_count++] = spot;
}

void profile_tally_add_rank(struct profile_tally *tally, struct tallied_rank rank)
{
    struct tallied_rank *least = tally->ranks;
    for (struct tallied_rank *row = tally->ranks; row < tally->ranks + tally->rank_count; row++) {
        if (row->number == rank.number && row->kind == rank.kind) {
            row->us += rank.us;
            row->mpi_us += rank.mpi_us;
            return;
        }
        least = row->us < least->us ? row : least;
    }
    *(tally->rank_count < TALLY_MAX_RANKS ? &tally->ranks[tally->rank_count++] : least) = rank;
}

void profile_tally_add_wait(struct profile_tally *tally, enum wait_kind kind, const char *mount,
                            int64_t ms)
{
    tally->wait_ms[kind] += ms;
    struct mount_wait *row = tally->mounts;
    while (row < tally->mounts + tally->mount_count && !text_is(row->mount, mount))
        row++;
    if (!*mount || row == tally->mounts + TALLY_MAX_MOUNTS)
        return;
    if (row == tally->mounts + tally->mount_count) {
        tally->mount_count++;
        snprintf(row->mount, sizeof row->mount, "%s", mount);
    }
    row->wait_ms = known_int(row->wait_ms.value + ms);
}

/* Moves that part of each time. */
static void move_times(struct class_times *to, struct class_times *from, double part)
{
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++) {
        int64_t us = (int64_t)((double)from->us[each] * part);
        to->us[each] += us;
        from->us[each] -= us;
    }
    int64_t cpu_us = (int64_t)((double)from->cpu_us * part);
    to->cpu_us += cpu_us;
    from->cpu_us -= cpu_us;
}

void profile_tally_chart(struct profile_tally *tally, struct class_times times, int64_t now_ms)
{
    now_ms = max(now_ms, tally->counted_ms + 1);
    for (; now_ms > (MS_PER_SEC << tally->doublings) * PROFILE_MAX_POINTS; tally->doublings++)
        for (size_t i = 1; i < PROFILE_MAX_POINTS; i++)
            move_times(&tally->points[i / 2], &tally->points[i], 1);
    int64_t step = MS_PER_SEC << tally->doublings;
    for (int64_t at = tally->counted_ms; at < now_ms;) {
        int64_t length = min(now_ms, (at / step + 1) * step) - at;
        move_times(&tally->points[at / step], &times, (double)length / (double)(now_ms - at));
        at += length;
    }
    tally->counted_ms = now_ms;
}
