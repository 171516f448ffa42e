/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/formats/html_charts.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/formats/html_page.h"
#include "cli/view/array.h"
#include "cli/view/charts.h"
#include "shared/user/diagnose/verdict.h"
#include "shared/user/text/human.h"

#define MAX_CHARTED_NODES 4
#define UNITS_PER_MARK 64
#define MIN_COLUMN_HEIGHT 1.5
#define COLUMNS 64
#define SHADES 6
#define UNMEASURED (-1)
#define LABEL_HEIGHT 14.0
#define MAX_HEIGHT 420.0
#define BINS 25

void html_print_time_axis(const struct plot_area *area, int64_t span_s)
{
    int64_t step_s = axis_step_s(span_s, (int64_t)(area->width / UNITS_PER_MARK));
    double bottom = area->top + area->height;
    for (int64_t at_s = 0; at_s <= span_s; at_s += step_s) {
        double offset = area->width * (double)at_s / (double)span_s;
        const char *anchor = offset > area->width - UNITS_PER_MARK / 2.0 ? "end" : "middle";
        printf("<path class=\"tick\" d=\"M%.1f %gv4\"/><text x=\"%.1f\" y=\"%g\" "
               "text-anchor=\"%s\">%s</text>\n",
               area->left + offset, bottom, area->left + offset, bottom + 16,
               at_s ? anchor : "start", at_s ? human_duration(at_s).text : "0");
    }
}

/* Adds a bar to the "d" of a path, from `from` to `to` of the area's width and `share` of its
 * height. Any share above zero can be seen. */
static void print_column(const struct plot_area *area, double from, double to, double share)
{
    double height = share * area->height, bottom = area->top + area->height;
    if (share > 0)
        printf("M%.1f %gv-%.1fH%.1fV%gz", area->left + from * area->width, bottom,
               height > MIN_COLUMN_HEIGHT ? height : MIN_COLUMN_HEIGHT,
               area->left + to * area->width, bottom);
}

static void print_chart(const struct charts *charts, const struct chart *chart)
{
    const struct plot_area area = {.top = 18, .width = 400, .height = 100};
    double top = (double)chart_top(chart), span_s = (double)charts->span_s;
    printf("<figure><figcaption><b>%s</b>", chart->label);
    html_element("span", chart_caption(chart).text);
    printf("</figcaption>\n<svg viewBox=\"0 0 400 138\" role=\"img\" aria-label=\"%s over time\">\n"
           "<rect class=\"well\" y=\"%g\" width=\"%g\" height=\"%g\"/>\n<path class=\"used\" d=\"",
           chart->label, area.top, area.width, area.height);
    for (int64_t i = 0; i < (int64_t)chart->points.count; i++)
        print_column(&area, (double)(i * charts->step_s) / span_s,
                     (double)min(charts->span_s, (i + 1) * charts->step_s) / span_s,
                     (double)chart->points.items[i].value / top);
    puts("\"/>");
    if (chart->limit.known) {
        double y = area.top + area.height * (1 - (double)chart->limit.value / top);
        printf("<line x2=\"%g\" y1=\"%.1f\" y2=\"%.1f\"/><text x=\"%g\" y=\"13\" "
               "text-anchor=\"end\">limit %s</text>\n",
               area.width, y, y, area.width, chart->words(chart->limit.value).text);
    }
    html_print_time_axis(&area, charts->span_s);
    puts("</svg></figure>");
}

void html_print_timeline(const struct run *run, bool all)
{
    const struct run_node *chosen = run->fullest ? run->fullest : run->per_node;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct run_node *node = &run->per_node[i];
        if (run->per_node_count > MAX_CHARTED_NODES && !all && node != chosen)
            continue;
        struct charts charts;
        charts_of(&charts, run, node);
        if (!charts.count)
            continue;
        printf("<h2>Over time on ");
        html_escape(human_text(node->usage.node, CHARSET_ASCII, 60).text);
        puts("</h2>\n<div class=\"plots small\">");
        for (size_t j = 0; j < charts.count; j++)
            print_chart(&charts, &charts.items[j]);
        puts("</div>");
    }
}

static const char *const mapped[] = {"CPU", "Memory", "GPU"};

/* For each column of a node's row: UNMEASURED, 0 for no use at all, or 1 to SHADES. */
struct row {
    int8_t shades[COLUMNS];
};

static int8_t shade_of(maybe_int value, int64_t top)
{
    if (!value.known)
        return UNMEASURED;
    int64_t shade = (int64_t)((double)value.value / (double)top * SHADES + 0.5);
    return (int8_t)(value.value > 0 ? max(1, shade) : 0);
}

/* False if the node has no such chart. */
static bool fill_row(struct row *row, const struct run *run, const struct run_node *node,
                     const char *label)
{
    struct charts charts;
    charts_of(&charts, run, node);
    const struct chart *chart = charts.items;
    while (chart < charts.items + charts.count && !text_is(chart->label, label))
        chart++;
    memset(row->shades, UNMEASURED, sizeof row->shades);
    if (chart == charts.items + charts.count)
        return false;
    double width = (double)run->elapsed_s.value / COLUMNS / (double)charts.span_s;
    double lag = (double)node_lag_s(run, &node->usage) / (double)charts.span_s;
    for (int column = 0; column < COLUMNS; column++) {
        double from = column * width - lag, to = from + width;
        if (to > 0 && from < 1)
            row->shades[column] = shade_of(
                chart_value_between(&charts, chart, from > 0 ? from : 0, to), chart_top(chart));
    }
    return true;
}

/* One path for a shade, and one box for like neighbours, keep a thousand nodes' map small. */
static void print_shade(const struct row rows[], size_t count, int shade)
{
    if (shade)
        printf("<path class=\"used\" opacity=\"%.2f\" d=\"", 0.1 + 0.9 * shade / SHADES);
    else
        fputs("<path class=\"well\" d=\"", stdout);
    for (size_t row = 0; row < count; row++) {
        for (int first = 0, end; first < COLUMNS; first = end) {
            for (end = first + 1;
                 end < COLUMNS && rows[row].shades[end] == rows[row].shades[first];)
                end++;
            if (rows[row].shades[first] == shade)
                printf("M%d %zuH%dv1H%dz", first, row, end, first);
        }
    }
    puts("\"/>");
}

static void print_node_names(const struct run *run, const struct plot_area *area)
{
    double row_height = area->height / (double)run->per_node_count;
    size_t stride = (size_t)(LABEL_HEIGHT / row_height + 0.99);
    for (size_t i = 0; i < run->per_node_count; i += stride) {
        printf("<text x=\"%g\" y=\"%.1f\" text-anchor=\"end\">", area->left - 6,
               area->top + (double)i * row_height + LABEL_HEIGHT - 3);
        html_escape(human_text(run->per_node[i].usage.node, CHARSET_ASCII, 14).text);
        puts("</text>");
    }
}

static void print_map(const struct run *run, const struct row rows[], const char *label)
{
    double count = (double)run->per_node_count;
    struct plot_area area = {.left = 100, .width = 700, .height = count * LABEL_HEIGHT};
    if (area.height > MAX_HEIGHT)
        area.height = count > MAX_HEIGHT ? count : MAX_HEIGHT;
    printf(
        "<figure class=\"heat\"><figcaption><b>%s</b><span>the stronger the colour, the nearer the "
        "node's limit; grey is none, and blank was not measured</span></figcaption>\n"
        "<svg viewBox=\"0 0 800 %g\" role=\"img\" aria-label=\"%s by node and time\">\n"
        "<g transform=\"translate(%g) scale(%g %g)\">\n",
        label, area.height + 20, label, area.left, area.width / COLUMNS, area.height / count);
    for (int shade = 0; shade <= SHADES; shade++)
        print_shade(rows, run->per_node_count, shade);
    puts("</g>");
    print_node_names(run, &area);
    html_print_time_axis(&area, run->elapsed_s.value);
    puts("</svg></figure>");
}

void html_print_heat_maps(const struct run *run)
{
    if (run->per_node_count < 2 || int_or(run->elapsed_s, 0) <= 0)
        return;
    struct row *rows = must(calloc(run->per_node_count, sizeof *rows));
    const char *heading = "<h2>By node and time</h2>\n";
    for (size_t i = 0; i < COUNT_OF(mapped); i++) {
        bool is_measured = false;
        for (size_t node = 0; node < run->per_node_count; node++)
            is_measured |= fill_row(&rows[node], run, &run->per_node[node], mapped[i]);
        if (!is_measured)
            continue;
        fputs(heading, stdout);
        heading = "";
        print_map(run, rows, mapped[i]);
    }
    free(rows);
}

struct histogram {
    int64_t right; /* the amount at the right edge; the left is 0 */
    size_t tasks[BINS];
    size_t failed[BINS];
    size_t tallest;
};

/* A limit far beyond every task would squeeze them all into the first bin, and is left off. */
static struct histogram histogram_of(const struct spread *spread)
{
    int64_t largest = max(1, spread->values[spread->count - 1].amount);
    struct histogram histogram = {.right = largest};
    if (spread->limit.value > largest && spread->limit.value / 4 <= largest)
        histogram.right = spread->limit.value;
    for (size_t i = 0; i < spread->count; i++) {
        double place = (double)max(0, spread->values[i].amount) / (double)histogram.right;
        int64_t bin = min(BINS - 1, (int64_t)(place * BINS));
        histogram.failed[bin] += spread->values[i].run->went_wrong;
        if (++histogram.tasks[bin] > histogram.tallest)
            histogram.tallest = histogram.tasks[bin];
    }
    return histogram;
}

static void print_bins(const struct plot_area *area, const char *class, const size_t counts[BINS],
                       size_t tallest)
{
    printf("<path class=\"%s\" d=\"", class);
    for (int bin = 0; bin < BINS; bin++)
        print_column(area, (bin + 0.06) / BINS, (bin + 0.94) / BINS,
                     (double)counts[bin] / (double)tallest);
    puts("\"/>");
}

static void print_mark(double x, const char *anchor, const char *text)
{
    printf("<text x=\"%g\" y=\"134\" text-anchor=\"%s\">", x, anchor);
    html_escape(text);
    puts("</text>");
}

static void print_histogram(const struct spread *spread)
{
    const struct plot_area area = {.top = 18, .width = 400, .height = 100};
    struct histogram histogram = histogram_of(spread);
    struct prose caption = {""};
    prose_add(&caption, "%s to %s, median %s; asked for %s",
              spread->words(spread->values[0].amount).text,
              spread->words(spread->values[spread->count - 1].amount).text,
              spread->words(spread_median(spread)).text, spread->asked.text);
    printf("<figure><figcaption><b>%s</b>", spread->label);
    html_element("span", caption.text);
    puts("</figcaption>");
    printf("<svg viewBox=\"0 0 400 138\" role=\"img\" aria-label=\"%s: the spread of the tasks\">\n"
           "<rect class=\"well\" y=\"%g\" width=\"%g\" height=\"%g\"/>\n",
           spread->label, area.top, area.width, area.height);
    print_bins(&area, "used", histogram.tasks, histogram.tallest);
    print_bins(&area, "failed", histogram.failed, histogram.tallest);
    if (spread->limit.known && spread->limit.value <= histogram.right) {
        double x = (area.width - 1) * (double)spread->limit.value / (double)histogram.right;
        printf("<line x1=\"%.1f\" x2=\"%.1f\" y1=\"%g\" y2=\"%g\"/><text x=\"%.1f\" y=\"13\" "
               "text-anchor=\"end\">limit</text>\n",
               x, x, area.top, area.top + area.height, x);
    }
    printf("<text y=\"13\">%zu task%s</text><text y=\"134\">0</text>\n", histogram.tallest,
           human_plural((int64_t)histogram.tallest));
    print_mark(area.width / 2, "middle", spread->words(histogram.right / 2).text);
    print_mark(area.width, "end", spread->words(histogram.right).text);
    puts("</svg></figure>");
}

static void print_item(const char *text)
{
    if (*text)
        html_element("li", text);
}

void html_print_array(const struct array *array, const struct receipt_style *style)
{
    struct array_title title = array_title_of(array);
    const char *name = array->model->name;
    html_title(title.what.text, name ? human_text(name, style->charset, 120).text : NULL,
               title.state.text, title.tone);
    html_print_paragraph("about", array_scope(array).text);
    for (size_t i = 0; i < array->outcome_count; i++) {
        struct verdict verdict = verdict_of(array->outcomes[i].first);
        html_element("p", outcome_in_words(array, &array->outcomes[i]).text);
        if (*verdict.quote.text)
            html_element("blockquote", verdict.quote.text);
    }
    fputs("<ul>", stdout);
    print_item(array_outliers(array).text);
    print_item(array_waste(array).text);
    print_item(array_cost(array, style->policy).text);
    puts("</ul>");
    struct text_stream advice;
    array_write_advice(text_stream_open(&advice), array, style);
    html_preformatted(&advice);

    printf("<h2>The spread of the tasks%s</h2>\n<div class=\"plots small\">\n",
           array->failed ? ", with those that failed in red" : "");
    for (size_t i = 0; i < ARRAY_MEASURE_COUNT; i++)
        if (array->spreads[i].count)
            print_histogram(&array->spreads[i]);
    puts("</div>");
}
