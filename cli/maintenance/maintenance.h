/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What pack and prune share: they work on each user's folder of the store, as its owner. Whatever a
 * user has planted there, they could have changed its target themselves. */
#ifndef SRECEIPT_CLI_MAINTENANCE_MAINTENANCE_H
#define SRECEIPT_CLI_MAINTENANCE_MAINTENANCE_H

#include "cli/read/store.h"
#include "cli/read/user_scan.h"
#include "shared/user/store/write.h"

/* The work in one folder. */
struct folder_work {
    int64_t cutoff; /* it concerns the runs that ended before this */
    bool dry_run;

    struct user_folder user;
    const char *path;
    struct scan scan; /* has failed if anything has */
    struct user_scan user_scan;
    struct walk walk; /* its context is this */
    int64_t captures; /* counts those dealt with */

    int pipe_to_root; /* negative if there is none */
    int64_t last_pulse_ms;
};

/* One run of pack, unpack or prune, over every folder that the caller may change. */
struct maintenance {
    void (*run)(struct folder_work *work);
    int64_t cutoff;
    bool dry_run;
    bool waits_for_lock; /* otherwise a folder in which another pack or prune is at work is left to
                            that */
    int64_t timeout_s;   /* root gives up on a folder in which nothing happens for this long */
    const struct store *store;
    uid_t uid;        /* of the folder in hand */
    int64_t captures; /* the sum over all folders */
};

/* What can be done in a folder. Packing also mends packs, and writes any index that is missing or
 * out of date. Pruning also makes the index of days whole again, if it is not. */
void pack_folder(struct folder_work *work);
void unpack_folder(struct folder_work *work);
void prune_folder(struct folder_work *work);
/* Before packing. Returns the histories' mark, or -1 if they may lack a run, such as one whose
 * capture was copied into the store. */
int histories_check(struct folder_work *work);
/* After packing. Closes the mark, or for -1 rebuilds the histories from the captures. */
void histories_renew(struct folder_work *work, int mark);

/* Replaces each damaged pack with what can be saved of it. It reads all headers of a pack that has
 * changed since it was indexed, or that has runs from before `check_until`. False on a failure. */
bool damage_mend_packs(struct folder_work *work, int64_t check_until);

/* A marker is made just before its capture, so a young one stays even if it has none, unless it
 * points to one of the `emptied` buckets. Those are sorted. Empty folders go too, and temporary
 * files on which no writer can be at work. */
void tidy_jobs(struct folder_work *work, const struct numbers *emptied);
/* Of the days before that of the cutoff. With NULL, all their markers go. */
void tidy_days(struct folder_work *work, const struct numbers *emptied);

/* Removes temporary packs, and indexes whose pack has gone. */
void tidy_packs(struct folder_work *work);

/* Root does it in every folder, and others in their own. False if anything failed, which has been
 * explained on stderr. */
bool maintenance_run(struct maintenance *maintenance);

/* Tells root that the work is going on. Call it at least once for each job. */
void work_pulse(struct folder_work *work);

/* Says "FOLDER/PATH: cannot ACTION: " and errno's text, for the first few, and fails the work.
 * Returns false. */
bool work_fail(struct folder_work *work, const char *action, const char *path);

/* Counts a capture. A dry run names it too. `path` starts in the user's folder. */
void work_count(struct folder_work *work, const char *path);

/* Removes a loose capture and counts it. False if it is still there. */
bool work_remove_capture(struct folder_work *work, const char *path);

static inline struct folder_work *work_of(const struct place *place)
{
    return place->walk->context;
}

/* In a bucket, the first entry of the next job. */
size_t place_next_job(const struct place *bucket, size_t entry);

/* The number before `suffix` in a name such as "12.nodes". */
maybe_int id_before(const char *name, const char *suffix);

#endif
