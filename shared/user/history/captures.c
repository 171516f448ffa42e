/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/history/captures.h"

#include <errno.h>
#include <unistd.h>

#include "shared/user/history/cache.h"
#include "shared/user/run/work.h"
#include "shared/user/store/walk.h"

/* A node's clock may be ahead of this host's. */
#define CLOCK_SKEW_S 600
#define MAX_JOB_BYTES ((size_t)8 * MIB)
#define MAX_NAMES 20000
#define NEAREST_BUCKETS 4
/* The nodes of a run do not end in the same second. */
#define NODES_END_WITHIN_S 600
/* Of a wider job, the entry goes on lacking nodes until `pack` has read it. */
#define MAX_ENTERED_JOB_BYTES ((size_t)18 * MIB)

/* The jobs that have a run which ended in a period. */
struct search {
    struct walk walk;
    int64_t since;
    int64_t until;
    maybe_int last_job_id; /* most of them have this id or a slightly lower one */
    size_t max_runs;
    size_t runs;
    size_t names;
    struct arena arena;
    struct numbers jobs;
};

static void note_head(struct search *search, const struct store_name *head)
{
    if (int_or(head->end, -1) >= search->since && head->end.value <= search->until &&
        (++search->runs > search->max_runs ||
         !numbers_add(&search->jobs, &search->arena, head->job_id)))
        search->walk.has_stopped = true;
}

/* False if there is none. */
static bool search_bucket(struct search *search, int64_t number)
{
    struct place place;
    bool exists = place_enter(&place, &search->walk, store_bucket_path(number).text, NULL);
    for (size_t i = 0; i < place.listing.count; i++) {
        struct store_name head;
        if (store_name_parse(&head, place.listing.entries[i].name))
            note_head(search, &head);
    }
    search->names += place.listing.count + 1;
    search->walk.has_stopped |= search->names > MAX_NAMES;
    place_leave(&place);
    return exists;
}

/* The likeliest buckets come first, so that a search with too many runs gives up early. */
static void find_loose(struct search *search)
{
    struct walk *walk = &search->walk;
    struct numbers buckets = {0};
    struct place place;
    int64_t own = search->last_job_id.known ? search->last_job_id.value / STORE_BUCKET_SIZE : -1;
    int64_t lowest = own + 1;
    while (lowest > 0 && own - lowest < NEAREST_BUCKETS && search_bucket(search, lowest - 1))
        lowest--;
    walk_buckets(&buckets, &search->arena, walk, 0, INT64_MAX);
    /* The index lacks captures that were copied in, so it serves only where it must. */
    if (buckets.count > HISTORY_MAX_CAPTURES && walk_has_day_index(walk)) {
        buckets.count = 0;
        for (int64_t day = search->since / SEC_PER_DAY; day <= search->until / SEC_PER_DAY; day++) {
            place_enter(&place, walk, store_day_path(day * SEC_PER_DAY).text, NULL);
            place_add_numbers(&place, &buckets, &search->arena, 0, INT64_MAX);
            place_leave(&place);
            numbers_sort(&buckets);
            walk->has_stopped |= buckets.count > HISTORY_MAX_CAPTURES;
        }
    }
    size_t next = buckets.count;
    while (own >= 0 && next > 0 && buckets.items[next - 1] > own)
        next--;
    for (size_t i = 0; i < buckets.count && !walk->has_stopped; i++) {
        next = (next ? next : buckets.count) - 1;
        if (buckets.items[next] > own || buckets.items[next] < lowest)
            search_bucket(search, buckets.items[next]);
    }
}

/* Returns whether it has found them all. Packed ones are left to `pack`, which enters them, and
 * pruned ones are gone. */
static bool find_jobs(struct search *search)
{
    struct place packs;
    find_loose(search);
    place_enter(&packs, &search->walk, STORE_PACKS, NULL);
    for (size_t i = 0; i < packs.listing.count; i++) {
        struct pack_span span;
        search->walk.has_stopped |= store_pack_name_parse(&span, packs.listing.entries[i].name) &&
                                    span.end >= search->since && span.start <= search->until;
    }
    place_leave(&packs);
    numbers_sort(&search->jobs);
    return !search->walk.has_stopped && !search->walk.has_refused &&
           totals_marked(search->walk.fd).cutoff <= search->since;
}

bool history_outlasts_captures(int user_folder)
{
    return totals_marked(user_folder).cutoff > time(NULL) - HISTORY_WINDOW_S;
}

/* False only if it is sure that no run in the folder has ended since then. */
static bool may_have_captures(int user_folder, int64_t since)
{
    struct search search = {
        .walk.fd = user_folder, .since = since, .until = time(NULL) + CLOCK_SKEW_S};
    bool has_none = find_jobs(&search);
    arena_free(&search.arena);
    return !has_none;
}

struct parsing {
    struct reader *reader;
    bool whole;
};

static void parse_files(void *context, const struct place *place, struct listing files,
                        bool are_parts)
{
    struct parsing *parsing = context;
    struct reader *reader = parsing->reader;
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.entries[i].name;
        struct store_name name;
        if (are_parts && store_span_parse(&name, file) && !name.end.known)
            continue;
        if (!walk_read(reader, place, file)) {
            parsing->whole &= errno == ENOENT;
        } else if (!capture_parse(&reader->capture, &reader->arena, reader->buffer.bytes,
                                  reader->buffer.length, file, NULL)) {
            parsing->whole = false;
        }
    }
}

/* Adds the finished parts and the heads of one job to the reader's capture, as far as they are
 * loose. False if any of them was left out. */
static bool parse_job(struct reader *reader, struct walk *walk, int64_t job_id)
{
    struct parsing parsing = {reader, true};
    struct place bucket;
    if (!place_enter(&bucket, walk, store_bucket_path(job_id / STORE_BUCKET_SIZE).text,
                     reader->quota))
        return errno == ENOENT;
    walk_job(&bucket, job_id, reader->quota, parse_files, &parsing);
    place_leave(&bucket);
    return parsing.whole && !walk->has_refused;
}

/* A job that has no snapshot was moved by `pack` meanwhile. */
static bool add_job(struct work_history *history, struct search *search, struct reader *reader,
                    uint64_t work_key, int64_t job_id)
{
    struct runs runs = {0};
    bool whole = parse_job(reader, &search->walk, job_id) && reader->capture.count &&
                 runs_summarise(&runs, &reader->arena, &reader->capture, time(NULL), NULL);
    for (size_t i = 0; whole && i < runs.count; i++) {
        struct work work;
        work_of_run(&work, &runs.items[i]);
        whole = work.key != work_key || history_add_run(history, &runs.items[i]);
    }
    return whole;
}

/* Returns whether the history then has every run of the period. */
static bool add_from_captures(struct work_history *history, struct search *search,
                              uint64_t work_key)
{
    bool whole = find_jobs(search);
    struct reader reader = {0};
    size_t bytes = 0;
    for (size_t i = 0; whole && i < search->jobs.count; i++) {
        struct quota quota;
        quota_begin(&quota, QUOTA_JOB);
        quota.limit = MAX_JOB_BYTES;
        reader_limit(&reader, &quota);
        whole = add_job(history, search, &reader, work_key, search->jobs.items[i]) &&
                (bytes += quota.text_bytes) <= MAX_JOB_BYTES;
        reader_clear(&reader);
        quota_end(&quota);
    }
    reader_free(&reader);
    arena_free(&search->arena);
    return history_trim(history) && whole;
}

static void load(struct work_history *history, int user_folder, uid_t owner, uint64_t work_key,
                 int64_t until, maybe_int last_job_id)
{
    struct search search = {.walk = {.fd = user_folder, .owner = known_int(owner)},
                            .since = until - HISTORY_WINDOW_S,
                            .until = until + CLOCK_SKEW_S,
                            .last_job_id = last_job_id,
                            .max_runs = HISTORY_MAX_CAPTURES};
    history_read(history, user_folder, owner, work_key);
    if ((history->whole_since > search.since || !history_is_whole(history, search.since, until)) &&
        add_from_captures(history, &search, work_key))
        history->whole_since = min(history->whole_since, search.since);
}

void history_load(struct work_history *history, int user_folder, uid_t owner, uint64_t work_key,
                  int64_t until)
{
    load(history, user_folder, owner, work_key, until, UNKNOWN_INT);
}

void history_load_for_run(struct work_history *history, int user_folder, uid_t owner,
                          const struct run *run)
{
    struct work work;
    work_of_run(&work, run);
    maybe_int until = run->end_at.known ? run->end_at : run->measured_at;
    if (work_recurs(&work) && until.known)
        load(history, user_folder, owner, work.key, until.value, run->job_id);
}

/* The last run of the capture that has ended and had begun by then, or NULL. */
static const struct run *ended_run(struct reader *reader, int64_t begun_by)
{
    struct runs runs = {0};
    runs_summarise(&runs, &reader->arena, &reader->capture, time(NULL), NULL);
    for (size_t i = runs.count; i > 0; i--)
        if (runs.items[i - 1].ending != ENDING_NONE && runs.items[i - 1].start_at.value <= begun_by)
            return runs.items + i - 1;
    return NULL;
}

enum entering {
    NOTHING_TO_ENTER,
    ENTERED,
    NOT_ENTERED,
};

/* Sets `work`, unless there is nothing to enter. `run` may be NULL. */
static enum entering enter(struct work *work, const struct user_folder *folder,
                           const struct run *run)
{
    struct history_entry entry;
    if (!run || !history_entry_of(&entry, run))
        return NOTHING_TO_ENTER;
    work_of_run(work, run);
    if (!work_recurs(work))
        return NOTHING_TO_ENTER;
    struct work_history one = {.entries = &entry, .count = 1};
    return history_append(folder, work->key, &one) ? ENTERED : NOT_ENTERED;
}

/* Finds the head of the run that a node saw end at `end_at`, and the ends of the job's parts. */
struct roll_call {
    struct reader *reader;
    int64_t end_at;
    struct numbers part_ends;
};

static void take_head(void *context, const struct place *place, struct listing files,
                      bool are_parts)
{
    struct roll_call *call = context;
    struct reader *reader = call->reader;
    for (size_t i = 0; i < files.count; i++) {
        struct store_name name;
        const char *file = files.entries[i].name;
        store_span_parse(&name, file);
        if (are_parts && name.end.known)
            numbers_add(&call->part_ends, &reader->arena, name.end.value);
        if (!are_parts && name.start <= call->end_at &&
            int_or(name.end, 0) >= call->end_at - NODES_END_WITHIN_S &&
            walk_read(reader, place, file))
            capture_parse(&reader->capture, &reader->arena, reader->buffer.bytes,
                          reader->buffer.length, file, NULL);
    }
}

/* Each node looks after it has published, so the last of them finds all the others. Every node of
 * a wide job comes here, so the parts are counted before any is read. If this fails, the head's own
 * entry still says that it lacks nodes. */
static void enter_if_whole(const struct user_folder *folder, const struct snapshot *own)
{
    int64_t job_id = own->job_id.value, end_at = own->usage.measured_at.value;
    struct walk walk = {.fd = folder->fd, .owner = known_int(geteuid())};
    struct reader reader = {0};
    struct roll_call call = {.reader = &reader, .end_at = end_at};
    struct quota quota;
    struct place bucket;
    quota_begin(&quota, QUOTA_JOB);
    quota.limit = MAX_ENTERED_JOB_BYTES;
    reader_limit(&reader, &quota);
    place_enter(&bucket, &walk, store_bucket_path(job_id / STORE_BUCKET_SIZE).text, &quota);
    walk_job(&bucket, job_id, &quota, take_head, &call);
    place_leave(&bucket);
    const struct run *run = ended_run(&reader, INT64_MAX);
    int64_t start_at = run ? run->start_at.value : 0;
    int64_t finished = 0;
    for (size_t i = 0; i < call.part_ends.count; i++)
        finished += call.part_ends.items[i] >= start_at;
    bool whole = run && finished >= int_or(run->nodes, 1) - 1;
    reader.capture = (struct capture){0};
    run = whole && parse_job(&reader, &walk, job_id) ? ended_run(&reader, start_at) : NULL;
    struct work work;
    bool entered = !quota.is_exceeded && enter(&work, folder, run) == ENTERED;
    reader_free(&reader);
    quota_end(&quota);
    if (entered)
        history_merge_if_due(folder, work.key);
}

/* The entry comes first, so that no kill leaves a capture without it. Whoever sees that a run was
 * killed may also submit it again at once. */
bool history_publish_capture(const struct user_folder *folder, const struct capture *capture,
                             const char *text, size_t length)
{
    struct reader own = {.capture = *capture};
    const struct snapshot *last = &capture->snapshots[capture->count - 1];
    bool finished = last->kind == SNAPSHOT_END;
    bool is_head = finished && last->role == ROLE_HEAD;
    const struct run *run = is_head ? ended_run(&own, INT64_MAX) : NULL;
    int mark = is_head ? history_mark_open(folder, true) : -1;
    if (mark >= 0 && !may_have_captures(folder->fd, time(NULL) - HISTORY_REBUILT_S))
        history_mark_as_whole(mark);
    if (mark >= 0)
        close(mark);
    struct work work;
    enum entering entering = is_head && !run ? NOT_ENTERED : enter(&work, folder, run);
    if (entering == NOT_ENTERED)
        history_cache_unmark(folder);
    bool published = store_publish_capture(folder, capture, text, length);
    int cause = errno;
    /* Another writer may have marked it meanwhile, without seeing this capture. */
    if (entering == NOT_ENTERED)
        history_cache_unmark(folder);
    if (published && finished && (!run || int_or(run->nodes, 1) > 1))
        enter_if_whole(folder, last);
    if (entering == ENTERED)
        history_merge_if_due(folder, work.key);
    reader_free(&own);
    errno = cause;
    return published;
}
