/* A node's timeline as charts, for the terminal and the page alike. */
#ifndef SRECEIPT_CLI_VIEW_CHARTS_H
#define SRECEIPT_CLI_VIEW_CHARTS_H

#include "shared/run/run.h"

struct chart {
    const char *label;
    struct points points;
    maybe_int limit; /* in the points' unit */
    struct short_text (*words)(int64_t value);
};

struct charts {
    size_t count;
    struct chart items[SERIES_COUNT];
};

/* Leaves out what was not measured, and I/O too slight to matter. */
void charts_of(struct charts *charts, const struct run *run, const struct node_usage *node);

/* The value at the top of the chart; never 0. */
int64_t chart_top(const struct chart *chart);

#endif
