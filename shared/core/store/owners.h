/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Root's part in the store: it makes each user's folder, and keeps the index of owners.
 *
 * That says whose each job is, so that staff who know only an id need not ask every user's folder.
 * It is a hint: nodes append to it at once, which can lose a line on NFS, and it may be deleted. */
#ifndef SRECEIPT_SHARED_CORE_STORE_OWNERS_H
#define SRECEIPT_SHARED_CORE_STORE_OWNERS_H

#include <sys/types.h>

#include "shared/core/util/units.h"

#define OWNERS_FOLDER ".owners"
#define OWNERS_MAX_FOUND 16
/* Of a file that is read whole, but for a loose capture, and of a member of a pack. */
#define STORE_FILE_MAX_BYTES ((size_t)16 << 20)

/* The name of a user's folder in the store. */
struct short_text store_user_folder(uid_t uid);

/* As root: makes the user's folder if it is missing and the user may not. Follows no link that a
 * user could have made. Returns a descriptor of the store, or -1 if root cannot open it. */
int store_prepare(const char *store, uid_t uid);

/* As root, with a descriptor of the store. Does nothing where root may not. */
void owners_note(int store, int64_t job_id, uid_t uid);

/* Returns how many users have had a job of this id; 0 if that is not known. */
size_t owners_find(int store, int64_t job_id, uid_t found[OWNERS_MAX_FOUND]);

/* As root: removes the files that have had no new job since `cutoff`. */
void owners_prune(int store, int64_t cutoff);

#endif
