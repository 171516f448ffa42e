/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Histories in a user's folder of the store: a cache, which may be deleted at any time. A history
 * knows since when it is whole, and docs/fit.md says how.
 *
 * A kind of work has a folder of files that never change, and its history is their union. Many
 * nodes write at once and NFS has no safe append, so each run is a new file. Now and then a writer
 * merges the files into a new one, and removes only those that it has read. No race can lose a run
 * that way. These calls can hang with the store's filesystem. */
#ifndef SRECEIPT_SHARED_USER_HISTORY_CACHE_H
#define SRECEIPT_SHARED_USER_HISTORY_CACHE_H

#include "shared/user/history/history.h"
#include "shared/user/store/write.h"

#define HISTORY_ROOT STORE_ROOT "/work"
#define HISTORY_MARK HISTORY_ROOT "/since"

/* May be NULL. A program that has threads can have a history's files read at once. */
extern void (*history_overlap)(size_t count,
                               void (*work)(void *context, size_t index, size_t thread),
                               void *context);

/* Fills an empty `history` from `owner`'s folder, trimmed, and sets its `whole_since`. */
void history_read(struct work_history *history, int user_folder, uid_t owner, uint64_t work_key);

/* All that follows is done as the user. */

/* The mark says that every run has been entered since it was made. Returns its descriptor, or -1;
 * with `is_new`, only if there was none. */
int history_mark_open(const struct user_folder *folder, bool is_new);
/* Has it say the same of HISTORY_REBUILT_S before now, unless it has been removed meanwhile. That
 * covers the windows of the last week's runs, which are those that `list` shows. */
#define HISTORY_REBUILT_S (HISTORY_WINDOW_S + 8 * SEC_PER_DAY)
bool history_mark_as_whole(int mark);
/* For when a run could not be entered. It needs no space on the disk. */
void history_cache_unmark(const struct user_folder *folder);

/* Adds runs to a history. Safe to repeat. */
bool history_append(const struct user_folder *folder, uint64_t work_key,
                    const struct work_history *runs);
/* Merges the files if there are more than a few. Call it after each append. */
void history_merge_if_due(const struct user_folder *folder, uint64_t work_key);

/* Whether no history may lack a run of the window. */
bool history_cache_is_whole(const struct user_folder *folder);
/* Returns a new mark, or -1. Append every run of HISTORY_REBUILT_S, and then mark it as whole. */
int history_rebuild_begin(const struct user_folder *folder);

/* Forgets the runs that ended before `cutoff` and the window, and removes what has become empty.
 * False if something could not be removed. */
bool history_prune(const struct user_folder *folder, int64_t cutoff);

#endif
