/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What prune leaves of a user's runs: their sums for each month, so that years can be compared.
 * The totals also say which runs they cover, so that a capture of one, left by a kill or restored
 * from a backup, is not counted again. docs/format.md has the file. */
#ifndef SRECEIPT_CLI_READ_TOTALS_H
#define SRECEIPT_CLI_READ_TOTALS_H

#include <sys/stat.h>

#include "shared/user/run/class_hours.h"
#include "shared/user/store/walk.h"

enum total_key {
    TOTAL_FORMAT, /* "1" for sums from that format, whose runs are not listed; else NULL */
    TOTAL_CLUSTER,
    TOTAL_ACCOUNT,
    TOTAL_PARTITION,
    TOTAL_QOS,
    TOTAL_MONTH, /* "2025-06", in the zone that prune ran in */
    TOTAL_KEY_COUNT,
};

struct monthly_total {
    const char *keys[TOTAL_KEY_COUNT]; /* NULL for the runs that do not say */
    const char *user;                  /* a name for when the folder's uid has none */
    size_t line;                       /* in the file that was read */
    int64_t first_end_at;
    int64_t last_end_at;
    int64_t runs;
    int64_t failed;
    struct waste waste;
    struct class_hours classes;
    struct cost cost; /* at the site's price= and co2= of when they were pruned */
};

/* A zeroed one is empty. */
struct totals {
    struct monthly_total **items;
    size_t count;
    size_t capacity;
    void *tree;
    struct arena arena;

    /* The file stays open, since its list of runs is searched in place. */
    FILE *file;
    struct stat status;
    int64_t last_end_at;
    size_t list_offset;
    size_t list_count;
    int list_error; /* errno's value, once a search has failed */

    struct numbers added; /* the fingerprints of the runs added since */
};

enum cover {
    NOT_COVERED,
    COVERED,
    PRESUMED_COVERED, /* it ended within a sum from format 1 that has its keys */
};

/* Reads those in a user's folder, if there are any. False, with none, unless they are whole. */
bool totals_read(struct totals *totals, int user_folder, uid_t owner, struct error *error);

/* Reads the list of runs to its end, which totals_read does not. */
bool totals_check_list(const struct totals *totals, struct error *error);

/* Whether the folder's file is no longer the one that was read. */
bool totals_are_replaced(const struct totals *totals, int user_folder);

/* Of totals that list fewer runs than totals_marked tells. */
#define TOTALS_ARE_OLDER "it has lost runs that were pruned, as when an older copy is restored"

/* Whether the file that was read has counted this run. Not for two threads at once. */
enum cover totals_cover(struct totals *totals, const struct run *run);

/* Tells a run from all others of its user, in every release. */
int64_t totals_fingerprint(const struct run *run);

void totals_add_run(struct totals *totals, const struct run *run);

/* Sort `added` first. False, with errno set, if the old list of runs cannot be read or is out of
 * order (EBADMSG), or the sums exceed their limits (EFBIG). The caller checks ferror. */
bool totals_write(FILE *out, const struct totals *totals);

void totals_free(struct totals *totals);

/* A run that has what those of the total had in common. It points into the total. */
struct run totals_group_key(const struct monthly_total *total);

#endif
