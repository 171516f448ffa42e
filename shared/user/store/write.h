/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Putting captures into the store. These calls can hang with the store's filesystem, so the
 * recorder makes them in a process that it can abandon. */
#ifndef SRECEIPT_SHARED_USER_STORE_WRITE_H
#define SRECEIPT_SHARED_USER_STORE_WRITE_H

#include <stddef.h>
#include <sys/types.h>

#include "shared/core/capture/capture.h"
#include "shared/core/util/error.h"
#include "shared/user/store/layout.h"

struct user_folder {
    int fd;
    mode_t file_mode;
};

/* The mode of the files below a user's folder that has this mode. */
mode_t store_file_mode(mode_t of_folder);

/* As the user: opens their folder, making it if need be, and checks that it is theirs.
 * `store_fd` is store_prepare's result; for -1, `store` is opened here. */
bool store_enter(struct user_folder *folder, const char *store, int store_fd, struct error *error);

/* Opens a new file for writing, making the folders above it if need be. */
int store_create(const struct user_folder *folder, const struct store_path *path);
/* The same for an empty file, which may be there already. */
bool store_touch(const struct user_folder *folder, struct store_path path);

/* Writes a file under a hidden name and renames it, making the folders above it if need be. */
bool store_write_file(const struct user_folder *folder, const struct store_path *path,
                      const char *text, size_t length, bool sync);

/* Publishes the capture of one node for one run, under the name that its last snapshot calls for.
 * A finished one is synced to disk, and replaces the run's unfinished file. Safe to repeat.
 * `capture` is the parse of `text`, and is not empty. A failure leaves errno set. */
bool store_publish_capture(const struct user_folder *folder, const struct capture *capture,
                           const char *text, size_t length);
/* The same for text that has yet to be parsed. */
bool store_publish(const struct user_folder *folder, const char *text, size_t length,
                   struct error *error);

/* Enters a job in the index for each day from `first` to `last`. */
bool store_index_days(const struct user_folder *folder, int64_t job_id, time_t first, time_t last);
/* Enters a member of an array or heterogeneous job under its group. */
bool store_index_member(const struct user_folder *folder, const struct store_name *name);
/* Declares that every run is in the index. */
bool store_index_complete(const struct user_folder *folder);

#endif
