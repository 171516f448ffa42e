/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What figures.def turns into: an enum, the members of a struct, and a table. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_FIGURES_H
#define SRECEIPT_SHARED_CORE_CAPTURE_FIGURES_H

#include "shared/core/util/maybe.h"

/* What a stored number counts. JSON and CSV give seconds, shares from 0 to 1, and joules. */
enum unit {
    UNIT_NONE,   /* text, or a word */
    UNIT_NUMBER, /* an id or a code, which is shown with no separators */
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_SECONDS,
    UNIT_MOMENT, /* seconds since the epoch */
    UNIT_MICROSECONDS,
    UNIT_PERMILLE,
    UNIT_MILLIJOULES,
    UNIT_KINDS,
};

enum aggregation {
    AGGREGATE_COUNTER, /* it only grows, and adds up over processes, steps and nodes */
    AGGREGATE_PEAK,    /* a level: it adds up over nodes, but not over steps, which take turns */
    AGGREGATE_LONGEST, /* time that passes on all nodes at once: a run has its nodes' longest */
};

/* Every figure is in `show --json`, `show --all` and the page, and is a column of `list -o`. */
enum figure_places {
    SHOW_IN_DETAIL = 0,
    SHOW_IN_LISTS = 1 << 0, /* also in `list --json` and `list --csv` */
    SHOW_IN_ROWS = 1 << 1,  /* also for each step and program */
};

enum figure {
#define FIGURE(id, ...) id,
#include "shared/core/capture/figures.def"
#undef FIGURE
    FIGURE_COUNT,
};

/* A struct that holds figures includes figure_members.def among its members. */

struct figure_info {
    enum unit unit;
    enum aggregation aggregation;
    unsigned places; /* of enum figure_places */
    const char *capture_key;
    const char *row_key;
    const char *json_key;
    const char *column;
    const char *title;
    const char *description;
};

extern const struct figure_info figure_table[FIGURE_COUNT];

/* The figure of two nodes together. It is unknown if either is, or if it is too large to be true.
 */
maybe_int figure_combine_nodes(enum figure figure, maybe_int a, maybe_int b);

#endif
