/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each bucket is read in one of two ways, so that no run comes twice. One that may have loose
 * files, or jobs in several packs, is put together by bucket.c. The rest come straight from the
 * packs. Those are opened after the buckets were chosen, and so hold whatever had left a bucket by
 * then. */
#include "cli/read/find_runs.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/bucket.h"
#include "cli/read/cached_bucket.h"
#include "cli/read/store.h"
#include "cli/read/summaries.h"
#include "shared/user/history/cache.h"
#include "shared/user/run/summary.h"

/* Over a longer period, walking the store costs less than reading its index. */
#define MAX_INDEXED_PERIOD_DAYS 92
#define MAX_BUCKET (UNITS_MAX / STORE_BUCKET_SIZE)
/* Summaries are read many in one call, and passed on a few at a time, while they are in the CPU's
 * cache. Captures take a call each, which threads overlap. */
#define SUMMARY_JOBS_PER_TASK 512
#define WHOLE_JOBS_PER_TASK 8
#define RUNS_PER_BATCH 24
#define MAX_SUMMARY_BYTES_PER_TASK ((size_t)512 * KIB)

/* Entries of one pack that follow each other, and are all of selected jobs. */
struct task {
    const struct pack *pack;
    size_t first;
    size_t end;
    size_t jobs;
    bool from_index;
};

struct pack_reading {
    struct user_scan *user;
    struct arena arena;
    struct task *tasks;
    size_t count;
    size_t capacity;
    struct reader readers[PARALLEL_THREADS];
};

struct batch {
    struct quota quota;
    struct run items[RUNS_PER_BATCH];
    struct runs runs;
};

static bool any_is_selected(const struct pack *pack, size_t first, size_t end,
                            const struct selection *selection)
{
    for (size_t i = first; i < end; i++)
        if (pack_entry_is_selected(&pack->entries[i], selection))
            return true;
    return false;
}

static size_t summary_bytes(const struct pack *pack, size_t first, size_t end)
{
    const struct pack_entry *last = &pack->entries[end - 1];
    return (size_t)last->summary_offset + last->summary_length -
           pack->entries[first].summary_offset;
}

static void add_job(struct pack_reading *reading, const struct pack *pack, size_t first, size_t end)
{
    const struct scan *scan = reading->user->scan;
    bool is_wanted_whole =
        scan->whole_since.known &&
        any_is_selected(pack, first, end, &(struct selection){.since = scan->whole_since});
    bool from_index = scan->summaries && pack->index_fd >= 0 && !is_wanted_whole;
    size_t max_jobs = from_index ? SUMMARY_JOBS_PER_TASK : WHOLE_JOBS_PER_TASK;
    struct task *last = reading->count ? &reading->tasks[reading->count - 1] : NULL;
    if (last && last->pack == pack && last->end == first && last->from_index == from_index &&
        last->jobs < max_jobs &&
        (!from_index || summary_bytes(pack, last->first, end) <= MAX_SUMMARY_BYTES_PER_TASK)) {
        last->end = end;
        last->jobs++;
        return;
    }
    reading->tasks = must(arena_grow(&reading->arena, reading->tasks, reading->count,
                                     &reading->capacity, sizeof *reading->tasks));
    reading->tasks[reading->count++] = (struct task){pack, first, end, 1, from_index};
}

static void begin_batch(struct batch *batch, struct reader *reader)
{
    batch->runs = (struct runs){.items = batch->items, .capacity = RUNS_PER_BATCH};
    quota_begin(&batch->quota, QUOTA_JOB);
    reader->arena.allowance = &batch->quota.allowance;
}

static void deliver_batch(struct user_scan *user, struct reader *reader, struct batch *batch)
{
    scan_deliver_runs(user->scan, batch->items, batch->runs.count, &user->delivery);
    if (batch->quota.used > MIB)
        arena_free(&reader->arena);
    if (batch->quota.is_exceeded)
        walk_waste(&user->walk, batch->quota.used);
    reader_clear(reader);
    quota_end(&batch->quota);
}

static void read_whole_job(struct user_scan *user, struct reader *reader, const struct pack *pack,
                           size_t entry)
{
    struct packs one = {.items = (struct pack *)pack, .count = 1};
    int64_t job_id = pack->entries[entry].job_id;
    /* It is listed only if the pack goes. */
    struct store_path bucket = store_bucket_path(job_id / STORE_BUCKET_SIZE);
    bucket_read_job(user, reader, &(struct place){.path = bucket.text}, &one, job_id, NULL);
}

static void read_from_index(struct user_scan *user, struct reader *reader, const struct task *task)
{
    const struct pack *pack = task->pack;
    size_t start = pack->entries[task->first].summary_offset;
    size_t length = summary_bytes(pack, task->first, task->end);
    size_t after_table = sizeof(struct pack_index_header) + pack->count * sizeof *pack->entries;
    if (length > MAX_SUMMARY_BYTES_PER_TASK ||
        !file_read_range(&reader->buffer, pack->index_fd, after_table + start, length))
        length = 0;
    struct batch batch;
    struct reader of_captures = {0};
    begin_batch(&batch, reader);
    for (size_t i = task->first; i < task->end; i = pack_next_job(pack, i)) {
        size_t offset = pack->entries[i].summary_offset - start,
               size = pack->entries[i].summary_length;
        bool is_read =
            offset < length && size <= length - offset &&
            summaries_read(&batch.runs, &reader->arena, reader->buffer.bytes + offset, size);
        if (is_read && batch.runs.count < RUNS_PER_BATCH * 2 / 3 && batch.quota.used <= MIB)
            continue;
        deliver_batch(user, reader, &batch);
        if (!is_read)
            read_whole_job(user, &of_captures, pack, i);
        begin_batch(&batch, reader);
    }
    deliver_batch(user, reader, &batch);
    reader_free(&of_captures);
}

static void do_task(void *context, size_t index, size_t thread)
{
    struct pack_reading *reading = context;
    const struct task *task = &reading->tasks[index];
    if (reading->user->walk.has_stopped)
        return;
    if (task->from_index)
        read_from_index(reading->user, &reading->readers[thread], task);
    else
        for (size_t i = task->first; i < task->end; i = pack_next_job(task->pack, i))
            read_whole_job(reading->user, &reading->readers[thread], task->pack, i);
    if (reading->user->is_only_one)
        scan_progress(index, reading->count);
}

/* Passes on the selected jobs among `ids`, but for those in the buckets `left_out`, which are
 * sorted. Each must be wholly in one pack. */
static void packs_scan(struct user_scan *user, const struct packs *packs,
                       const struct pack_span *ids, const struct numbers *left_out)
{
    struct pack_reading reading = {.user = user};
    for (size_t p = 0; p < packs->count; p++) {
        const struct pack *pack = &packs->items[p];
        for (size_t first = pack_find(pack, ids->first_id), end = 0;
             first < pack->count && pack->entries[first].job_id <= ids->last_id; first = end) {
            end = pack_next_job(pack, first);
            if (any_is_selected(pack, first, end, user->delivery.selection) &&
                !numbers_have(left_out, pack->entries[first].job_id / STORE_BUCKET_SIZE))
                add_job(&reading, pack, first, end);
        }
    }
    parallel_for(reading.count, do_task, &reading);
    readers_free(reading.readers);
    arena_free(&reading.arena);
}

void pack_scan_file(struct scan *scan, const char *path, size_t order)
{
    struct arena arena = {0};
    const char *above = must(arena_printf(&arena, "%.*s.", (int)(basename(path) - path), path));
    struct user_scan user = {
        .scan = scan,
        .fd = -1,
        .path = path,
        .delivery = {.selection = &every_run, .order = order, .in_order_of_ids = true},
    };
    user_scan_begin(&user);
    struct pack pack;
    int folder = file_open_at(AT_FDCWD, above, O_PATH | O_DIRECTORY);
    if (pack_open(&pack, folder >= 0 ? folder : AT_FDCWD, path, UNKNOWN_INT, summary_layout(),
                  NULL)) {
        if (pack.is_damaged)
            scan_report_damage(scan, path, PACK_IS_DAMAGED);
        packs_scan(&user, &(struct packs){.items = &pack, .count = 1}, &EVERY_PACK,
                   &(struct numbers){0});
        pack_close(&pack);
    } else {
        scan_report_errno(scan, path, PACK_MAX_BYTES);
    }
    if (folder >= 0)
        close(folder);
    arena_free(&arena);
}

struct search {
    struct user_scan *user;
    struct arena arena;
    struct numbers buckets;
    maybe_int done;        /* the one among them that has been read */
    struct pack_span part; /* the ids and times that are being read */
    struct packs packs;
    stamp of_folder; /* 0 without a cache */
};

static void add_bucket(struct search *search, int64_t bucket)
{
    struct numbers *buckets = &search->buckets;
    if (!buckets->count || buckets->items[buckets->count - 1] != bucket)
        must(numbers_add(buckets, &search->arena, bucket));
}

static void add_shared_job(void *context, size_t one, size_t other, int64_t job_id)
{
    (void)one;
    (void)other;
    struct search *search = context;
    if (search->buckets.count == search->buckets.capacity)
        numbers_sort(&search->buckets);
    add_bucket(search, job_id / STORE_BUCKET_SIZE);
}

static void read_bucket(void *context, size_t index, size_t thread)
{
    (void)thread;
    const struct search *search = context;
    int64_t bucket = search->buckets.items[index], first_id = bucket * STORE_BUCKET_SIZE;
    if (bucket == int_or(search->done, -1) || first_id < search->part.first_id ||
        first_id > search->part.last_id || search->user->walk.has_stopped)
        return;
    if (search->of_folder)
        cached_bucket_scan(search->user, search->of_folder, bucket);
    else
        bucket_scan(search->user, bucket, NULL);
    if (search->user->is_only_one)
        scan_progress(index, search->buckets.count);
}

static void read_the_rest(struct search *search)
{
    packs_each_shared_job(&search->packs, add_shared_job, search);
    numbers_sort(&search->buckets);
    parallel_for(search->buckets.count, read_bucket, search);
    packs_scan(search->user, &search->packs, &search->part, &search->buckets);
    packs_close(&search->packs);
}

/* Those that hold selected members of the selected array or heterogeneous job. */
static void add_buckets_of_members(struct search *search, const struct place *own, int64_t job_id)
{
    struct store_path path = store_members_path(job_id);
    struct listing files = place_files_of(own, job_id);
    bool has_members = false;
    for (size_t i = 0; i < files.count; i++)
        has_members |= text_is(files.entries[i].name, basename(path.text));
    struct place markers;
    if (!has_members || !place_enter(&markers, own->walk, path.text, NULL))
        return;
    for (size_t i = 0; i < markers.listing.count; i++) {
        const char *name = markers.listing.entries[i].name;
        int64_t hundred = min(units_take_count(&name).value, MAX_BUCKET) * STORE_BUCKET_SIZE;
        maybe_int bucket = units_parse_count(after_prefix(name, "-"));
        if (bucket.known && bucket.value <= MAX_BUCKET &&
            selection_has_members(search->user->delivery.selection, hundred,
                                  hundred + STORE_BUCKET_SIZE - 1))
            add_bucket(search, bucket.value);
    }
    place_leave(&markers);
}

/* Returns whether the job's own bucket exists. */
static bool scan_job(struct user_scan *user, int64_t job_id)
{
    int64_t number = job_id / STORE_BUCKET_SIZE;
    struct search search = {.user = user, .done = known_int(number), .part = EVERY_PACK};
    struct quota quota;
    struct place own;
    quota_begin(&quota, QUOTA_FOLDER);
    bool exists = place_enter(&own, &user->walk, store_bucket_path(number).text, &quota);
    add_bucket(&search, number);
    add_buckets_of_members(&search, &own, job_id);
    if (!quota.is_exceeded &&
        !packs_open_within(&search.packs, user, (struct pack_span){job_id, job_id, 0, INT64_MAX},
                           &quota))
        packs_refuse(user, &quota);
    bucket_read(user, &own, number, &search.packs, NULL);
    place_leave(&own);
    read_the_rest(&search);
    quota_end(&quota);
    arena_free(&search.arena);
    return exists;
}

/* NFS may remember the bucket as missing, when another host has just made it. */
static void scan_new_job(struct user_scan *user, int64_t job_id)
{
    size_t before = user->scan->visited;
    if (scan_job(user, job_id) || user->scan->visited > before || user->scan->failed)
        return;
    int bucket = walk_open_fresh(user->fd, store_bucket_path(job_id / STORE_BUCKET_SIZE).text);
    if (bucket >= 0) {
        close(bucket);
        scan_job(user, job_id);
    }
}

/* A receipt needs the histories' mark next, and the kernel then knows the way there. */
static void scan_or_look_ahead(void *context, size_t index, size_t thread)
{
    (void)thread;
    struct user_scan *user = context;
    if (index)
        fstatat(user->fd, HISTORY_MARK, &(struct stat){0}, AT_SYMLINK_NOFOLLOW);
    else
        scan_new_job(user, user->delivery.selection->job_id.value);
}

struct day_reading {
    struct search *search;
    struct walk quiet;
    int64_t first_day;
    pthread_mutex_t mutex;
};

static void list_day(void *context, size_t index, size_t thread)
{
    (void)thread;
    struct day_reading *days = context;
    struct place day;
    struct store_path path = store_day_path((days->first_day + (int64_t)index) * SEC_PER_DAY);
    if (!place_enter(&day, &days->quiet, path.text, NULL))
        return;
    pthread_mutex_lock(&days->mutex);
    place_add_numbers(&day, &days->search->buckets, &days->search->arena, 0, MAX_BUCKET);
    pthread_mutex_unlock(&days->mutex);
    place_leave(&day);
}

/* False, with nothing added, if the index of days is incomplete, cannot be read, or would save
 * nothing. */
static bool add_buckets_of_days(struct search *search)
{
    const struct selection *period = search->user->delivery.selection;
    struct day_reading days = {.search = search,
                               .quiet = {.fd = search->user->fd},
                               .first_day = period->since.value / SEC_PER_DAY,
                               .mutex = PTHREAD_MUTEX_INITIALIZER};
    int64_t last_day = min(int_or(period->until, INT64_MAX), time(NULL) + 3600) / SEC_PER_DAY;
    size_t count = (size_t)max(0, last_day - days.first_day + 1);
    if (!period->since.known || count > MAX_INDEXED_PERIOD_DAYS || !walk_has_day_index(&days.quiet))
        return false;
    parallel_for(count, list_day, &days);
    if (days.quiet.has_refused)
        search->buckets.count = 0;
    return !days.quiet.has_refused;
}

/* The index of days has only heads, and a part can come after its head was packed. */
static void add_buckets_beside_packs(struct search *search)
{
    int64_t first_id = INT64_MAX, last_id = 0;
    for (size_t i = 0; i < search->packs.count; i++) {
        first_id = min(first_id, search->packs.items[i].span.first_id);
        last_id = max(last_id, search->packs.items[i].span.last_id);
    }
    if (search->packs.count)
        walk_buckets(&search->buckets, &search->arena, &search->user->walk,
                     first_id / STORE_BUCKET_SIZE, last_id / STORE_BUCKET_SIZE);
}

/* Where the tables of all packs are too much at once, the ids are read in several parts. */
static void scan_period(struct user_scan *user)
{
    const struct selection *period = user->delivery.selection;
    struct search search = {
        .user = user,
        .part = {0, INT64_MAX, period->since.value, int_or(period->until, INT64_MAX)}};
    bool indexed = add_buckets_of_days(&search);
    if (!indexed)
        walk_buckets(&search.buckets, &search.arena, &user->walk, 0, MAX_BUCKET);
    search.of_folder = search.buckets.count ? cached_folder_stamp(user) : 0;
    for (bool done = false; !done && !user->walk.has_stopped;) {
        struct quota quota;
        quota_begin(&quota, QUOTA_FOLDER);
        bool opened = packs_open_within(&search.packs, user, search.part, &quota);
        int64_t half = search.packs.middle_id / STORE_BUCKET_SIZE * STORE_BUCKET_SIZE;
        if (!opened && half > search.part.first_id) {
            search.part.last_id = half - 1;
            walk_waste(&user->walk, MIB);
            quota_end(&quota);
            continue;
        }
        if (!opened)
            packs_refuse(user, &quota);
        if (indexed)
            add_buckets_beside_packs(&search);
        read_the_rest(&search);
        quota_end(&quota);
        done = search.part.last_id == INT64_MAX;
        search.part.first_id = search.part.last_id + !done;
        search.part.last_id = INT64_MAX;
    }
    arena_free(&search.arena);
}

void find_runs(struct user_scan *user)
{
    user_scan_begin(user);
    maybe_int job_id = user->delivery.selection->job_id;
    if (!job_id.known)
        scan_period(user);
    else if (user->is_only_one && !user->scan->summaries && store_is_slow())
        parallel_for(2, scan_or_look_ahead, user);
    else if (user->is_only_one)
        scan_new_job(user, job_id.value);
    else
        scan_job(user, job_id.value);
}
