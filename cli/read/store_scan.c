/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/store_scan.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/read/cache_file.h"
#include "cli/read/find_runs.h"
#include "cli/read/totals.h"
#include "shared/core/util/clock.h"

#define START_AGAIN_FOR_MS 5000

struct search {
    struct scan *scan;
    const struct store *store;
    const struct uids *users;
    const struct selection *selection;
};

/* Any user can keep changing their folder, so after a few seconds each is granted only one more. */
static bool may_start_again(uid_t owner)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static struct arena arena;
    static struct numbers granted;
    static int64_t until_ms;
    pthread_mutex_lock(&mutex);
    until_ms = until_ms ? until_ms : now_ms() + START_AGAIN_FOR_MS;
    bool may = now_ms() < until_ms || !numbers_have(&granted, owner);
    must(numbers_add(&granted, &arena, owner));
    numbers_sort(&granted);
    pthread_mutex_unlock(&mutex);
    return may;
}

/* False if a prune may have taken runs away, since it replaces the totals first. */
static bool scan_with_totals(struct user_scan *user, uid_t owner)
{
    struct totals totals = {0};
    struct error error;
    bool is_whole = totals_read(&totals, user->fd, owner, &error);
    for (size_t i = 0; i < totals.count; i++)
        scan_deliver_total(user->scan, totals.items[i], owner);
    user->delivery.totals = &totals;
    find_runs(user);
    user->delivery.totals = NULL;
    if (totals.list_error)
        is_whole = error_set(&error, "its list of runs: %s", strerror(totals.list_error));
    if (!is_whole) {
        char name[PATH_MAX + sizeof STORE_TOTALS];
        snprintf(name, sizeof name, "%s/" STORE_TOTALS, user->path);
        scan_report(user->scan, name, error.text);
    }
    bool is_settled = !is_whole || !totals_are_replaced(&totals, user->fd);
    totals_free(&totals);
    return is_settled;
}

/* `pack --unpack` dates the user's folder anew before it removes a pack. */
static void scan_folder(struct user_scan *user, uid_t owner)
{
    struct scan *scan = user->scan;
    struct stat before = {0}, after = {0};
    bool is_settled = true;
    fstat(user->fd, &before);
    if (scan->visit_total)
        is_settled = scan_with_totals(user, owner);
    else
        find_runs(user);
    fstat(user->fd, &after);
    if (is_settled && (before.st_nlink != after.st_nlink ||
                       !memcmp(&before.st_mtim, &after.st_mtim, sizeof after.st_mtim)))
        return;
    if (scan->visit_total && may_start_again(owner))
        scan->was_overtaken = true;
    else
        scan_report(scan, user->path,
                    "it was pruned or unpacked meanwhile, so runs may be missing");
}

static void scan_user(void *context, size_t index, size_t thread)
{
    (void)thread;
    const struct search *search = context;
    struct scan *scan = search->scan;
    uid_t uid = search->users->items[index];
    if (scan->was_overtaken)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%u", search->store->path, uid);
    struct user_scan user = {
        .scan = scan,
        .fd = store_open_user(search->store, uid),
        .path = path,
        .delivery = {.selection = search->selection, .owner = known_int(uid), .order = scan->order},
        .is_only_one = search->users->count == 1,
    };
    if (user.fd >= 0) {
        scan->users_read++;
        scan_folder(&user, uid);
        close(user.fd);
    } else if (errno == EACCES && uid != caller_uid()) {
        scan->users_closed++;
    } else if (errno == EPERM) {
        scan_report(scan, path, "this is not that user's own folder; see \"sreceipt doctor\"");
    } else if (errno != ENOENT) {
        scan->lost_the_store |= errno != EACCES;
        scan_report(scan, path, strerror(errno));
    }
    scan_progress(index, search->users->count);
}

void store_scan(struct scan *scan, const struct store *store, const struct uids *users,
                const struct selection *selection)
{
    root_give_up();
    if (scan->cache)
        cache_file_begin(scan->cache);
    parallel_for(users->count, scan_user, &(struct search){scan, store, users, selection});
    if (scan->cache)
        cache_file_end(scan->cache);
    scan_progress(0, 0);
}
