/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making a user's histories whole again, from their captures. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/maintenance/maintenance.h"
#include "cli/read/find_runs.h"
#include "shared/user/history/cache.h"
#include "shared/user/history/captures.h"
#include "shared/user/run/work.h"

#define RUNS_AT_ONCE 16384
/* A file that came so long after its run's end may not be from a node. A wrong guess costs a
 * rebuild. */
#define LATE_S 10

struct keyed_entry {
    uint64_t work_key;
    struct history_entry entry;
};

struct rebuild {
    struct folder_work *work;
    struct keyed_entry *runs;
    size_t count;
    int error; /* of the first failure */
};

static int by_work(const void *left, const void *right)
{
    const struct keyed_entry *a = left, *b = right;
    return (a->work_key > b->work_key) - (a->work_key < b->work_key);
}

static void enter_runs(struct rebuild *rebuild)
{
    const struct keyed_entry *runs = rebuild->runs;
    qsort(rebuild->runs, rebuild->count, sizeof *runs, by_work);
    for (size_t next = 0; !rebuild->error && next < rebuild->count;) {
        struct work_history history = {0};
        uint64_t work_key = runs[next].work_key;
        bool entered = true;
        while (entered && next < rebuild->count && runs[next].work_key == work_key)
            entered = history_add_entry(&history, &runs[next++].entry);
        if (entered && history_trim(&history) &&
            history_append(&rebuild->work->user, work_key, &history))
            history_merge_if_due(&rebuild->work->user, work_key);
        else
            rebuild->error = errno ? errno : EIO;
        history_free(&history);
        work_pulse(rebuild->work);
    }
    rebuild->count = 0;
}

static void take_run(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct rebuild *rebuild = context;
    struct keyed_entry *next = &rebuild->runs[rebuild->count];
    struct work work;
    work_pulse(rebuild->work);
    work_of_run(&work, run);
    next->work_key = work.key;
    if (work_recurs(&work) && history_entry_from_store(&next->entry, run) &&
        ++rebuild->count == RUNS_AT_ONCE)
        enter_runs(rebuild);
}

struct arrivals {
    struct folder_work *work;
    struct timespec marked_at;
    bool has_any;
};

static bool came_by_hand(const struct arrivals *arrivals, const struct place *place,
                         const char *name, int64_t end)
{
    struct stat status;
    if (end < time(NULL) - HISTORY_REBUILT_S || !file_status_at(place->fd, name, &status))
        return false;
    int order = compare_numbers(status.st_ctime, arrivals->marked_at.tv_sec);
    return status.st_ctime > end + LATE_S &&
           (order ? order > 0 : status.st_ctim.tv_nsec > arrivals->marked_at.tv_nsec);
}

/* A copied capture is not in the index of days either. */
static void find_arrivals(void *context, struct place *place)
{
    struct arrivals *arrivals = context;
    work_pulse(arrivals->work);
    for (size_t i = 0; i < place->listing.count; i++) {
        const char *name = place->listing.entries[i].name;
        struct store_name head;
        struct pack_span span;
        if (store_pack_name_parse(&span, name)) {
            arrivals->has_any |= came_by_hand(arrivals, place, name, span.end);
        } else if (store_name_parse(&head, name) &&
                   came_by_hand(arrivals, place, name, int_or(head.end, 0))) {
            arrivals->has_any = true;
            if (!store_index_days(&arrivals->work->user, head.job_id, head.start, head.end.value))
                work_fail(arrivals->work, "index a capture", place_path_of(place, name).text);
        }
    }
}

int histories_check(struct folder_work *work)
{
    struct stat status = {0};
    struct walk quiet = {.fd = work->user.fd};
    struct place packs;
    int mark = history_mark_open(&work->user, false);
    if (mark >= 0)
        fstat(mark, &status);
    struct arrivals arrivals = {work, status.st_ctim, false};
    walk_tree(&quiet, STORE_JOBS, false, find_arrivals, &arrivals);
    place_enter(&packs, &quiet, STORE_PACKS, NULL);
    find_arrivals(&arrivals, &packs);
    place_leave(&packs);
    if (!arrivals.has_any && history_cache_is_whole(&work->user))
        return mark;
    if (!history_outlasts_captures(work->user.fd))
        history_cache_unmark(&work->user);
    if (mark >= 0)
        close(mark);
    return -1;
}

/* Runs that are published meanwhile enter themselves, and one that is entered twice counts once. */
static int rebuild_histories(struct folder_work *work)
{
    struct rebuild rebuild = {work, must(calloc(RUNS_AT_ONCE, sizeof *rebuild.runs)), 0, 0};
    struct scan scan = {.visit = take_run,
                        .context = &rebuild,
                        .whole_jobs = true,
                        .has_the_lock = true,
                        .quiet = true};
    struct selection period = {.since = known_int(time(NULL) - HISTORY_REBUILT_S)};
    struct user_scan user_scan = work->user_scan;
    user_scan.scan = &scan;
    user_scan.delivery.selection = &period;
    /* Otherwise the old mark stays, and the histories become whole by age. */
    bool makes_whole =
        !history_outlasts_captures(work->user.fd) || history_cache_is_whole(&work->user);
    int mark = makes_whole ? history_rebuild_begin(&work->user) : -1;
    if (mark >= 0 || !makes_whole) {
        find_runs(&user_scan);
        enter_runs(&rebuild);
    } else {
        rebuild.error = errno ? errno : EIO;
    }
    free(rebuild.runs);
    errno = rebuild.error;
    if (scan.missed_a_file)
        scan_report(&work->scan, work->path,
                    "its histories are not rebuilt, as a recent capture cannot be read; "
                    "\"sreceipt doctor --verify\" names it");
    else if (rebuild.error || (makes_whole && !history_mark_as_whole(mark)))
        work_fail(work, "rebuild the histories", HISTORY_ROOT);
    return mark;
}

/* A renewed mark is younger than the packs that have just been written. */
void histories_renew(struct folder_work *work, int mark)
{
    if (mark >= 0)
        history_mark_as_whole(mark);
    else
        mark = rebuild_histories(work);
    if (mark >= 0)
        close(mark);
}
