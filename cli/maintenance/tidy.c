/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Removing what points to captures that are no longer loose, and what dead writers have left. */
#include "cli/maintenance/maintenance.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/env/message.h"

#define YOUNG_MARKER_S 60
/* A writer whose temporary file is taken away fails, and tries again from its spool. */
#define YOUNG_TEMPORARY_FILE_S 3600

/* A dry run only pretends. */
static void place_remove(const struct place *place, const char *name)
{
    if (!work_of(place)->dry_run && unlinkat(place->fd, name, 0) < 0 && errno != ENOENT)
        work_fail(work_of(place), "remove it", place_path_of(place, name).text);
}

/* Also removes the folder, if it is empty. */
static void place_leave_and_remove(struct place *place)
{
    if (!work_of(place)->dry_run)
        unlinkat(work_of(place)->user.fd, place->path, AT_REMOVEDIR);
    place_leave(place);
}

static bool marker_may_go(const struct place *place, const char *name,
                          const struct numbers *emptied, int64_t bucket)
{
    struct stat status;
    return fstatat(place->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !status.st_size &&
           (status.st_mtime < time(NULL) - YOUNG_MARKER_S || numbers_have(emptied, bucket));
}

static bool has_member(const struct folder_work *work, int64_t bucket, int64_t group_id)
{
    struct walk quiet = {.fd = work->user.fd, .has_the_lock = true};
    struct place place;
    bool found =
        !place_enter(&place, &quiet, store_bucket_path(bucket).text, NULL) && errno != ENOENT;
    for (size_t i = 0; !found && i < place.listing.count; i++) {
        struct store_name name;
        found = store_name_parse(&name, place.listing.entries[i].name) && name.member_mark &&
                name.group_id == group_id;
    }
    place_leave(&place);
    return found;
}

static void tidy_group(struct place *members, const struct numbers *emptied, int64_t group_id)
{
    for (size_t i = 0; i < members->listing.count; i++) {
        const char *name = members->listing.entries[i].name, *dash = strchr(name, '-');
        maybe_int bucket = units_parse_count(dash ? dash + 1 : NULL);
        work_pulse(work_of(members));
        if (bucket.known && marker_may_go(members, name, emptied, bucket.value) &&
            !has_member(work_of(members), bucket.value, group_id))
            place_remove(members, name);
    }
}

static void tidy_temporary_files(struct place *place)
{
    int64_t young_from = max(work_of(place)->cutoff, time(NULL) - YOUNG_TEMPORARY_FILE_S);
    for (size_t i = 0; i < place->listing.count; i++) {
        const char *name = place->listing.entries[i].name;
        struct stat status;
        if (*name == '.' && store_span_parse(&(struct store_name){0}, name + 1) &&
            fstatat(place->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && status.st_mtime < young_from)
            place_remove(place, name);
    }
}

static void tidy_bucket(void *emptied, struct place *bucket)
{
    tidy_temporary_files(bucket);
    for (size_t i = 0; i < bucket->listing.count; i++) {
        const char *name = bucket->listing.entries[i].name;
        maybe_int group_id = id_before(name, STORE_MEMBERS_SUFFIX);
        struct place below;
        if ((!group_id.known && !id_before(name, STORE_PARTS_SUFFIX).known) ||
            !place_enter_below(&below, bucket, name, NULL))
            continue;
        if (group_id.known)
            tidy_group(&below, emptied, group_id.value);
        else
            tidy_temporary_files(&below);
        place_leave_and_remove(&below);
    }
}

void tidy_jobs(struct folder_work *work, const struct numbers *emptied)
{
    walk_tree(&work->walk, STORE_JOBS, !work->dry_run, tidy_bucket, (void *)emptied);
}

static bool is_before_cutoff(const struct place *day)
{
    struct store_path cutoff = store_day_path(work_of(day)->cutoff);
    return strlen(day->path) == strlen(cutoff.text) && strcmp(day->path, cutoff.text) < 0;
}

static bool bucket_is_gone(const struct folder_work *work, int64_t bucket)
{
    return faccessat(work->user.fd, store_bucket_path(bucket).text, F_OK, 0) < 0 && errno == ENOENT;
}

static void tidy_day(void *emptied, struct place *day)
{
    for (size_t i = 0; is_before_cutoff(day) && i < day->listing.count; i++) {
        const char *name = day->listing.entries[i].name;
        maybe_int bucket = units_parse_count(name);
        work_pulse(work_of(day));
        if (bucket.known && (!emptied || (marker_may_go(day, name, emptied, bucket.value) &&
                                          bucket_is_gone(work_of(day), bucket.value))))
            place_remove(day, name);
    }
}

void tidy_days(struct folder_work *work, const struct numbers *emptied)
{
    walk_tree(&work->walk, STORE_DAYS, !work->dry_run, tidy_day, (void *)emptied);
}

static bool is_orphan_index(struct place *packs, const char *name)
{
    const char *suffix = strrchr(name, '.');
    if (!text_is(suffix, STORE_INDEX_SUFFIX))
        return false;
    const char *pack =
        must(arena_printf(&packs->arena, "%.*s" STORE_PACK_SUFFIX, (int)(suffix - name), name));
    return faccessat(packs->fd, pack, F_OK, 0) < 0 && errno == ENOENT;
}

/* Only pack and prune write here, and this one has the lock. */
void tidy_packs(struct folder_work *work)
{
    struct place packs;
    if (!place_enter(&packs, &work->walk, STORE_PACKS, NULL))
        return;
    for (size_t i = 0; i < packs.listing.count; i++) {
        const char *name = packs.listing.entries[i].name;
        if ((*name == '.' && text_is(strrchr(name, '.'), STORE_PACK_SUFFIX)) ||
            is_orphan_index(&packs, name))
            place_remove(&packs, name);
    }
    place_leave_and_remove(&packs);
}
