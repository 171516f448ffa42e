/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/find_job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/pilot.h"
#include "cli/env/rights.h"
#include "cli/read/slurm_scan.h"
#include "cli/read/store.h"
#include "cli/read/store_scan.h"
#include "shared/core/slurm/ranges.h"
#include "shared/core/store/owners.h"
#include "shared/user/history/cache.h"
#include "shared/user/history/captures.h"

/* A SLUID tells when its run was created, and most runs start within a day of that. */
static void scan_users(struct scan *scan, const struct store *store, const struct uids *users,
                       const struct selection *job)
{
    size_t before = scan->visited;
    if (job->sluid && job->since.value > time(NULL))
        return;
    if (job->sluid && job->since.value + SEC_PER_DAY < time(NULL)) {
        struct selection first_day = *job;
        first_day.until = known_int(job->since.value + SEC_PER_DAY);
        store_scan(scan, store, users, &first_day);
    }
    if (scan->visited == before)
        store_scan(scan, store, users, job);
}

static void scan_other_users(struct scan *scan, const struct store *store,
                             const struct selection *job, uid_t self)
{
    struct arena arena = {0};
    struct uids users;
    size_t others = 0;
    scan->failed |= !store_users(&users, &arena, store);
    for (size_t i = 0; i < users.count; i++)
        if (users.items[i] != self)
            users.items[others++] = users.items[i];
    users.count = others;
    scan_users(scan, store, &users, job);
    arena_free(&arena);
}

/* The caller's own job hides those of others that had the same id. */
static void scan_known_owners(struct scan *scan, const struct store *store,
                              const struct selection *job)
{
    uid_t found[OWNERS_MAX_FOUND], self = caller_uid();
    struct uids users = {found, owners_find(store->fd, job->job_id.value, found)};
    for (size_t i = 0; i < users.count; i++)
        if (found[i] == self)
            users = (struct uids){&self, 1};
    store_scan(scan, store, &users, job);
}

static bool scan_for_job(struct scan *scan, const struct selection *job, maybe_int owner)
{
    const struct store *store = store_open(false);
    if (!store)
        return false;
    size_t before = scan->visited;
    uid_t first = (uid_t)int_or(owner, caller_uid());
    bool may_be_anyones = !owner.known && store_is_open_to_caller(store);
    if (may_be_anyones && job->job_id.known)
        scan_known_owners(scan, store, job);
    if (scan->visited == before)
        scan_users(scan, store, &(struct uids){&first, 1}, job);
    if (scan->visited == before && may_be_anyones)
        scan_other_users(scan, store, job, first);
    return scan->visited > before;
}

/* Stands between a scan and its visitor, to learn which members were found. */
struct roll_call {
    void (*visit)(void *context, const struct run *run, size_t order);
    void *context;
    struct arena arena;
    struct numbers members;
};

static void note_member(void *context, const struct run *run, size_t order)
{
    struct roll_call *call = context;
    must(numbers_add(&call->members, &call->arena,
                     int_or(run->array_task_id, run->het_offset.value)));
    call->visit(call->context, run, order);
}

static maybe_int first_absent(const struct numbers *found, const char *members)
{
    struct range range;
    for (const char *at = members; range_take(&range, &at); at += *at == ',')
        for (int64_t member = range.first; member <= range.last; member += range.stride)
            if (!numbers_have(found, member))
                return known_int(member);
    return UNKNOWN_INT;
}

bool job_find(struct scan *scan, const struct job_id *job, maybe_int owner)
{
    const struct selection *selection = &job->selection;
    if (slurm_scan_replaces_store())
        return slurm_scan_job(scan, job, owner);
    if (!selection->member_mark)
        return scan_for_job(scan, selection, owner);
    struct roll_call call = {.visit = scan->visit, .context = scan->context};
    scan->visit = note_member;
    scan->context = &call;
    bool found = scan_for_job(scan, selection, owner);
    scan->visit = call.visit;
    scan->context = call.context;
    numbers_sort(&call.members);
    maybe_int absent = first_absent(&call.members, selection->members);
    if (found && absent.known)
        scan->failed =
            !print_error("not all of %.60s was captured; the first that was not is "
                         "%" PRId64 "%c%" PRId64,
                         job->label, selection->job_id.value, selection->member_mark, absent.value);
    arena_free(&call.arena);
    return found;
}

/* Only for jobs whose capture the caller could have read. */
static bool fall_back(struct scan *scan, const struct job_id *job, maybe_int owner)
{
    const struct store *store = store_open(false);
    if (store && !store_is_open_to_caller(store)) {
        if (int_or(owner, caller_uid()) != caller_uid())
            return false;
        owner = known_int(caller_uid());
    }
    return slurm_scan_job(scan, job, owner);
}

void job_find_or_explain(struct scan *scan, const struct job_id *job, maybe_int owner)
{
    size_t closed_before = scan->users_closed;
    if (job_find(scan, job, owner) || slurm_scan_replaces_store())
        return;
    if (scan->users_closed == closed_before && fall_back(scan, job, owner))
        return;
    const struct store *store = store_open(true);
    bool explained_once = scan->explained_a_miss;
    scan->failed = scan->explained_a_miss = true;
    if (!store)
        return;
    print_error("no capture of job %.60s in %s", job->label, store->path);
    if (explained_once)
        return;
    if (pilot_in_words())
        print_hint("It may be left out, as %s.", pilot_in_words());
    print_hint("It may still be pending: squeue -j %.60s", job->label);
    print_hint("It may never have started, or its capture was pruned: sacct -j %.60s", job->label);
    print_hint("It may be someone else's: only they and support staff can read it.");
    print_hint("To see what Slurm's accounting has of it: sreceipt --sacct %.60s", job->label);
    print_hint("To see your own jobs: sreceipt list --since 30d");
}

struct latest {
    maybe_int start_at;
    int64_t job_id;
};

static void keep_latest(void *context, const struct run *run, size_t order)
{
    (void)order;
    struct latest *latest = context;
    int64_t job_id = int_or(run->array_job_id, int_or(run->het_job_id, run->job_id.value));
    int newer = compare_numbers(run->start_at.value, int_or(latest->start_at, -1));
    if (newer > 0 || (newer == 0 && job_id > latest->job_id))
        *latest = (struct latest){known_int(run->start_at.value), job_id};
}

/* A long run that reaches into a period may have started before a short one that does not. */
bool job_find_last(struct job_id *job, struct arena *arena, maybe_int owner)
{
    static const int64_t spans_s[] = {3600, SEC_PER_DAY, 30 * SEC_PER_DAY, INT64_MAX};
    const struct store *store = store_open(false);
    uid_t user = (uid_t)int_or(owner, caller_uid());
    struct latest latest = {0};
    for (size_t i = 0; store && i < COUNT_OF(spans_s); i++) {
        struct selection period = {.since = known_int(max(0, time(NULL) - spans_s[i]))};
        struct scan scan = {.visit = keep_latest, .context = &latest, .summaries = true};
        store_scan(&scan, store, &(struct uids){&user, 1}, &period);
        if (int_or(latest.start_at, -1) >= period.since.value)
            break;
    }
    return latest.start_at.known &&
           job_id_take(job, arena, must(arena_printf(arena, "%" PRId64, latest.job_id)));
}

void earlier_load(struct work_history *history, const struct run *run)
{
    const struct store *store = store_open(false);
    int folder = store ? store_open_user(store, (uid_t)run->uid.value) : -1;
    if (folder < 0) {
        history->whole_since = INT64_MAX;
        return;
    }
    history_overlap = store_is_slow() ? parallel_for : NULL;
    history_load_for_run(history, folder, (uid_t)run->uid.value, run);
    close(folder);
}

/* An array's tasks are shown one after another, and share one reading of the store. So do the runs
 * of one job, once the captures have proved too many to make its history whole. */
struct history_view earlier_runs(const struct run *run)
{
    static struct work_history history;
    static int64_t shared_id = -1, uid;
    if (!run->is_from_store || run->phase != PHASE_ENDED)
        return (struct history_view){0};
    int64_t id = int_or(run->array_job_id, run->job_id.value);
    if (id == shared_id && run->uid.value == uid &&
        (run->array_job_id.known || run_is(run, "REQUEUED")))
        return history_before(&history, run);
    history_free(&history);
    earlier_load(&history, run);
    bool has_gap = history.whole_since > run_last_seen(run) - HISTORY_WINDOW_S;
    shared_id = run->array_job_id.known || has_gap ? id : -1;
    uid = run->uid.value;
    return history_before(&history, run);
}
