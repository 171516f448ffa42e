/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/env/site.h"
#include "shared/core/util/clock.h"
#include "shared/core/util/units.h"
#include "shared/user/store/layout.h"
#include "shared/user/store/walk.h"

#define SLOW_CALL_MS 2

const struct store *store_open(bool explain)
{
    static struct store store = {.fd = -1};
    if (store.fd < 0 && (store.path = site_store()))
        store.fd = file_open_at(AT_FDCWD, store.path, O_PATH | O_DIRECTORY);
    if (store.fd >= 0 || !explain)
        return store.fd >= 0 ? &store : NULL;
    if (store.path) {
        print_error("cannot open the store %s: %s", store.path, strerror(errno));
    } else {
        print_error("no store of captures is configured here");
        print_hint(
            "On a cluster, \"sreceipt doctor\" says why. Elsewhere, name a file or folder of");
        print_hint("captures, or a store with --store DIR or SRECEIPT_STORE.");
    }
    return NULL;
}

bool store_is_open_to_caller(const struct store *store)
{
    struct stat status;
    return caller_uid() == 0 || (fstat(store->fd, &status) == 0 &&
                                 (status.st_uid == caller_uid() || status.st_gid == getegid() ||
                                  group_member(status.st_gid)));
}

bool store_users(struct uids *uids, struct arena *arena, const struct store *store)
{
    struct listing listing;
    *uids = (struct uids){0};
    if (!folder_list_at(&listing, arena, store->fd, "."))
        return print_error("cannot list the store %s: %s", store->path, strerror(errno));
    uids->items = must(arena_alloc(arena, listing.count, sizeof *uids->items));
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i].name;
        maybe_int uid = units_parse_count(name);
        if (uid.known && uid.value < UINT32_MAX && (*name != '0' || !name[1]))
            uids->items[uids->count++] = (uid_t)uid.value;
    }
    return true;
}

static atomic_bool is_slow;

bool store_is_slow(void)
{
    return is_slow;
}

int store_open_user(const struct store *store, uid_t uid)
{
    int64_t began_ms = now_ms();
    int folder = walk_open_fresh(store->fd, store_user_folder(uid).text);
    if (now_ms() - began_ms >= SLOW_CALL_MS)
        is_slow = true;
    struct stat status;
    if (folder < 0 ? errno != ENOTDIR && errno != ELOOP
                   : fstat(folder, &status) == 0 && status.st_uid == uid)
        return folder;
    if (folder >= 0)
        close(folder);
    errno = EPERM;
    return -1;
}
