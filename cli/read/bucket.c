#include "cli/read/bucket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "shared/store/layout.h"

#define MAX_TRIES 3
#define PARTS_PER_TURN 8

/* The entries of one job. */
struct job_files {
    const struct folder_entry *first;
    const struct folder_entry *end;
};

struct part_reading {
    struct scan *scan;
    struct bucket folder;
    struct listing listing;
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

static bool selects_name(const struct selection *selection, const struct store_name *name)
{
    bool in_group = name->member_mark && name->group_id == selection->job_id.value;
    if (selection->member_mark)
        return in_group && name->member_mark == selection->member_mark &&
               name->member == selection->member;
    if (selection->job_id.known)
        return in_group || name->job_id == selection->job_id.value;
    return name->start <= int_or(selection->until, INT64_MAX) &&
           int_or(name->end, INT64_MAX) >= selection->since.value;
}

/* A reused id brings other runs along. */
static bool selects_run(const void *context, const struct run *run)
{
    const struct selection *selection = context;
    bool is_array = run->array_job_id.known;
    struct store_name name = {
        .job_id = run->job_id.value,
        .member_mark = (char)(is_array                ? '_'
                              : run->het_job_id.known ? '+'
                                                      : 0),
        .group_id = is_array ? run->array_job_id.value : run->het_job_id.value,
        .member = is_array ? run->array_task_id.value : run->het_offset.value,
    };
    return !selection->job_id.known || selects_name(selection, &name);
}

static bool read_copy(struct buffer *buffer, int folder, const char *name)
{
    int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool whole = fd >= 0 && file_read(buffer, fd, STORE_FILE_MAX_BYTES);
    if (fd >= 0)
        close(fd);
    return whole;
}

/* False if the file has gone, as an unfinished one does when its run ends. */
static bool read_one(struct scan *scan, struct reader *reader, const struct bucket *folder,
                     const char *name)
{
    char path[PATH_MAX + NAME_MAX + 2];
    stpcpy(stpcpy(mempcpy(path, folder->path, strnlen(folder->path, PATH_MAX)), "/"), name);
    if (folder->owner.known ? file_read_owned(&reader->buffer, folder->fd, name,
                                              (uid_t)folder->owner.value, STORE_FILE_MAX_BYTES)
                            : read_copy(&reader->buffer, folder->fd, name))
        scan_parse(scan, reader, path);
    else if (errno == ENOENT || errno == ESTALE)
        return false;
    else
        scan_report_errno(scan, path, STORE_FILE_MAX_BYTES);
    return true;
}

static void read_some_parts(void *context, size_t turn, size_t thread)
{
    struct part_reading *parts = context;
    for (size_t i = turn * PARTS_PER_TURN;
         i < parts->listing.count && i < (turn + 1) * PARTS_PER_TURN; i++) {
        struct store_name name;
        const char *file = parts->listing.entries[i].name;
        if (store_span_parse(&name, file) &&
            !read_one(parts->scan, &parts->readers[thread], &parts->folder, file))
            parts->vanished = true;
    }
}

static void adopt_parts(struct reader *reader, const struct part_reading *parts)
{
    size_t count = reader->capture.count;
    for (size_t i = 0; i < PARALLEL_THREADS; i++)
        count += parts->readers[i].capture.count;
    struct capture all = {.snapshots =
                              must(arena_alloc(&reader->arena, count, sizeof *all.snapshots))};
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
    parts->folder = *bucket;
    parts->folder.path = must(arena_printf(&reader->arena, "%s/%s", bucket->path, name));
    parts->folder.fd = folder_open(bucket->fd, name);
    if (parts->folder.fd >= 0 && folder_list(&parts->listing, &reader->arena, parts->folder.fd, ""))
        parallel_for((parts->listing.count + PARTS_PER_TURN - 1) / PARTS_PER_TURN, read_some_parts,
                     parts);
    else if (errno != ENOENT)
        scan_report_errno(parts->scan, parts->folder.path, 0);
    if (parts->folder.fd >= 0)
        close(parts->folder.fd);
    adopt_parts(reader, parts);
}

/* False if a file went while it was being read, unless this is the `last_try`. */
static bool try_job(struct scan *scan, struct reader *reader, const struct bucket *bucket,
                    struct job_files files, const struct selection *selection, bool last_try)
{
    struct part_reading parts = {.scan = scan};
    const char *parts_folder = NULL;
    for (const struct folder_entry *entry = files.first; entry < files.end; entry++) {
        struct store_name name;
        if (text_is(strchr(entry->name, '.'), STORE_PARTS_SUFFIX))
            parts_folder = entry->name;
        else if (store_span_parse(&name, entry->name) &&
                 !read_one(scan, reader, bucket, entry->name))
            parts.vanished = true;
    }
    if (parts_folder)
        read_parts(&parts, reader, bucket, parts_folder);
    bool settled = !parts.vanished || last_try;
    if (settled)
        scan_deliver(scan, reader,
                     &(struct delivery){bucket->owner, bucket->order, selects_run, selection});
    reader->capture = (struct capture){0};
    if (parts_folder)
        readers_free(parts.readers);
    return settled;
}

static void read_job(struct scan *scan, struct reader *reader, const struct bucket *bucket,
                     struct job_files files, const struct selection *selection, int64_t job_id)
{
    struct arena arena = {0};
    for (int tries = 1; !try_job(scan, reader, bucket, files, selection, tries == MAX_TRIES);
         tries++) {
        struct listing listing = {0};
        int folder = folder_open(bucket->fd, ".");
        if (folder >= 0) {
            folder_list(&listing, &arena, folder,
                        must(arena_printf(&arena, "%" PRId64 ".", job_id)));
            close(folder);
        }
        if (!listing.count)
            break;
        files = (struct job_files){listing.entries, listing.entries + listing.count};
    }
    arena_free(&arena);
}

void bucket_read(struct scan *scan, struct reader *reader, const struct bucket *bucket,
                 const struct listing *listing, const struct selection *selection)
{
    for (size_t first = 0, end = 0; first < listing->count; first = end) {
        maybe_int job_id, other;
        bool selected = false;
        suffix_of(listing->entries[first].name, &job_id);
        for (; end < listing->count; end++) {
            struct store_name name;
            const char *suffix = suffix_of(listing->entries[end].name, &other);
            if (other.value != job_id.value)
                break;
            if (store_name_parse(&name, listing->entries[end].name))
                selected |= selects_name(selection, &name);
            else if (text_is(suffix, STORE_PARTS_SUFFIX) && !selection->member_mark)
                selected |= int_or(selection->job_id, -1) == job_id.value;
        }
        if (selected)
            read_job(scan, reader, bucket,
                     (struct job_files){listing->entries + first, listing->entries + end},
                     selection, job_id.value);
    }
}
