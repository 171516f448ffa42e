#include "cli/upkeep/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/env/message.h"

static bool enter(struct place *place, int parent, const char *name)
{
    upkeep_pulse(place->upkeep);
    place->fd = folder_open_below(parent, name);
    if (place->fd >= 0 && folder_list_all(&place->listing, &place->arena, place->fd))
        return true;
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
        upkeep_fail(place->upkeep, "list it", place->path);
    place_leave(place);
    return false;
}

bool place_enter(struct place *place, struct upkeep *upkeep, const char *path)
{
    *place = (struct place){.upkeep = upkeep};
    place->path = must(arena_copy(&place->arena, path, strlen(path)));
    return enter(place, upkeep->user.fd, path);
}

bool place_enter_below(struct place *place, const struct place *parent, const char *name)
{
    *place = (struct place){.upkeep = parent->upkeep};
    place->path = must(arena_printf(&place->arena, "%s/%s", parent->path, name));
    return enter(place, parent->fd, name);
}

void place_leave(struct place *place)
{
    if (place->fd >= 0)
        close(place->fd);
    arena_free(&place->arena);
}

void place_leave_and_remove(struct place *place)
{
    if (!place->upkeep->dry_run)
        unlinkat(place->upkeep->user.fd, place->path, AT_REMOVEDIR);
    place_leave(place);
}

const char *place_path(struct place *place, const char *name)
{
    return must(arena_printf(&place->arena, "%s/%s", place->path, name));
}

bool place_has_file(const struct place *place, const struct folder_entry *entry)
{
    struct stat status;
    if (entry->type != DT_UNKNOWN)
        return entry->type == DT_REG;
    return fstatat(place->fd, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode);
}

maybe_int place_job_at(const struct place *bucket, size_t entry)
{
    const char *name = bucket->listing.entries[entry].name;
    return units_take_count(&name);
}

size_t place_next_job(const struct place *bucket, size_t entry)
{
    int64_t job_id = int_or(place_job_at(bucket, entry), -1);
    while (entry < bucket->listing.count && int_or(place_job_at(bucket, entry), -1) == job_id)
        entry++;
    return entry;
}

bool place_remove(struct place *place, const char *name)
{
    if (place->upkeep->dry_run || unlinkat(place->fd, name, 0) == 0)
        return true;
    return errno != ENOENT && upkeep_fail(place->upkeep, "remove it", place_path(place, name));
}

static void descend(const struct place *place, int depth,
                    void (*each)(void *context, struct place *leaf), void *context)
{
    for (size_t i = 0; i < place->listing.count; i++) {
        const char *name = place->listing.entries[i].name;
        struct place below;
        if (!units_parse_count(name).known || !place_enter_below(&below, place, name))
            continue;
        if (depth > 1)
            descend(&below, depth - 1, each, context);
        else
            each(context, &below);
        place_leave_and_remove(&below);
    }
}

void tree_walk(struct upkeep *upkeep, const char *top,
               void (*each)(void *context, struct place *leaf), void *context)
{
    struct place place;
    if (place_enter(&place, upkeep, top)) {
        descend(&place, 2, each, context);
        place_leave(&place);
    }
}

maybe_int id_before(const char *name, const char *suffix)
{
    maybe_int id = units_take_count(&name);
    return text_is(name, suffix) ? id : UNKNOWN_INT;
}
