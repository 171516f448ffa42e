/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's timeline as charts, for the terminal and the page alike. */
#ifndef SRECEIPT_CLI_VIEW_CHARTS_H
#define SRECEIPT_CLI_VIEW_CHARTS_H

#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

struct chart {
    const char *label;
    struct points points;
    maybe_int limit; /* in the points' unit */
    struct short_text (*words)(int64_t value);
};

struct charts {
    int64_t step_s; /* the time that a point covers */
    int64_t span_s; /* and all of them; the last point may cover less than the others */
    size_t count;
    struct chart items[SERIES_COUNT];
};

/* Leaves out what was not measured, and I/O too slight to matter. */
void charts_of(struct charts *charts, const struct run *run, const struct run_node *run_node);

/* The largest of the points that overlap that part of the charts' span, from 0 to 1. */
maybe_int chart_value_between(const struct charts *charts, const struct chart *chart, double from,
                              double to);

/* A round number of seconds between the marks of a time axis that has at most `marks`. */
int64_t axis_step_s(int64_t span_s, int64_t marks);

/* Its highest point and its limit, as in "up to 3.9 CPUs of 4". */
struct prose chart_caption(const struct chart *chart);

/* The value at the top of the chart; never 0. */
int64_t chart_top(const struct chart *chart);

/* Adds the run's CPU time to the classes. All of it is unknown if the run has no profile. */
void class_ms_add(double ms[CLASS_COUNT], const struct run *run);

#endif
