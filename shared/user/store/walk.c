/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/store/walk.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_WASTED_BYTES (128 * MIB)
/* More than Slurm's ids can fill. */
#define MAX_NUMBERS ((size_t)1 << 20)
#define MAX_BUCKET (UNITS_MAX / STORE_BUCKET_SIZE)
/* The least that a file, a refusal, or a name that is none of ours counts for. */
#define LEAST_BYTES ((size_t)KIB)
/* No snapshot of ours is larger, or takes more times its size in memory. */
#define USUAL_SNAPSHOT_BYTES (64 * KIB)
#define USUAL_EXPANSION 32
/* A reader that has used more keeps nothing for the next job. */
#define KEPT_BYTES ((size_t)256 * KIB)

static void tell(struct walk *walk, const char *path, const char *cause, bool is_damage)
{
    char whole[PATH_MAX + sizeof(struct store_path)];
    snprintf(whole, sizeof whole, "%s%s%s", walk->path ? walk->path : ".", *path ? "/" : "", path);
    walk->has_refused = true;
    if (walk->refuse)
        walk->refuse(walk->context, whole, cause, is_damage);
}

void walk_waste(struct walk *walk, size_t bytes)
{
    bytes = bytes > LEAST_BYTES ? bytes : LEAST_BYTES;
    int64_t before = atomic_fetch_add(&walk->wasted_bytes, (int64_t)bytes);
    if (before > MAX_WASTED_BYTES || before + (int64_t)bytes <= MAX_WASTED_BYTES)
        return;
    walk->has_stopped = true;
    tell(walk, "", WALK_GIVES_UP, false);
}

bool walk_explain_errno(struct error *cause, size_t limit)
{
    int error = errno;
    if (error == EFBIG)
        error_set(cause, "larger than the limit of %zu MiB", limit / MIB);
    else if (error == EPERM || error == ELOOP)
        error_set(cause, "not a plain file of the folder's owner, so it is not read");
    else
        error_set(cause, "%s", strerror(error));
    return error == EFBIG || error == EPERM || error == ELOOP || error == ENOTDIR;
}

void walk_refuse(struct walk *walk, const char *path, size_t limit)
{
    int error = errno;
    struct error cause;
    bool is_damage = walk_explain_errno(&cause, limit);
    tell(walk, path, cause.text, is_damage);
    walk_waste(walk, 0);
    errno = error;
}

bool walk_accepts_job(struct walk *walk, const struct reader *reader, int64_t job_id)
{
    const struct quota *quota = reader->quota;
    int64_t text = (int64_t)quota->text_bytes, memory = (int64_t)quota->used;
    struct error cause;
    if (quota->is_exceeded) {
        error_set(&cause,
                  "job %" PRId64 " is left out: its files need more than the limit of %zu MiB",
                  job_id, quota->limit / MIB);
        tell(walk, "", cause.text, false);
    }
    int64_t waste = quota->is_exceeded
                        ? max(text, memory)
                        : max(0, text - (int64_t)reader->capture.count * USUAL_SNAPSHOT_BYTES) +
                              max(0, memory - 2 * MIB - USUAL_EXPANSION * text);
    if (waste)
        walk_waste(walk, (size_t)waste);
    return !quota->is_exceeded;
}

/* pack and prune remove files and folders, also one that is open here. */
static bool is_gone(const struct walk *walk)
{
    if (errno == ESTALE && !walk->has_the_lock)
        errno = ENOENT;
    return errno == ENOENT;
}

/* NFS remembers a missing name for up to a minute, or until its folder is opened and read. */
int walk_open_fresh(int parent, const char *path)
{
    int folder = folder_open_below(parent, path);
    if (folder >= 0 || errno != ENOENT || text_is(path, "."))
        return folder;
    const char *slash = strrchr(path, '/');
    struct store_path above =
        store_path_of("%.*s", slash ? (int)(slash - path) : 1, slash ? path : ".");
    struct walk quiet = {.fd = walk_open_fresh(parent, above.text)};
    struct place place;
    if (quiet.fd < 0) {
        errno = ENOENT;
        return -1;
    }
    if (place_enter(&place, &quiet, ".", NULL))
        place_leave(&place);
    close(quiet.fd);
    return folder_open_below(parent, path);
}

int64_t place_job_of(const struct folder_entry *entry)
{
    const char *name = entry->name;
    return int_or(units_take_count(&name), -1);
}

static int by_job(const void *left, const void *right)
{
    const struct folder_entry *a = left, *b = right;
    int order = compare_numbers(place_job_of(a), place_job_of(b));
    return order ? order : strverscmp(a->name, b->name);
}

/* A listing comes in the order of its numbers, unless names were made by hand. */
void place_sort(const struct place *place)
{
    const struct listing *listing = &place->listing;
    for (size_t i = 1; i < listing->count; i++) {
        if (place_job_of(&listing->entries[i - 1]) > place_job_of(&listing->entries[i])) {
            qsort(listing->entries, listing->count, sizeof *listing->entries, by_job);
            return;
        }
    }
}

static void refuse_folder(struct walk *walk, const char *path, const struct quota *quota)
{
    int error = errno;
    if (error == ELOOP || error == ENOTDIR)
        tell(walk, path, "a link or a file stands where a folder should, so it is not read", true);
    else
        tell(walk, path, error == EFBIG ? "too many names, so it is not read" : strerror(error),
             false);
    walk_waste(walk, error == EFBIG ? quota->used : 0);
    errno = error;
}

static bool enter(struct place *place, struct walk *walk, int parent, const char *name,
                  const char *path, struct quota *quota)
{
    *place = (struct place){.walk = walk, .fd = -1, .path = ""};
    quota_begin(&place->own_quota, QUOTA_BUCKET);
    quota = quota ? quota : &place->own_quota;
    errno = ECANCELED;
    if (walk->has_stopped)
        return false;
    place->arena.allowance = &quota->allowance;
    place->fd = folder_open_below(parent, name);
    if (place->fd >= 0 && (place->path = arena_copy(&place->arena, path, strlen(path))) &&
        folder_list_all(&place->listing, &place->arena, place->fd)) {
        place->arena.allowance = NULL;
        place_sort(place);
        return true;
    }
    if (!is_gone(walk))
        refuse_folder(walk, path, quota);
    int error = errno;
    place_leave(place);
    *place = (struct place){.walk = walk, .fd = -1, .path = ""};
    errno = error;
    return false;
}

bool place_enter(struct place *place, struct walk *walk, const char *path, struct quota *quota)
{
    return enter(place, walk, walk->fd, path, path, quota);
}

struct store_path place_path_of(const struct place *place, const char *name)
{
    return store_path_of("%s%s%s", place->path, *place->path ? "/" : "", name);
}

bool place_enter_below(struct place *place, const struct place *parent, const char *name,
                       struct quota *quota)
{
    return enter(place, parent->walk, parent->fd, name, place_path_of(parent, name).text, quota);
}

void place_leave(struct place *place)
{
    if (place->fd >= 0)
        close(place->fd);
    arena_free(&place->arena);
    quota_end(&place->own_quota);
}

struct listing place_files_of(const struct place *bucket, int64_t job_id)
{
    const struct listing *listing = &bucket->listing;
    size_t first = 0, end = listing->count;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (place_job_of(&listing->entries[middle]) < job_id)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < listing->count && place_job_of(&listing->entries[end]) == job_id)
        end++;
    return end > first ? (struct listing){listing->entries + first, end - first}
                       : (struct listing){0};
}

int64_t *numbers_add(struct numbers *numbers, struct arena *arena, int64_t number)
{
    int64_t *items =
        arena_grow(arena, numbers->items, numbers->count, &numbers->capacity, sizeof number);
    if (!items)
        return NULL;
    numbers->items = items;
    items[numbers->count] = number;
    return &items[numbers->count++];
}

static int by_value(const void *left, const void *right)
{
    return compare_numbers(*(const int64_t *)left, *(const int64_t *)right);
}

void numbers_sort(struct numbers *numbers)
{
    if (numbers->count < 2)
        return;
    qsort(numbers->items, numbers->count, sizeof *numbers->items, by_value);
    size_t kept = 1;
    for (size_t i = 1; i < numbers->count; i++)
        if (numbers->items[i] != numbers->items[kept - 1])
            numbers->items[kept++] = numbers->items[i];
    numbers->count = kept;
}

bool numbers_have(const struct numbers *numbers, int64_t number)
{
    return numbers->count &&
           bsearch(&number, numbers->items, numbers->count, sizeof number, by_value);
}

void place_add_numbers(const struct place *place, struct numbers *numbers, struct arena *arena,
                       int64_t first, int64_t last)
{
    struct walk *walk = place->walk;
    for (size_t i = 0; i < place->listing.count && !walk->has_stopped; i++) {
        maybe_int number = units_parse_count(place->listing.entries[i].name);
        if (!number.known)
            walk_waste(walk, 0);
        if (!number.known || number.value < first || number.value > min(last, MAX_BUCKET))
            continue;
        errno = EFBIG;
        if (numbers->count == MAX_NUMBERS || !numbers_add(numbers, arena, number.value)) {
            refuse_folder(walk, place->path, &place->own_quota);
            walk->has_stopped = true;
        }
    }
}

void walk_buckets(struct numbers *buckets, struct arena *arena, struct walk *walk, int64_t first,
                  int64_t last)
{
    struct numbers shelves = {0};
    struct place place;
    place_enter(&place, walk, STORE_JOBS, NULL);
    place_add_numbers(&place, &shelves, arena, first / STORE_BUCKETS_PER_SHELF,
                      last / STORE_BUCKETS_PER_SHELF);
    place_leave(&place);
    for (size_t i = 0; i < shelves.count; i++) {
        place_enter(&place, walk, store_path_of(STORE_JOBS "/%" PRId64, shelves.items[i]).text,
                    NULL);
        place_add_numbers(&place, buckets, arena, first, last);
        place_leave(&place);
    }
}

static void descend(const struct place *place, int depth, bool removes_empty,
                    void (*each)(void *context, struct place *leaf), void *context)
{
    for (size_t i = 0; i < place->listing.count; i++) {
        const char *name = place->listing.entries[i].name;
        struct place below;
        if (!units_parse_count(name).known || !place_enter_below(&below, place, name, NULL))
            continue;
        if (depth > 1)
            descend(&below, depth - 1, removes_empty, each, context);
        else
            each(context, &below);
        place_leave(&below);
        if (removes_empty)
            unlinkat(place->fd, name, AT_REMOVEDIR);
    }
}

void walk_tree(struct walk *walk, const char *top, bool removes_empty,
               void (*each)(void *context, struct place *leaf), void *context)
{
    struct place place;
    place_enter(&place, walk, top, NULL);
    descend(&place, 2, removes_empty, each, context);
    place_leave(&place);
}

struct totals_mark totals_marked(int user_folder)
{
    struct place root;
    struct totals_mark most = {0};
    if (!place_enter(&root, &(struct walk){.fd = user_folder}, STORE_ROOT, NULL))
        return most;
    for (size_t i = 0; i < root.listing.count; i++) {
        const char *rest = after_prefix(root.listing.entries[i].name, basename(TOTALS_MARK));
        int64_t runs = rest ? units_take_count(&rest).value : 0;
        if (runs > most.runs)
            most = (struct totals_mark){runs, units_parse_count(after_prefix(rest, "-")).value};
    }
    place_leave(&root);
    return most;
}

bool walk_has_day_index(const struct walk *walk)
{
    int days = folder_open_below(walk->fd, STORE_DAYS);
    bool is_complete =
        days >= 0 && file_status_at(days, basename(STORE_DAYS_COMPLETE), &(struct stat){0});
    if (days >= 0)
        close(days);
    return is_complete;
}

/* Leaves only the captures in the listing. */
static void keep_captures(struct place *parts)
{
    struct listing *listing = &parts->listing;
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++)
        if (*listing->entries[i].name != '.' &&
            store_span_parse(&(struct store_name){0}, listing->entries[i].name))
            listing->entries[kept++] = listing->entries[i];
    if (kept < listing->count)
        walk_waste(parts->walk, (listing->count - kept) * LEAST_BYTES);
    listing->count = kept;
}

bool walk_job(const struct place *bucket, int64_t job_id, struct quota *quota, walk_files_fn *each,
              void *context)
{
    struct listing files = place_files_of(bucket, job_id);
    bool whole = true;
    for (size_t i = 0; i < files.count; i++) {
        struct place parts;
        if (!text_is(strchr(files.entries[i].name, '.'), STORE_PARTS_SUFFIX))
            continue;
        if (!place_enter_below(&parts, bucket, files.entries[i].name, quota)) {
            whole &= errno != ENOENT;
            continue;
        }
        keep_captures(&parts);
        each(context, &parts, parts.listing, true);
        place_leave(&parts);
    }
    for (size_t i = 0; i < files.count; i++)
        if (store_span_parse(&(struct store_name){0}, files.entries[i].name))
            each(context, bucket, (struct listing){&files.entries[i], 1}, false);
    return whole;
}

void reader_limit(struct reader *reader, struct quota *quota)
{
    reader->quota = quota;
    reader->arena.allowance = quota ? &quota->allowance : NULL;
}

void reader_free(struct reader *reader)
{
    if (reader->folds)
        free(reader->capture.snapshots);
    arena_free(&reader->arena);
    free(reader->buffer.bytes);
    *reader = (struct reader){0};
}

void reader_clear(struct reader *reader)
{
    if (reader->folds || (reader->quota && reader->quota->used > KEPT_BYTES))
        reader_free(reader);
    reader->capture = (struct capture){0};
    arena_reset(&reader->arena);
    reader_limit(reader, NULL);
}

bool reader_may_hold(struct reader *reader, size_t length)
{
    struct quota *quota = reader->quota;
    size_t held = reader->buffer.capacity;
    if (quota)
        quota->text_bytes += length > LEAST_BYTES ? length : LEAST_BYTES;
    size_t folded_bytes = reader->folds ? reader->capture.count * USUAL_SNAPSHOT_BYTES / 2 : 0;
    if (quota && quota->text_bytes > quota->limit + folded_bytes)
        return quota_take(quota, SIZE_MAX);
    return length <= held || quota_take(quota, length - held);
}

int walk_open_file(int folder, const char *name, maybe_int owner, struct stat *status)
{
    if (owner.known)
        return file_open_owned(folder, name, (uid_t)owner.value, status);
    int fd = file_open_at(folder, name, O_RDONLY | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, status) < 0)
        status->st_size = 0;
    return fd;
}

bool walk_read(struct reader *reader, const struct place *place, const char *name)
{
    struct walk *walk = place->walk;
    struct stat status = {0};
    errno = ECANCELED;
    if (walk->has_stopped || (reader->quota && reader->quota->is_exceeded))
        return false;
    int fd = walk_open_file(place->fd, name, walk->owner, &status);
    size_t size = (size_t)status.st_size;
    bool is_oversized = fd >= 0 && size > STORE_CAPTURE_MAX_BYTES;
    bool fits = fd < 0 || is_oversized || reader_may_hold(reader, size);
    bool whole = fd >= 0 && !is_oversized && fits && file_read_range(&reader->buffer, fd, 0, size);
    int error = is_oversized ? EFBIG : errno;
    if (fd >= 0)
        close(fd);
    errno = error;
    if (!whole && fits && !is_gone(walk))
        walk_refuse(walk, place_path_of(place, name).text, STORE_CAPTURE_MAX_BYTES);
    return whole;
}
