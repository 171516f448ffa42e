/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums for each group of runs. Its memory grows with the groups, and not with the runs. */
#ifndef SRECEIPT_CLI_REPORT_TALLY_H
#define SRECEIPT_CLI_REPORT_TALLY_H

#include "cli/report/groupings.h"

/* The name of the group that takes what one user has too many of. */
#define TALLY_OTHERS "(others)"

/* Of the groups that have runs of only one user. */
struct user_share {
    int64_t uid;
    size_t groups;
    size_t bytes;
    size_t more_bytes; /* for the tally's owner */
    size_t ranked;
    size_t unreported; /* nodes, summed over the runs that some did not report */
};

struct group {
    struct group_key key;
    struct sums sums;
    void *more;               /* for the tally's owner */
    struct user_share *maker; /* NULL once it has runs of two users */
    size_t bytes;
    size_t tier; /* in sorting */
    char texts[];
};

/* Set `grouping`, and leave zeroed what follows `release`. These calls exit if memory runs out. */
struct tally {
    const struct grouping *grouping;
    enum group_order order; /* see tally_of */
    /* If it is not 0, then at twice this many groups those that come last in order are dropped. A
     * group that returns afterwards starts afresh, so only `total` is sure to be exact. */
    size_t limit;
    /* The groups that have runs of only one user may take this much memory, and half of `limit`.
     * Past that, their last in order join TALLY_OTHERS, or with `release` are dropped. */
    size_t user_bytes;
    void (*release)(void *more); /* may be NULL */

    int64_t runs_seen; /* with those that are in no group */
    struct sums total; /* a run that is in several groups counts once */
    struct group **groups;
    size_t count;
    size_t capacity;
    bool has_dropped;
    void *tree;
    void *users;
    struct arena scratch;
};

/* An empty one, in the grouping's own order. */
struct tally tally_of(const struct grouping *grouping, size_t limit);

/* Returns the run's group, which lasts until the next call. NULL if it is in none, or if the
 * grouping divides runs. */
struct group *tally_add(struct tally *tally, const struct run *run, const struct sums *sums);

/* NULL if there is no such group. */
const struct group *tally_find(const struct tally *tally, struct group_key key);

/* Puts `groups` in order. */
void tally_sort(struct tally *tally);
/* The same for a list that is cut after `rows`. No user's own groups take more than a quarter of
 * those, while another's are left out. */
void tally_sort_fairly(struct tally *tally, size_t rows);
void tally_free(struct tally *tally);

#endif
