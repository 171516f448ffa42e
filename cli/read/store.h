/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The store and its users' folders. */
#ifndef SRECEIPT_CLI_READ_STORE_H
#define SRECEIPT_CLI_READ_STORE_H

#include "shared/core/util/files.h"
#include "shared/core/util/maybe.h"

struct store {
    const char *path;
    int fd;
};

/* Opened once. NULL if there is none; with `explain`, that and the remedy are said on stderr. */
const struct store *store_open(bool explain);

/* Whether the caller is root, the store's owner or in its group. */
bool store_is_open_to_caller(const struct store *store);

struct uids {
    uid_t *items;
    size_t count;
};

#define STORE_IS_EMPTY "has no user's folder: it is not mounted, or no job has run yet"

/* The users who have a folder. False, with a message, if the store cannot be listed. */
bool store_users(struct uids *uids, struct arena *arena, const struct store *store);

/* Returns -1 with errno set; EPERM if the folder is somebody else's or no folder at all. */
int store_open_user(const struct store *store, uid_t uid);

/* Whether opening a user's folder has taken so long that threads are worth their start, even for
 * a few calls. */
bool store_is_slow(void);

#endif
