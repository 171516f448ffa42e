/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/cached_bucket.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/bucket.h"
#include "cli/read/cache_file.h"
#include "cli/read/summaries.h"
#include "shared/core/util/checksum.h"

/* A second change can get the date of the first, until the filesystem's clock has ticked. */
#define TICK_MS 50
#define WHOLE_SECONDS_TICK_MS 60000
#define MAX_RUNS_OF_JOB 16
#define MAX_KEPT_BYTES (CACHE_MAX_RECORD_BYTES - sizeof(struct bucket_head))

/* A record is this, and then a job_head and the summaries for each job. */
struct bucket_head {
    stamp stamp;   /* 0 unless the record has every job that was selected */
    int64_t since; /* of that selection */
};

struct job_head {
    size_t place;     /* in the bucket */
    int64_t last_end; /* by its names, which is what selects it */
    stamp stamp;      /* of all its names */
    stamp of_parts;   /* of its folder of parts; 0 if it has none */
    size_t length;
};

struct kept_job {
    struct job_head head;
    const char *summaries; /* NULL if there are none */
    bool is_present;       /* it was passed on, and goes into the new record */
};

struct cached_bucket {
    struct user_scan *user;
    stamp of_folder;
    int64_t first_id;
    int64_t trouble; /* before it was listed */
    struct bucket_head head;
    struct kept_job jobs[STORE_BUCKET_SIZE];
    struct buffer fresh[STORE_BUCKET_SIZE];
    atomic_size_t bytes;
    atomic_bool lacks_a_job;
};

static bool look_up(int folder, const char *path, struct stat *status)
{
    if (fstatat(folder, path, status, AT_SYMLINK_NOFOLLOW) == 0)
        return true;
    int fd = errno == EACCES ? file_open_at(folder, path, O_PATH | O_NOFOLLOW) : -1;
    bool is_known = fd >= 0 && fstat(fd, status) == 0;
    if (fd >= 0)
        close(fd);
    return is_known;
}

/* Take it before the reading. It leaves errno ENOENT if there is no such file. */
static stamp stamp_with(stamp before, int folder, const char *path)
{
    struct timespec now;
    struct stat status;
    clock_gettime(CLOCK_REALTIME, &now);
    errno = 0;
    if (!before || !look_up(folder, path, &status))
        return 0;
    const struct timespec *changed = &status.st_ctim;
    int64_t age_ms =
        (now.tv_sec - changed->tv_sec) * 1000 + (now.tv_nsec - changed->tv_nsec) / 1000000;
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size, changed->tv_sec,
                             changed->tv_nsec};
    bool has_ticked = age_ms > (changed->tv_nsec ? TICK_MS : WHOLE_SECONDS_TICK_MS);
    return has_ticked ? checksum(before, facts, sizeof facts) : 0;
}

/* Buckets are looked up by their paths, so no folder above them may be a link. Any job may also
 * have files in a pack. */
stamp cached_folder_stamp(struct user_scan *user)
{
    const stamp of_nothing = 1;
    struct place shelves;
    if (!user->scan->cache || user->delivery.selection->until.known ||
        !place_enter(&shelves, &(struct walk){.fd = user->fd}, STORE_JOBS, NULL))
        return 0;
    bool has_link = false;
    for (size_t i = 0; i < shelves.listing.count; i++)
        has_link |= shelves.listing.entries[i].type == DT_LNK;
    place_leave(&shelves);
    stamp of_packs = stamp_with(has_link ? 0 : of_nothing, user->fd, STORE_PACKS);
    return !of_packs && errno == ENOENT ? of_nothing : of_packs;
}

static stamp stamp_of_parts(const struct cached_bucket *cached, size_t place)
{
    struct store_path path = store_parts_path(cached->first_id + (int64_t)place);
    return stamp_with(cached->of_folder, cached->user->fd, path.text);
}

static int64_t since_of(const struct cached_bucket *cached)
{
    return cached->user->delivery.selection->since.value;
}

/* Leaves out the jobs that are no longer selected. */
static void take_record(struct cached_bucket *cached, const struct buffer *record)
{
    const char *at = record->bytes + sizeof cached->head, *end = record->bytes + record->length;
    if (record->length < sizeof cached->head)
        return;
    memcpy(&cached->head, record->bytes, sizeof cached->head);
    for (struct job_head job; (size_t)(end - at) >= sizeof job; at += job.length) {
        memcpy(&job, at, sizeof job);
        at += sizeof job;
        if (job.place >= STORE_BUCKET_SIZE || job.length > (size_t)(end - at))
            return;
        if (job.last_end >= since_of(cached))
            cached->jobs[job.place] = (struct kept_job){job, at, false};
    }
}

static void put_record(const struct cached_bucket *cached, int64_t number)
{
    struct buffer record = {0};
    must_append(&record, &cached->head, sizeof cached->head);
    for (const struct kept_job *job = cached->jobs; job < cached->jobs + STORE_BUCKET_SIZE; job++)
        if (job->is_present) {
            must_append(&record, &job->head, sizeof job->head);
            must_append(&record, job->summaries, job->head.length);
        }
    cache_file_put(cached->user->scan->cache, (uid_t)cached->user->delivery.owner.value, number,
                   &record);
    free(record.bytes);
}

/* Passes the job's runs on, unless it `only_tries`. False if its summaries cannot be read. */
static bool read_summaries(struct user_scan *user, const struct kept_job *job, bool only_tries)
{
    struct run items[MAX_RUNS_OF_JOB];
    struct runs runs = {.items = items, .capacity = COUNT_OF(items)};
    struct arena arena = {0};
    bool is_read = summaries_read(&runs, &arena, job->summaries, job->head.length);
    if (is_read && !only_tries)
        scan_deliver_runs(user->scan, runs.items, runs.count, &user->delivery);
    arena_free(&arena);
    return is_read;
}

static bool is_unchanged(const struct cached_bucket *cached, stamp now)
{
    bool is_same = now && now == cached->head.stamp && cached->head.since <= since_of(cached);
    for (size_t i = 0; is_same && i < STORE_BUCKET_SIZE; i++) {
        stamp of_parts = cached->jobs[i].head.of_parts;
        is_same = !of_parts || of_parts == stamp_of_parts(cached, i);
    }
    return is_same;
}

static struct job_head survey(const struct cached_bucket *cached, const struct place *bucket,
                              const struct packs *packs, int64_t job_id)
{
    struct job_head job = {.place = (size_t)(job_id - cached->first_id),
                           .stamp = cached->of_folder};
    struct listing files = place_files_of(bucket, job_id);
    for (const struct folder_entry *file = files.entries; files.count--; file++) {
        struct store_name head;
        stamp own = stamp_with(cached->of_folder, bucket->fd, file->name);
        if (text_is(strchr(file->name, '.'), STORE_PARTS_SUFFIX))
            job.of_parts = own;
        else if (store_name_parse(&head, file->name))
            job.last_end = max(job.last_end, int_or(head.end, INT64_MAX));
        job.stamp =
            job.stamp && own ? checksum(job.stamp ^ own, file->name, strlen(file->name)) : 0;
    }
    for (size_t p = 0; p < packs->count; p++) {
        const struct pack *pack = &packs->items[p];
        for (size_t i = pack_find(pack, job_id);
             i < pack->count && pack->entries[i].job_id == job_id; i++)
            if (pack->entries[i].member_mark != PACK_MARK_HEADLESS)
                job.last_end = max(job.last_end, pack->entries[i].end);
    }
    return job;
}

/* It rises with each fault in the folder. Another thread's only makes a job be read once more. */
static int64_t trouble_in(const struct user_scan *user)
{
    return user->faults + user->walk.wasted_bytes + user->walk.has_stopped;
}

static void read_job(void *context, struct reader *reader, const struct place *bucket,
                     const struct packs *packs, int64_t job_id)
{
    struct cached_bucket *cached = context;
    struct user_scan *user = cached->user;
    if (job_id < cached->first_id || job_id >= cached->first_id + STORE_BUCKET_SIZE) {
        cached->lacks_a_job = true;
        bucket_read_job(user, reader, bucket, packs, job_id, NULL);
        return;
    }
    struct job_head head = survey(cached, bucket, packs, job_id);
    struct kept_job *job = &cached->jobs[head.place];
    struct buffer *fresh = &cached->fresh[head.place];
    bool is_kept =
        job->summaries && head.stamp == job->head.stamp && read_summaries(user, job, false);
    if (is_kept) {
        head.length = job->head.length;
    } else {
        bucket_read_job(user, reader, bucket, packs, job_id, fresh);
        head.length = fresh->length;
        job->summaries = fresh->bytes;
    }
    job->head = head;
    is_kept = is_kept || (head.stamp && head.length && trouble_in(user) == cached->trouble &&
                          read_summaries(user, job, true));
    size_t extent = sizeof head + head.length;
    if (is_kept && atomic_fetch_add(&cached->bytes, extent) + extent <= MAX_KEPT_BYTES) {
        job->is_present = true;
        return;
    }
    cached->lacks_a_job = true;
    free(fresh->bytes);
    fresh->bytes = NULL;
}

void cached_bucket_scan(struct user_scan *user, stamp of_folder, int64_t number)
{
    struct cached_bucket cached = {
        .user = user, .of_folder = of_folder, .first_id = number * STORE_BUCKET_SIZE};
    struct buffer record = {0};
    stamp now = stamp_with(of_folder, user->fd, store_bucket_path(number).text);
    if (cache_file_get(user->scan->cache, (uid_t)user->delivery.owner.value, number, &record))
        take_record(&cached, &record);
    cached.trouble = trouble_in(user);
    if (is_unchanged(&cached, now)) {
        for (struct kept_job *job = cached.jobs; job < cached.jobs + STORE_BUCKET_SIZE; job++)
            job->is_present = job->summaries && read_summaries(user, job, false);
    } else {
        bucket_scan(user, number, &(struct job_reader){read_job, &cached});
        now = cached.lacks_a_job || trouble_in(user) != cached.trouble ? 0 : now;
    }
    cached.head = (struct bucket_head){now, since_of(&cached)};
    put_record(&cached, number);
    for (size_t i = 0; i < STORE_BUCKET_SIZE; i++)
        free(cached.fresh[i].bytes);
    free(record.bytes);
}
