/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways in which a report divides runs. A new one is a row in groupings.c. */
#ifndef SRECEIPT_CLI_REPORT_GROUPINGS_H
#define SRECEIPT_CLI_REPORT_GROUPINGS_H

#include "cli/report/parts.h"

/* What the runs of a group have in common. */
struct group_key {
    const char *name; /* NULL for the runs that do not say */
    const char *user; /* NULL unless the grouping is `per_user` */
    uint64_t id;      /* tells apart groups of one name */
};

enum group_order {
    ORDER_MOST_LOST,
    ORDER_MOST_HELD,
    ORDER_MOST_RUNS,
    ORDER_BY_NAME,
};

/* It has one of `text_offset`, `date_format`, `identify` and `divide`. */
struct grouping {
    struct heading heading; /* its key is the word for --by */
    const char *page_title;
    const char *scope; /* a sentence, unless each run is whole in one group */
    enum group_order order;
    bool per_user;
    bool is_in_totals; /* that prune leaves for each month */

    maybe_int text_offset;   /* in struct run */
    const char *date_format; /* strftime's, for the run's end */
    /* False for a run that is in no group. The key may point into `arena` and the run. */
    bool (*identify)(struct group_key *key, struct arena *arena, const struct run *run);
    struct parts (*divide)(struct arena *arena, const struct run *run);
};

/* The first is the default. NULL if `index` is past the last, or if none has that word. */
const struct grouping *grouping_at(size_t index);
const struct grouping *grouping_named(const char *word);

/* For a grouping that does not `divide`. */
bool grouping_key(struct group_key *key, struct arena *arena, const struct grouping *grouping,
                  const struct run *run);

#endif
