/* Each bucket is read in one of two ways, so that no run comes twice. One that may have loose
 * files, or jobs in several packs, is put together by bucket.c. The rest come straight from the
 * packs. Those are opened after the buckets were chosen, and so hold whatever had left a bucket by
 * then. */
#include "cli/read/origin_scan.h"

#include <unistd.h>

#include "cli/read/bucket.h"
#include "cli/read/pack_scan.h"
#include "cli/read/plan.h"
#include "cli/read/store.h"

struct search {
    const struct origin *origin;
    struct arena arena;
    struct numbers buckets;
    maybe_int done; /* the one among them that has been read */
    struct packs packs;
};

static void add_shared_job(void *context, size_t one, size_t other, int64_t job_id)
{
    (void)one;
    (void)other;
    struct search *search = context;
    numbers_add(&search->buckets, &search->arena, job_id / STORE_BUCKET_SIZE);
}

static void read_bucket(void *context, size_t index, size_t thread)
{
    (void)thread;
    const struct search *search = context;
    if (search->buckets.items[index] != int_or(search->done, -1))
        bucket_scan(search->origin, search->buckets.items[index]);
    if (search->origin->is_only_one)
        scan_progress(index, search->buckets.count);
}

static void read_the_rest(struct search *search)
{
    packs_each_shared_job(&search->packs, add_shared_job, search);
    numbers_sort(&search->buckets);
    parallel_for(search->buckets.count, read_bucket, search);
    pack_scan(search->origin, &search->packs, &search->buckets);
    packs_close(&search->packs);
    arena_free(&search->arena);
}

static bool has_members(const struct bucket *bucket, int64_t job_id)
{
    struct store_path members = store_members_path(job_id);
    for (size_t i = 0; i < bucket->listing.count; i++)
        if (text_is(bucket->listing.entries[i].name, basename(members.text)))
            return true;
    return false;
}

/* Returns whether the job's own bucket exists. */
static bool scan_job(const struct origin *origin, int64_t job_id)
{
    struct search search = {.origin = origin, .done = known_int(job_id / STORE_BUCKET_SIZE)};
    struct bucket own;
    bucket_open(&own, &search.arena, origin, search.done.value);
    numbers_add(&search.buckets, &search.arena, own.number);
    if (has_members(&own, job_id))
        plan_members(&search.buckets, &search.arena, origin);
    packs_open(&search.packs, origin, (struct pack_span){job_id, job_id, 0, INT64_MAX});
    bucket_read(origin, &own, &search.packs);
    bucket_close(&own);
    read_the_rest(&search);
    return own.fd >= 0;
}

/* NFS may remember the bucket as missing, when another host has just made it. */
static void scan_new_job(const struct origin *origin, int64_t job_id)
{
    size_t before = origin->scan->visited;
    if (scan_job(origin, job_id) || origin->scan->visited > before || origin->scan->failed)
        return;
    int bucket = store_open_fresh(origin->fd, store_bucket_path(job_id / STORE_BUCKET_SIZE).text);
    if (bucket >= 0) {
        close(bucket);
        scan_job(origin, job_id);
    }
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
        plan_existing(&search->buckets, &search->arena, search->origin, first_id, last_id);
}

static void scan_period(const struct origin *origin)
{
    const struct selection *period = origin->delivery.selection;
    struct search search = {.origin = origin};
    bool indexed = plan_from_days(&search.buckets, &search.arena, origin);
    if (!indexed)
        plan_existing(&search.buckets, &search.arena, origin, 0, INT64_MAX);
    packs_open(
        &search.packs, origin,
        (struct pack_span){0, INT64_MAX, period->since.value, int_or(period->until, INT64_MAX)});
    if (indexed)
        add_buckets_beside_packs(&search);
    read_the_rest(&search);
}

void origin_scan(const struct origin *origin)
{
    maybe_int job_id = origin->delivery.selection->job_id;
    if (!job_id.known)
        scan_period(origin);
    else if (origin->is_only_one)
        scan_new_job(origin, job_id.value);
    else
        scan_job(origin, job_id.value);
}
