/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A page's charts, as inline SVG. */
#ifndef SRECEIPT_CLI_FORMATS_HTML_CHARTS_H
#define SRECEIPT_CLI_FORMATS_HTML_CHARTS_H

#include "cli/view/array.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/run/run.h"

/* Where a plot lies in its SVG. */
struct plot_area {
    double left, top, width, height;
};

/* Marks and times along the bottom of the area, in the 18 units below it. */
void html_print_time_axis(const struct plot_area *area, int64_t span_s);

/* The charts of each node. Of many nodes only the fullest is drawn, unless `all` is set. */
void html_print_timeline(const struct run *run, bool all);

/* A row for each node, shaded by its use of CPU, memory or GPU over time. Nothing for a job of one
 * node. */
void html_print_heat_maps(const struct run *run);

/* An array's section, with a histogram of each measure. */
void html_print_array(const struct array *array, const struct receipt_style *style);

#endif
