/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that the site's page is made from, gathered in one pass and in bounded memory. */
#ifndef SRECEIPT_CLI_REPORT_OVERVIEW_H
#define SRECEIPT_CLI_REPORT_OVERVIEW_H

#include "cli/report/suspects.h"
#include "cli/report/tally.h"

/* The most that the page shows of a facet. */
#define OVERVIEW_ROWS 50
#define OVERVIEW_KIND_ROWS 20

enum facet {
    FACET_HOURS, /* `key.id` is the hour of the run's end, counted from 1970 on the local clock */
    FACET_KINDS, /* see savings.h */
    FACET_USERS,
    FACET_ACCOUNTS,
    FACET_PARTITIONS,
    FACET_CLUSTERS,
    FACET_CAUSES,
    FACET_GPUS,
    FACET_PROGRAMS,
    FACET_COUNT,
};

struct overview {
    struct tally of[FACET_COUNT];
    struct sums total;
    struct placements placements;
    struct suspects suspects;    /* set by overview_sort */
    maybe_int first_at, last_at; /* of the runs' ends */
    maybe_int advise_since; /* older runs may come as summaries, and advice does not rest on them */
    bool has_pruned;        /* runs that are known only by their month */
};

void overview_begin(struct overview *overview, maybe_int advise_since);
/* A query's visitors, with the overview as their context. */
void overview_add(void *context, const struct run *run, size_t order);
void overview_add_pruned(void *context, const struct run *group_key,
                         const struct monthly_total *total);
/* Puts every facet in order, and tests the nodes. */
void overview_sort(struct overview *overview);
void overview_free(struct overview *overview);

#endif
