#include "cli/read/plan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/read/store.h"

/* Over a longer period, walking the store costs less than reading its index. */
#define MAX_INDEXED_PERIOD_DAYS 92
#define MAX_BUCKET (UNITS_MAX / STORE_BUCKET_SIZE)

void plan_members(struct numbers *buckets, struct arena *arena, const struct origin *origin)
{
    const struct selection *selection = origin->delivery.selection;
    struct store_path path = store_members_path(selection->job_id.value);
    struct listing markers;
    if (!origin_list(origin, &markers, arena, path.text))
        origin_report_folder(origin, path.text);
    for (size_t i = 0; i < markers.count; i++) {
        const char *name = markers.entries[i].name;
        int64_t hundred = min(units_take_count(&name).value, MAX_BUCKET) * STORE_BUCKET_SIZE;
        maybe_int bucket = units_parse_count(after_prefix(name, "-"));
        if (bucket.known && bucket.value <= MAX_BUCKET &&
            selection_has_members(selection, hundred, hundred + STORE_BUCKET_SIZE - 1))
            numbers_add(buckets, arena, bucket.value);
    }
}

static void add_names(struct numbers *numbers, struct arena *arena, const struct listing *listing,
                      int64_t first, int64_t last)
{
    for (size_t i = 0; i < listing->count; i++) {
        maybe_int number = units_parse_count(listing->entries[i].name);
        if (number.known && number.value >= first && number.value <= min(last, MAX_BUCKET))
            numbers_add(numbers, arena, number.value);
    }
}

struct day_reading {
    const struct origin *origin;
    int64_t first_day;
    struct listing *listings;
    struct arena arenas[PARALLEL_THREADS];
    atomic_bool failed;
};

static void list_day(void *context, size_t index, size_t thread)
{
    struct day_reading *days = context;
    struct store_path path = store_day_path((days->first_day + (int64_t)index) * SEC_PER_DAY);
    if (!origin_list(days->origin, &days->listings[index], &days->arenas[thread], path.text))
        days->failed = true;
}

static bool index_is_complete(const struct origin *origin)
{
    int days = folder_open_below(origin->fd, STORE_DAYS);
    bool is_complete = days >= 0 && faccessat(days, basename(STORE_DAYS_COMPLETE), F_OK, 0) == 0;
    if (days >= 0)
        close(days);
    return is_complete;
}

bool plan_from_days(struct numbers *buckets, struct arena *arena, const struct origin *origin)
{
    const struct selection *period = origin->delivery.selection;
    struct day_reading days = {.origin = origin, .first_day = period->since.value / SEC_PER_DAY};
    int64_t last_day = min(int_or(period->until, INT64_MAX), time(NULL) + 3600) / SEC_PER_DAY;
    size_t count = (size_t)max(0, last_day - days.first_day + 1);
    if (!period->since.known || count > MAX_INDEXED_PERIOD_DAYS || !index_is_complete(origin))
        return false;
    days.listings = must(arena_alloc(arena, count, sizeof *days.listings));
    parallel_for(count, list_day, &days);
    for (size_t i = 0; !days.failed && i < count; i++)
        add_names(buckets, arena, &days.listings[i], 0, MAX_BUCKET);
    for (size_t i = 0; i < PARALLEL_THREADS; i++)
        arena_free(&days.arenas[i]);
    return !days.failed;
}

static void add_listed(struct numbers *numbers, struct arena *arena, const struct origin *origin,
                       const char *path, int64_t first, int64_t last)
{
    struct arena scratch = {0};
    struct listing listing;
    if (!origin_list(origin, &listing, &scratch, path))
        origin_report_folder(origin, path);
    add_names(numbers, arena, &listing, first, last);
    arena_free(&scratch);
}

void plan_existing(struct numbers *buckets, struct arena *arena, const struct origin *origin,
                   int64_t first_id, int64_t last_id)
{
    struct numbers shelves = {0};
    int64_t first = first_id / STORE_BUCKET_SIZE, last = last_id / STORE_BUCKET_SIZE;
    add_listed(&shelves, arena, origin, STORE_JOBS, first / STORE_BUCKETS_PER_SHELF,
               last / STORE_BUCKETS_PER_SHELF);
    for (size_t i = 0; i < shelves.count; i++)
        add_listed(buckets, arena, origin,
                   must(arena_printf(arena, STORE_JOBS "/%" PRId64, shelves.items[i])), first,
                   last);
}
