/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between histories and captures. A run is entered as it is published, which is done as the user.
 * A history is loaded from the cache, and where that may have missed a run, from the captures if
 * they are few; that writes nothing. These calls can hang with the store. */
#ifndef SRECEIPT_SHARED_USER_HISTORY_CAPTURES_H
#define SRECEIPT_SHARED_USER_HISTORY_CAPTURES_H

#include <sys/types.h>

#include "shared/user/history/history.h"
#include "shared/user/store/write.h"

/* So many files take some milliseconds to read. */
#define HISTORY_MAX_CAPTURES 250

/* Whether `prune` has removed runs of the window, which only the histories then have. */
bool history_outlasts_captures(int user_folder);

/* Fills an empty `history` from `owner`'s folder, for the window that ends at `until`. */
void history_load(struct work_history *history, int user_folder, uid_t owner, uint64_t work_key,
                  int64_t until);

/* The same for the work of a run that has ended. Empty and whole if that does not recur. */
void history_load_for_run(struct work_history *history, int user_folder, uid_t owner,
                          const struct run *run);

/* store_publish_capture, and if the capture is a finished one, the run's entry in its history. A
 * run on several nodes is entered as its head knows it, and again by whichever node completes it.
 * The history is a cache, so a failure to write it is none of publishing. */
bool history_publish_capture(const struct user_folder *folder, const struct capture *capture,
                             const char *text, size_t length);

#endif
