/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/bucket.h"

#include <errno.h>
#include <limits.h>

#include "cli/env/message.h"

#define MAX_TRIES 3
#define PARTS_PER_TASK 8
/* An honest job is in a few packs at most. */
#define USUAL_PACKS 32

struct bucket_reading {
    struct user_scan *user;
    const struct place *bucket;
    const struct packs *packs;
    const struct job_reader *by; /* may be NULL */
    struct numbers jobs;
    struct reader readers[PARALLEL_THREADS];
};

struct job_reading {
    struct user_scan *user;
    struct quota quota;
    struct reader *reader;
    atomic_bool vanished; /* a file has, as one does when it is packed, or when its run ends */
    bool may_find_new_pack;

    const struct place *parts;
    struct reader part_readers[PARALLEL_THREADS];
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

static void read_file(struct job_reading *job, struct reader *reader, const struct place *place,
                      const char *name)
{
    if (!walk_read(reader, place, name)) {
        job->vanished |= errno == ENOENT;
        return;
    }
    char path[PATH_MAX + sizeof(struct store_path) + NAME_MAX + 2];
    char *end = mempcpy(path, job->user->path, strnlen(job->user->path, PATH_MAX));
    stpcpy(stpcpy(stpcpy(stpcpy(end, *place->path ? "/" : ""), place->path), "/"), name);
    if (!scan_parse(job->user->scan, reader, reader->buffer.bytes, reader->buffer.length, path))
        user_scan_note_unread(job->user);
}

static void read_some_parts(void *context, size_t task, size_t thread)
{
    struct job_reading *job = context;
    const struct listing *files = &job->parts->listing;
    reader_limit(&job->part_readers[thread], &job->quota);
    for (size_t i = task * PARTS_PER_TASK; i < files->count && i < (task + 1) * PARTS_PER_TASK; i++)
        read_file(job, &job->part_readers[thread], job->parts, files->entries[i].name);
}

static void adopt_parts(struct job_reading *job)
{
    struct reader *reader = job->reader;
    size_t count = reader->capture.count;
    for (size_t i = 0; i < PARALLEL_THREADS; i++)
        count += job->part_readers[i].capture.count;
    /* With room for the head's two. */
    struct capture all = {.capacity = count + 2};
    all.snapshots = arena_alloc(&reader->arena, all.capacity, sizeof *all.snapshots);
    if (job->quota.is_exceeded)
        return;
    must(all.snapshots);
    for (size_t i = 0; i <= PARALLEL_THREADS; i++) {
        struct capture *some = i ? &job->part_readers[i - 1].capture : &reader->capture;
        for (size_t j = 0; j < some->count; j++)
            all.snapshots[all.count++] = some->snapshots[j];
        *some = (struct capture){0};
    }
    reader->capture = all;
}

static void read_files(void *context, const struct place *place, struct listing files,
                       bool are_parts)
{
    struct job_reading *job = context;
    if (!are_parts || job->reader->folds) {
        for (size_t i = 0; i < files.count; i++)
            read_file(job, job->reader, place, files.entries[i].name);
        return;
    }
    job->parts = place;
    parallel_for((files.count + PARTS_PER_TASK - 1) / PARTS_PER_TASK, read_some_parts, job);
    adopt_parts(job);
}

static struct pack_span span_of_bucket(int64_t number)
{
    int64_t first = number * STORE_BUCKET_SIZE;
    return (struct pack_span){first, first + STORE_BUCKET_SIZE - 1, 0, INT64_MAX};
}

/* A snapshot that comes twice, from a pack and loose, changes nothing in its run. */
static void read_everywhere(struct job_reading *job, const struct place *bucket,
                            const struct packs *packs, int64_t job_id)
{
    for (size_t i = 0; i < packs->count; i++) {
        const struct pack_entry *entry = pack_entry_of(&packs->items[i], job_id);
        if (entry && !pack_parse_job(job->user->scan, job->reader, &packs->items[i], entry,
                                     job->may_find_new_pack ? &job->vanished : NULL))
            user_scan_note_unread(job->user);
    }
    if (!walk_job(bucket, job_id, &job->quota, read_files, job))
        job->vanished = true;
}

static void read_afresh(struct job_reading *job, const char *path, int64_t job_id)
{
    struct place bucket;
    struct packs packs;
    place_enter(&bucket, &job->user->walk, *path ? path : ".", &job->quota);
    packs_open_within(&packs, job->user, span_of_bucket(job_id / STORE_BUCKET_SIZE), &job->quota);
    read_everywhere(job, &bucket, &packs, job_id);
    packs_close(&packs);
    place_leave(&bucket);
}

/* A job that passes its quota is read again, as a wide one. Putting its runs together counts too.
 */
void bucket_read_job(struct user_scan *user, struct reader *reader, const struct place *bucket,
                     const struct packs *packs, int64_t job_id, struct buffer *summaries)
{
    bool is_wide = false, settled = false;
    for (int vanishings = 0; !settled && !user->walk.has_stopped;) {
        struct job_reading job = {.user = user, .reader = reader};
        job.may_find_new_pack =
            user->fd >= 0 && !user->scan->has_the_lock && vanishings + 1 < MAX_TRIES;
        quota_begin(&job.quota, QUOTA_JOB);
        if (is_wide && user->scan->whole_jobs)
            job.quota.limit = QUOTA_WHOLE_JOB_BYTES;
        reader->folds = is_wide && !user->scan->whole_jobs;
        reader_limit(reader, &job.quota);
        if (vanishings)
            read_afresh(&job, bucket->path, job_id);
        else
            read_everywhere(&job, bucket, packs, job_id);
        struct reader before = *reader;
        settled = !job.vanished || ++vanishings >= MAX_TRIES;
        struct delivery delivery = user->delivery;
        delivery.summaries = is_wide ? NULL : summaries;
        if (settled && !job.quota.is_exceeded)
            scan_deliver(user->scan, reader, &delivery);
        if (job.quota.is_exceeded) {
            settled = is_wide;
            is_wide = true;
        }
        if (settled)
            walk_accepts_job(&user->walk, &before, job_id);
        reader_clear(reader);
        if (job.parts)
            readers_free(job.part_readers);
        quota_end(&job.quota);
    }
}

static void read_job(void *context, size_t index, size_t thread)
{
    struct bucket_reading *reading = context;
    struct reader *reader = &reading->readers[thread];
    int64_t job_id = reading->jobs.items[index];
    if (reading->by)
        reading->by->read(reading->by->context, reader, reading->bucket, reading->packs, job_id);
    else
        bucket_read_job(reading->user, reader, reading->bucket, reading->packs, job_id, NULL);
}

static void choose(struct numbers *jobs, struct arena *arena, int64_t job_id)
{
    if (!jobs->count || jobs->items[jobs->count - 1] != job_id)
        must(numbers_add(jobs, arena, job_id));
}

static void choose_loose(struct numbers *jobs, struct arena *arena, const struct place *bucket,
                         const struct selection *selection)
{
    for (size_t i = 0; i < bucket->listing.count; i++) {
        const char *file = bucket->listing.entries[i].name;
        struct store_name name;
        maybe_int job_id;
        bool is_parts = text_is(suffix_of(file, &job_id), STORE_PARTS_SUFFIX);
        bool is_head = !is_parts && store_name_parse(&name, file);
        if (is_parts ? selection_has_parts(selection, job_id.value)
                     : is_head && selection_has_name(selection, &name))
            choose(jobs, arena, job_id.value);
        if (!is_parts && !is_head && !bucket_has_name(file))
            walk_waste(bucket->walk, 0);
    }
}

static void choose_packed(struct numbers *jobs, struct arena *arena, const struct pack *pack,
                          int64_t bucket, const struct selection *selection)
{
    struct pack_span span = span_of_bucket(bucket);
    for (size_t i = pack_find(pack, span.first_id);
         i < pack->count && pack->entries[i].job_id <= span.last_id; i++)
        if (pack_entry_is_selected(&pack->entries[i], selection))
            choose(jobs, arena, pack->entries[i].job_id);
}

void bucket_read(struct user_scan *user, const struct place *bucket, int64_t number,
                 const struct packs *packs, const struct job_reader *by)
{
    struct arena arena = {0};
    struct bucket_reading reading = {.user = user, .bucket = bucket, .packs = packs, .by = by};
    choose_loose(&reading.jobs, &arena, bucket, user->delivery.selection);
    for (size_t i = 0; i < packs->count; i++)
        choose_packed(&reading.jobs, &arena, &packs->items[i], number, user->delivery.selection);
    numbers_sort(&reading.jobs);
    parallel_for(reading.jobs.count, read_job, &reading);
    readers_free(reading.readers);
    arena_free(&arena);
}

void bucket_scan(struct user_scan *user, int64_t number, const struct job_reader *by)
{
    struct quota quota;
    struct place bucket;
    struct packs packs = {0};
    quota_begin(&quota, QUOTA_BUCKET);
    place_enter(&bucket, &user->walk, store_bucket_path(number).text, &quota);
    if (!quota.is_exceeded && !packs_open_within(&packs, user, span_of_bucket(number), &quota))
        packs_refuse(user, &quota);
    if (packs.count > USUAL_PACKS)
        walk_waste(&user->walk, packs.count * 64 * KIB);
    bucket_read(user, &bucket, number, &packs, by);
    packs_close(&packs);
    place_leave(&bucket);
    quota_end(&quota);
}
