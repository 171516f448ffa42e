#include "cli/read/bucket.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/numbers.h"
#include "cli/read/store.h"

#define MAX_TRIES 3
#define PARTS_PER_TURN 8

struct bucket_reading {
    const struct origin *origin;
    const struct bucket *bucket;
    const struct packs *packs;
    struct numbers jobs;
    struct reader readers[PARALLEL_THREADS];
};

struct part_reading {
    const struct origin *origin;
    struct bucket folder;
    struct reader readers[PARALLEL_THREADS];
    atomic_bool vanished;
};

static const char *suffix_of(const char *name, maybe_int *job_id)
{
    *job_id = units_take_count(&name);
    return job_id->known ? name : "";
}

bool bucket_has_name(const char *name)
{
    struct store_name parsed;
    maybe_int job_id;
    const char *suffix = suffix_of(name, &job_id);
    return text_is(suffix, STORE_PARTS_SUFFIX) || text_is(suffix, STORE_MEMBERS_SUFFIX) ||
           store_name_parse(&parsed, name);
}

void bucket_open(struct bucket *bucket, struct arena *arena, const struct origin *origin,
                 int64_t number)
{
    struct store_path path = store_bucket_path(number);
    *bucket = (struct bucket){.number = number,
                              .path = must(arena_printf(arena, "%s/%s", origin->path, path.text))};
    bucket->fd = folder_open_below(origin->fd, path.text);
    if ((bucket->fd < 0 || !folder_list(&bucket->listing, arena, bucket->fd, "")) &&
        !origin_says_gone(origin, errno))
        origin_report_folder(origin, path.text);
}

void bucket_close(const struct bucket *bucket)
{
    if (bucket->fd >= 0)
        close(bucket->fd);
}

static bool read_copy(struct buffer *buffer, int folder, const char *name)
{
    int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool whole = fd >= 0 && file_read(buffer, fd, STORE_FILE_MAX_BYTES);
    if (fd >= 0)
        close(fd);
    return whole;
}

/* False if the file has gone, as one does when it is packed, or when its run ends. */
static bool read_one(const struct origin *origin, struct reader *reader,
                     const struct bucket *folder, const char *name)
{
    maybe_int owner = origin->delivery.owner;
    struct buffer *text = &reader->buffer;
    char path[PATH_MAX + NAME_MAX + 2];
    stpcpy(stpcpy(mempcpy(path, folder->path, strnlen(folder->path, PATH_MAX)), "/"), name);
    if (owner.known
            ? file_read_owned(text, folder->fd, name, (uid_t)owner.value, STORE_FILE_MAX_BYTES)
            : read_copy(text, folder->fd, name))
        scan_parse(origin->scan, reader, text->bytes, text->length, path);
    else if (origin_says_gone(origin, errno))
        return false;
    else
        scan_report_errno(origin->scan, path, STORE_FILE_MAX_BYTES);
    return true;
}

static void read_some_parts(void *context, size_t turn, size_t thread)
{
    struct part_reading *parts = context;
    const struct listing *listing = &parts->folder.listing;
    for (size_t i = turn * PARTS_PER_TURN; i < listing->count && i < (turn + 1) * PARTS_PER_TURN;
         i++) {
        struct store_name name;
        const char *file = listing->entries[i].name;
        if (store_span_parse(&name, file) &&
            !read_one(parts->origin, &parts->readers[thread], &parts->folder, file))
            parts->vanished = true;
    }
}

static void adopt_parts(struct reader *reader, const struct part_reading *parts)
{
    size_t count = reader->capture.count;
    for (size_t i = 0; i < PARALLEL_THREADS; i++)
        count += parts->readers[i].capture.count;
    /* With room for the head's two. */
    struct capture all = {.capacity = count + 2};
    all.snapshots = must(arena_alloc(&reader->arena, all.capacity, sizeof *all.snapshots));
    for (size_t i = 0; i <= PARALLEL_THREADS; i++) {
        const struct capture *some = i ? &parts->readers[i - 1].capture : &reader->capture;
        for (size_t j = 0; j < some->count; j++)
            all.snapshots[all.count++] = some->snapshots[j];
    }
    reader->capture = all;
}

static void read_parts(struct part_reading *parts, struct reader *reader,
                       const struct bucket *bucket, const char *name)
{
    struct bucket *folder = &parts->folder;
    folder->path = must(arena_printf(&reader->arena, "%s/%s", bucket->path, name));
    folder->fd = folder_open(bucket->fd, name);
    if (folder->fd >= 0 && folder_list(&folder->listing, &reader->arena, folder->fd, ""))
        parallel_for((folder->listing.count + PARTS_PER_TURN - 1) / PARTS_PER_TURN, read_some_parts,
                     parts);
    else if (origin_says_gone(parts->origin, errno))
        parts->vanished = true;
    else
        scan_report_errno(parts->origin->scan, folder->path, 0);
    bucket_close(folder);
    adopt_parts(reader, parts);
}

static int64_t job_of(const struct folder_entry *entry)
{
    const char *name = entry->name;
    return int_or(units_take_count(&name), -1);
}

static int by_job(const void *left, const void *right)
{
    const struct folder_entry *a = left, *b = right;
    int order = compare_numbers(job_of(a), job_of(b));
    return order ? order : strverscmp(a->name, b->name);
}

static void sort_by_job(const struct listing *listing)
{
    if (listing->count > 1)
        qsort(listing->entries, listing->count, sizeof *listing->entries, by_job);
}

/* `listing` is sorted by job. */
static struct listing files_of(const struct listing *listing, int64_t job_id)
{
    size_t first = 0, end = listing->count;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (job_of(&listing->entries[middle]) < job_id)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < listing->count && job_of(&listing->entries[end]) == job_id)
        end++;
    return (struct listing){end > first ? listing->entries + first : NULL, end - first};
}

static void read_packed(const struct origin *origin, struct reader *reader,
                        const struct packs *packs, int64_t job_id)
{
    for (size_t i = 0; i < packs->count; i++) {
        const struct pack_entry *entry = pack_entry_of(&packs->items[i], job_id);
        if (entry)
            pack_parse_job(origin->scan, reader, &packs->items[i], entry);
    }
}

/* A snapshot that comes twice, from a pack and loose, changes nothing in its run. False if a file
 * went while it was being read, unless this is the `last_try`. */
static bool try_job(const struct origin *origin, struct reader *reader, const struct bucket *bucket,
                    const struct packs *packs, int64_t job_id, bool last_try)
{
    struct part_reading parts = {.origin = origin};
    struct listing files = files_of(&bucket->listing, job_id);
    struct store_name name;
    read_packed(origin, reader, packs, job_id);
    for (size_t i = 0; i < files.count; i++)
        if (text_is(strchr(files.entries[i].name, '.'), STORE_PARTS_SUFFIX))
            read_parts(&parts, reader, bucket, files.entries[i].name);
    for (size_t i = 0; i < files.count; i++)
        if (store_span_parse(&name, files.entries[i].name) &&
            !read_one(origin, reader, bucket, files.entries[i].name))
            parts.vanished = true;
    bool settled = !parts.vanished || last_try;
    if (settled)
        scan_deliver(origin->scan, reader, &origin->delivery);
    reader_clear(reader);
    readers_free(parts.readers);
    return settled;
}

static struct pack_span span_of_bucket(int64_t number)
{
    int64_t first = number * STORE_BUCKET_SIZE;
    return (struct pack_span){first, first + STORE_BUCKET_SIZE - 1, 0, INT64_MAX};
}

static bool try_job_afresh(const struct bucket_reading *reading, struct reader *reader,
                           int64_t job_id, bool last_try)
{
    struct arena arena = {0};
    struct bucket bucket = *reading->bucket;
    struct packs packs;
    bucket.listing = (struct listing){0};
    if (bucket.fd >= 0)
        folder_list_at(&bucket.listing, &arena, bucket.fd, ".");
    sort_by_job(&bucket.listing);
    packs_open(&packs, reading->origin, span_of_bucket(bucket.number));
    bool settled = try_job(reading->origin, reader, &bucket, &packs, job_id, last_try);
    packs_close(&packs);
    arena_free(&arena);
    return settled;
}

static void read_job(void *context, size_t index, size_t thread)
{
    struct bucket_reading *reading = context;
    struct reader *reader = &reading->readers[thread];
    int64_t job_id = reading->jobs.items[index];
    bool settled = try_job(reading->origin, reader, reading->bucket, reading->packs, job_id, false);
    for (int tries = 2; !settled; tries++)
        settled = try_job_afresh(reading, reader, job_id, tries == MAX_TRIES);
}

static void choose_loose(struct numbers *jobs, struct arena *arena, const struct listing *listing,
                         const struct selection *selection)
{
    for (size_t i = 0; i < listing->count; i++) {
        struct store_name name;
        maybe_int job_id;
        const char *suffix = suffix_of(listing->entries[i].name, &job_id);
        if (text_is(suffix, STORE_PARTS_SUFFIX)
                ? selection_has_parts(selection, job_id.value)
                : store_name_parse(&name, listing->entries[i].name) &&
                      selection_has_name(selection, &name))
            numbers_add(jobs, arena, job_id.value);
    }
}

static void choose_packed(struct numbers *jobs, struct arena *arena, const struct pack *pack,
                          int64_t bucket, const struct selection *selection)
{
    struct pack_span span = span_of_bucket(bucket);
    for (size_t i = pack_find(pack, span.first_id);
         i < pack->count && pack->entries[i].job_id <= span.last_id; i++)
        if (pack_entry_is_selected(&pack->entries[i], selection))
            numbers_add(jobs, arena, pack->entries[i].job_id);
}

void bucket_read(const struct origin *origin, const struct bucket *bucket,
                 const struct packs *packs)
{
    struct arena arena = {0};
    struct bucket_reading reading = {.origin = origin, .bucket = bucket, .packs = packs};
    sort_by_job(&bucket->listing);
    choose_loose(&reading.jobs, &arena, &bucket->listing, origin->delivery.selection);
    for (size_t i = 0; i < packs->count; i++)
        choose_packed(&reading.jobs, &arena, &packs->items[i], bucket->number,
                      origin->delivery.selection);
    numbers_sort(&reading.jobs);
    parallel_for(reading.jobs.count, read_job, &reading);
    readers_free(reading.readers);
    arena_free(&arena);
}

void bucket_scan(const struct origin *origin, int64_t number)
{
    struct arena arena = {0};
    struct bucket bucket;
    struct packs packs;
    bucket_open(&bucket, &arena, origin, number);
    packs_open(&packs, origin, span_of_bucket(number));
    bucket_read(origin, &bucket, &packs);
    packs_close(&packs);
    bucket_close(&bucket);
    arena_free(&arena);
}
