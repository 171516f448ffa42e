#include "cli/commands/prune_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "shared/history/files.h"
#include "shared/store/write.h"
#include "shared/text/human.h"
#include "shared/util/files.h"

/* The nodes of a run do not end in the same second. */
#define SKEW_S 600

struct pruner {
    struct pruning *pruning;
    struct user_folder user;
    bool reindex_all;
    bool failed;
};

struct place {
    int fd;
    const char *path;
    struct arena arena;
    struct listing listing;
};

static bool enter(struct place *place, const struct place *parent, const char *name)
{
    *place = (struct place){.fd = folder_open(parent->fd, name)};
    if (place->fd < 0)
        return false;
    place->path = must(arena_printf(&place->arena, "%s/%s", parent->path, name));
    folder_list(&place->listing, &place->arena, place->fd, "");
    return true;
}

/* A folder that still holds anything stays. */
static void leave(const struct pruner *pruner, struct place *place, const struct place *parent)
{
    if (parent && !pruner->pruning->dry_run)
        unlinkat(parent->fd, basename(place->path), AT_REMOVEDIR);
    close(place->fd);
    arena_free(&place->arena);
}

static bool is_file(const struct place *place, const struct folder_entry *entry)
{
    struct stat status;
    if (entry->type != DT_UNKNOWN)
        return entry->type == DT_REG;
    return fstatat(place->fd, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(status.st_mode);
}

static void remove_capture(struct pruner *pruner, const struct place *place, const char *name)
{
    if (pruner->pruning->dry_run) {
        human_put(stdout, place->path, CHARSET_ASCII);
        putchar('/');
        human_put(stdout, name, CHARSET_ASCII);
        putchar('\n');
    } else if (unlinkat(place->fd, name, 0) < 0) {
        pruner->failed |=
            errno != ENOENT && !print_error("%s/%s: %s", place->path, name, strerror(errno));
        return;
    }
    pruner->pruning->files++;
}

/* A part goes with its head: never while a run that it could belong to is kept. */
static void prune_parts(struct pruner *pruner, const struct place *bucket, const char *folder,
                        int64_t job_id)
{
    int64_t cutoff = pruner->pruning->cutoff, first_kept = INT64_MAX, last_gone = cutoff - SKEW_S;
    struct store_name name;
    for (size_t i = 0; i < bucket->listing.count; i++) {
        if (!store_name_parse(&name, bucket->listing.entries[i].name) || name.job_id != job_id)
            continue;
        if (int_or(name.end, INT64_MAX) >= cutoff)
            first_kept = min(first_kept, name.start);
        else
            last_gone = max(last_gone, name.end.value);
    }
    struct place parts;
    if (!enter(&parts, bucket, folder))
        return;
    for (size_t i = 0; i < parts.listing.count; i++) {
        const struct folder_entry *entry = &parts.listing.entries[i];
        if (store_span_parse(&name, entry->name) && is_file(&parts, entry) &&
            int_or(name.end, INT64_MAX) < min(last_gone + SKEW_S, first_kept))
            remove_capture(pruner, &parts, entry->name);
    }
    leave(pruner, &parts, bucket);
}

static bool has_member(const struct pruner *pruner, int64_t bucket, int64_t group_id)
{
    struct arena arena = {0};
    struct listing listing;
    bool found =
        !folder_list_at(&listing, &arena, pruner->user.fd, store_bucket_path(bucket).text) &&
        errno != ENOENT;
    for (size_t i = 0; !found && i < listing.count; i++) {
        struct store_name name;
        found = store_name_parse(&name, listing.entries[i].name) && name.member_mark &&
                name.group_id == group_id;
    }
    arena_free(&arena);
    return found;
}

/* A marker is made just before its capture, so a young one stays even if it has none. */
static void prune_members(struct pruner *pruner, const struct place *bucket, const char *folder,
                          int64_t group_id)
{
    struct place members;
    if (!enter(&members, bucket, folder))
        return;
    for (size_t i = 0; i < members.listing.count; i++) {
        const char *name = members.listing.entries[i].name, *dash = strchr(name, '-');
        maybe_int number = units_parse_count(dash ? dash + 1 : NULL);
        struct stat status;
        if (number.known && fstatat(members.fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            !status.st_size && status.st_mtime < time(NULL) - 60 &&
            !has_member(pruner, number.value, group_id))
            unlinkat(members.fd, name, 0);
    }
    leave(pruner, &members, bucket);
}

static void prune_captures(struct pruner *pruner, const struct place *bucket,
                           const struct folder_entry *entry)
{
    const char *suffix = entry->name;
    maybe_int job_id = units_take_count(&suffix);
    int64_t cutoff = pruner->pruning->cutoff;
    struct store_name name;
    if (job_id.known && text_is(suffix, STORE_PARTS_SUFFIX))
        prune_parts(pruner, bucket, entry->name, job_id.value);
    if (!store_name_parse(&name, entry->name) || !is_file(bucket, entry))
        return;
    if (int_or(name.end, INT64_MAX) < cutoff)
        remove_capture(pruner, bucket, entry->name);
    else if (!pruner->pruning->dry_run && (pruner->reindex_all || name.start < cutoff) &&
             !store_index_days(&pruner->user, name.job_id, name.start,
                               int_or(name.end, name.start)))
        pruner->failed =
            !print_error("%s: cannot index the run: %s", bucket->path, strerror(errno));
}

static void prune_markers(struct pruner *pruner, const struct place *bucket,
                          const struct folder_entry *entry)
{
    const char *suffix = entry->name;
    maybe_int group_id = units_take_count(&suffix);
    if (group_id.known && text_is(suffix, STORE_MEMBERS_SUFFIX))
        prune_members(pruner, bucket, entry->name, group_id.value);
}

static void prune_day(struct pruner *pruner, const struct place *day,
                      const struct folder_entry *entry)
{
    char path[64];
    const char *month_day = basename(day->path);
    snprintf(path, sizeof path, STORE_DAYS "/%.9s", month_day - strlen("2025/"));
    if (strlen(month_day) == 4 && strcmp(path, store_day_path(pruner->pruning->cutoff).text) < 0 &&
        units_parse_count(entry->name).known)
        unlinkat(day->fd, entry->name, 0);
}

/* Calls `each` for the entries that lie `depth` numbered folders down. */
static void descend(struct pruner *pruner, const struct place *place, int depth,
                    void (*each)(struct pruner *pruner, const struct place *place,
                                 const struct folder_entry *entry))
{
    for (size_t i = 0; i < place->listing.count; i++) {
        const struct folder_entry *entry = &place->listing.entries[i];
        struct place below;
        if (depth == 0) {
            each(pruner, place, entry);
        } else if (units_parse_count(entry->name).known && enter(&below, place, entry->name)) {
            descend(pruner, &below, depth - 1, each);
            leave(pruner, &below, place);
        }
    }
}

static void prune_tree(struct pruner *pruner, const struct place *root, const char *name,
                       void (*each)(struct pruner *pruner, const struct place *place,
                                    const struct folder_entry *entry))
{
    struct place top;
    if (enter(&top, root, basename(name))) {
        descend(pruner, &top, 2, each);
        leave(pruner, &top, NULL);
    }
}

bool prune_folder(struct pruning *pruning, int folder, const char *path)
{
    struct stat status;
    struct place root;
    if (fstat(folder, &status) < 0 ||
        !enter(&root, &(struct place){.fd = folder, .path = path}, STORE_ROOT))
        return true;
    struct pruner pruner = {
        .pruning = pruning,
        .user = {folder, store_file_mode(status.st_mode)},
        .reindex_all = faccessat(folder, STORE_DAYS_COMPLETE, F_OK, 0) < 0,
    };
    umask(027);
    if (!pruning->dry_run)
        prune_tree(&pruner, &root, STORE_DAYS, prune_day);
    prune_tree(&pruner, &root, STORE_JOBS, prune_captures);
    if (!pruning->dry_run)
        prune_tree(&pruner, &root, STORE_JOBS, prune_markers);
    if (!pruning->dry_run && !history_prune(&pruner.user, pruning->cutoff))
        pruner.failed = !print_error("%s/" HISTORY_ROOT ": cannot prune the histories", path);
    if (!pruning->dry_run && pruner.reindex_all && !pruner.failed)
        store_index_complete(&pruner.user);
    leave(&pruner, &root, NULL);
    return !pruner.failed;
}
