#include "cli/read/store_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "shared/store/layout.h"

/* Over a longer period, walking the store costs less than reading its index. */
#define MAX_INDEXED_PERIOD_DAYS 400

struct numbers {
    int64_t *items;
    size_t count;
    size_t capacity;
};

/* The buckets of one user that may hold what is asked for. */
struct plan {
    struct numbers buckets;
    bool readable;
    bool closed;
};

struct task {
    uid_t uid;
    int64_t bucket;
};

struct search {
    struct scan *scan;
    const struct store *store;
    const struct uids *users;
    const struct selection *selection;
    struct plan *plans;
    struct task *tasks;
    size_t task_count;
    struct arena arenas[PARALLEL_THREADS];
    struct reader readers[PARALLEL_THREADS];
};

static void add_number(struct numbers *numbers, struct arena *arena, int64_t number)
{
    numbers->items =
        must(arena_grow(arena, numbers->items, numbers->count, &numbers->capacity, sizeof number));
    numbers->items[numbers->count++] = number;
}

/* Adds the number that ends each name in a folder. */
static void add_listed(struct numbers *numbers, struct arena *arena, int parent, const char *path,
                       const char *prefix)
{
    struct arena scratch = {0};
    struct listing listing = {0};
    int folder = folder_open(parent, path);
    if (folder < 0)
        return;
    folder_list(&listing, &scratch, folder, prefix);
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name, *dash = strchr(name, '-');
        maybe_int number = units_parse_count(dash ? dash + 1 : name);
        if (number.known)
            add_number(numbers, arena, number.value);
    }
    arena_free(&scratch);
    close(folder);
}

static void plan_job(struct numbers *buckets, struct arena *arena, int user,
                     const struct selection *selection)
{
    char prefix[24] = "";
    if (selection->member_mark)
        snprintf(prefix, sizeof prefix, "%" PRId64 "-", selection->member / STORE_BUCKET_SIZE);
    add_number(buckets, arena, selection->job_id.value / STORE_BUCKET_SIZE);
    add_listed(buckets, arena, user, store_members_path(selection->job_id.value).text, prefix);
}

static void plan_period(struct numbers *buckets, struct arena *arena, int user,
                        const struct selection *selection)
{
    int64_t first = selection->since.value / SEC_PER_DAY;
    int64_t last = min(int_or(selection->until, INT64_MAX), time(NULL) + 3600) / SEC_PER_DAY;
    if (selection->since.known && last - first <= MAX_INDEXED_PERIOD_DAYS &&
        faccessat(user, STORE_DAYS_COMPLETE, F_OK, 0) == 0) {
        for (int64_t day = first; day <= last; day++)
            add_listed(buckets, arena, user, store_day_path(day * SEC_PER_DAY).text, "");
        return;
    }
    struct numbers shelves = {0};
    add_listed(&shelves, arena, user, STORE_JOBS, "");
    for (size_t i = 0; i < shelves.count; i++)
        add_listed(buckets, arena, user,
                   must(arena_printf(arena, STORE_JOBS "/%" PRId64, shelves.items[i])), "");
}

static int by_value(const void *left, const void *right)
{
    return compare_numbers(*(const int64_t *)left, *(const int64_t *)right);
}

static void plan_user(void *context, size_t index, size_t thread)
{
    struct search *search = context;
    struct plan *plan = &search->plans[index];
    uid_t uid = search->users->items[index];
    int user = store_open_user(search->store, uid);
    plan->readable = user >= 0;
    plan->closed = user < 0 && errno == EACCES && uid != geteuid();
    if (user < 0) {
        if (errno == ENOENT || plan->closed)
            return;
        print_error("%s/%u: %s", search->store->path, uid,
                    errno == EPERM ? "this is not that user's own folder; see \"sreceipt doctor\""
                                   : strerror(errno));
        search->scan->failed = true;
        return;
    }
    if (search->selection->job_id.known)
        plan_job(&plan->buckets, &search->arenas[thread], user, search->selection);
    else
        plan_period(&plan->buckets, &search->arenas[thread], user, search->selection);
    if (plan->buckets.count > 1)
        qsort(plan->buckets.items, plan->buckets.count, sizeof(int64_t), by_value);
    close(user);
}

static void list_tasks(struct search *search, struct arena *arena)
{
    size_t capacity = 0;
    for (size_t i = 0; i < search->users->count; i++) {
        const struct numbers *buckets = &search->plans[i].buckets;
        search->scan->users_read += search->plans[i].readable;
        search->scan->users_closed += search->plans[i].closed;
        for (size_t j = 0; j < buckets->count; j++) {
            if (j && buckets->items[j] == buckets->items[j - 1])
                continue;
            search->tasks = must(arena_grow(arena, search->tasks, search->task_count, &capacity,
                                            sizeof *search->tasks));
            search->tasks[search->task_count++] =
                (struct task){search->users->items[i], buckets->items[j]};
        }
    }
}

static void read_bucket(void *context, size_t index, size_t thread)
{
    struct search *search = context;
    const struct task *task = &search->tasks[index];
    const struct selection *selection = search->selection;
    struct arena *arena = &search->arenas[thread];
    arena_reset(arena);
    const char *path = must(arena_printf(arena, "%s/%u/%s", search->store->path, task->uid,
                                         store_bucket_path(task->bucket).text));
    const char *inside = path + strlen(search->store->path) + 1;
    bool one_user = search->users->count == 1;
    struct bucket bucket = {
        .fd = (one_user ? store_open_fresh : folder_open)(search->store->fd, inside),
        .path = path,
        .owner = known_int(task->uid),
    };
    /* A job that has no members is in one bucket, under its own id. */
    char prefix[24] = "";
    if (selection->job_id.known && one_user && search->plans->buckets.count == 1)
        snprintf(prefix, sizeof prefix, "%" PRId64 ".", selection->job_id.value);
    struct listing listing;
    if (bucket.fd >= 0 && folder_list(&listing, arena, bucket.fd, prefix))
        bucket_read(search->scan, &search->readers[thread], &bucket, &listing, selection);
    else if (errno != ENOENT)
        scan_report_errno(search->scan, path, 0);
    if (bucket.fd >= 0)
        close(bucket.fd);
    scan_progress(index, search->task_count);
}

void store_scan(struct scan *scan, const struct store *store, const struct uids *users,
                const struct selection *selection)
{
    struct arena arena = {0};
    struct search search = {.scan = scan, .store = store, .users = users, .selection = selection};
    search.plans = must(arena_alloc(&arena, users->count, sizeof *search.plans));
    parallel_for(users->count, plan_user, &search);
    list_tasks(&search, &arena);
    parallel_for(search.task_count, read_bucket, &search);
    scan_progress(0, 0);
    readers_free(search.readers);
    for (size_t i = 0; i < PARALLEL_THREADS; i++)
        arena_free(&search.arenas[i]);
    arena_free(&arena);
}
