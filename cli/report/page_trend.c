/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/page.h"

#include <stdlib.h>

#include "cli/env/message.h"

#define MAX_COLUMNS 120
#define MIN_COLUMNS 6
#define MAX_MARKS 6
#define LAYER_COUNT 4
#define HOURS_PER_WEEK 168
/* 1970 began on a Thursday, and weeks begin on Mondays. */
#define HOURS_BEFORE_EPOCH_IN_ITS_WEEK 72

enum {
    LEFT = 46,
    TOP = 8,
    WIDTH = 464,
    HEIGHT = 140,
};

static const struct step {
    const char *name;
    int64_t hours; /* 0 for a month */
    int64_t phase;
    const char *mark_format;
    const char *tip_format;
} steps[] = {
    {"hour", 1, 0, "%a %H:00", "%Y-%m-%d %H:00"},
    {"day", 24, 0, "%-d %b", "%a %Y-%m-%d"},
    {"week", HOURS_PER_WEEK, HOURS_BEFORE_EPOCH_IN_ITS_WEEK, "%-d %b %y", "Week of %Y-%m-%d"},
    {"month", 0, 0, "%b %Y", "%B %Y"},
};

struct trend {
    const struct step *step;
    int64_t first; /* in steps from 1970 */
    int64_t count;
    struct sums columns[MAX_COLUMNS];
};

static int64_t step_of_hour(const struct step *step, uint64_t hour)
{
    time_t moment = (time_t)hour * 3600;
    struct tm date = {0};
    if (step->hours)
        return ((int64_t)hour + step->phase) / step->hours;
    gmtime_r(&moment, &date);
    return (date.tm_year - INT64_C(70)) * 12 + date.tm_mon;
}

static struct short_text date_of(const struct trend *trend, int64_t column, const char *format)
{
    const struct step *step = trend->step;
    int64_t index = max(0, trend->first + column);
    time_t moment = (index * step->hours - step->phase) * 3600;
    struct tm date = {.tm_year = (int)(70 + index / 12), .tm_mon = (int)(index % 12), .tm_mday = 1};
    struct short_text text = {""};
    if (step->hours)
        gmtime_r(&moment, &date);
    strftime(text.text, sizeof text.text, format, &date);
    return text;
}

static void fill(struct trend *trend, const struct tally *hours, bool by_month)
{
    const struct step *month = &steps[COUNT_OF(steps) - 1];
    uint64_t first = hours->groups[0]->key.id, last = hours->groups[hours->count - 1]->key.id;
    const struct step *step = by_month ? month : steps;
    while (step < month && step_of_hour(step, last) - step_of_hour(step, first) >= MAX_COLUMNS)
        step++;
    int64_t end = step_of_hour(step, last) + 1;
    trend->step = step;
    trend->count = min(MAX_COLUMNS, max(MIN_COLUMNS, end - step_of_hour(step, first)));
    trend->first = end - trend->count;
    for (size_t i = 0; i < hours->count; i++) {
        int64_t column = step_of_hour(step, hours->groups[i]->key.id) - trend->first;
        if (column >= 0)
            sums_add(&trend->columns[column], &hours->groups[i]->sums);
    }
}

struct stack {
    double layers[LAYER_COUNT];
};

static const struct layer {
    const char *class, *words;
} of_hours[LAYER_COUNT] = {{"used", "used"},
                           {"mpi", "in MPI or threading"},
                           {"lost", "lost"},
                           {"unseen", "not measured"}},
  of_runs[LAYER_COUNT] = {{"plain", "did not fail"}, {"failed", "failed"}};

static const struct plot {
    const char *title;
    const struct layer *layers;
    size_t hours_offset; /* in struct waste */
} plots[] = {
    {"CPU-hours", of_hours, offsetof(struct waste, cpu)},
    {"GPU-hours", of_hours, offsetof(struct waste, gpu)},
    {"Memory, in GiB-hours", of_hours, offsetof(struct waste, mem)},
    {"Runs", of_runs, 0},
};

static struct stack stack_of(const struct plot *plot, const struct sums *sums)
{
    if (plot->layers == of_runs)
        return (struct stack){{(double)(sums->runs - sums->failed), (double)sums->failed}};
    const struct hours *hours = (const void *)((const char *)&sums->waste + plot->hours_offset);
    double rest = hours->allocated.value - hours->used.value - hours->wasted.value;
    bool is_rounding = rest < hours->allocated.value / 1000;
    double waiting = hours == &sums->waste.cpu ? class_hours_waiting(&sums->classes) : 0;
    return (struct stack){
        {hours->used.value - waiting, waiting, hours->wasted.value, is_rounding ? 0 : rest}};
}

/* 1, 2 or 5 times a power of ten, of which four reach the peak. */
static double grid_step(double peak, double min_step)
{
    static const double factors[] = {2, 2.5, 2};
    double step = min_step;
    for (size_t i = 0; 4 * step < peak; i++)
        step *= factors[i % COUNT_OF(factors)];
    return step;
}

static void print_grid_line(double value, double top)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T"};
    double y = TOP + HEIGHT * (1 - value / top);
    size_t power = 0;
    for (; value >= 1000 && power + 1 < COUNT_OF(suffixes); power++)
        value /= 1000;
    printf("<path class=\"grid\" d=\"M%d %.1fh%d\"/><text x=\"%d\" y=\"%.1f\" "
           "text-anchor=\"end\">%.4g%s</text>\n",
           LEFT, y, WIDTH, LEFT - 6, y + 4, value, suffixes[power]);
}

static void print_column(const struct trend *trend, const struct plot *plot, int64_t column,
                         double top)
{
    struct stack stack = stack_of(plot, &trend->columns[column]);
    double pitch = WIDTH / (double)trend->count, y = TOP + HEIGHT;
    printf("<g><title>%s", date_of(trend, column, trend->step->tip_format).text);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (stack.layers[i] > 0) {
            putchar('\n');
            html_escape(human_amount(stack.layers[i]).text);
            printf(" %s", plot->layers[i].words);
        }
    fputs("</title>", stdout);
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        double height = HEIGHT * stack.layers[i] / top;
        y -= height;
        if (height > 0)
            printf("<rect class=\"%s\" x=\"%.1f\" y=\"%.2f\" width=\"%.1f\" height=\"%.2f\"/>",
                   plot->layers[i].class, LEFT + pitch * ((double)column + 0.1), y, pitch * 0.8,
                   height);
    }
    puts("</g>");
}

static void print_marks(const struct trend *trend)
{
    int64_t every = (trend->count + MAX_MARKS - 1) / MAX_MARKS;
    for (int64_t column = every / 2; column < trend->count - (every - 1) / 2; column += every)
        printf("<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
               LEFT + WIDTH * ((double)column + 0.5) / (double)trend->count, TOP + HEIGHT + 18,
               date_of(trend, column, trend->step->mark_format).text);
}

static void print_plot(const struct trend *trend, const struct plot *plot)
{
    double peak = 0;
    bool has_layer[LAYER_COUNT] = {false};
    for (int64_t column = 0; column < trend->count; column++) {
        struct stack stack = stack_of(plot, &trend->columns[column]);
        double height = 0;
        for (size_t i = 0; i < LAYER_COUNT; i++) {
            height += stack.layers[i];
            has_layer[i] |= stack.layers[i] > 0;
        }
        peak = height > peak ? height : peak;
    }
    if (!(peak > 0))
        return;
    printf("<figure><figcaption><b>%s</b>", plot->title);
    for (size_t i = 0; i < LAYER_COUNT; i++)
        if (has_layer[i])
            printf("<span><i class=\"key %s\"></i>%s</span>", plot->layers[i].class,
                   plot->layers[i].words);
    printf("</figcaption>\n<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s by %s\">\n",
           LEFT + WIDTH, TOP + HEIGHT + 24, plot->title, trend->step->name);
    double step = grid_step(peak, plot->layers == of_runs ? 1 : 0.001);
    int lines = (int)(peak / step - 1e-9) + 1;
    for (int line = 0; line <= lines; line++)
        print_grid_line(line * step, lines * step);
    for (int64_t column = 0; column < trend->count; column++)
        print_column(trend, plot, column, lines * step);
    print_marks(trend);
    puts("</svg></figure>");
}

void page_print_trend(const struct overview *overview)
{
    const struct tally *hours = &overview->of[FACET_HOURS];
    if (!hours->count)
        return;
    struct trend *trend = must(calloc(1, sizeof *trend));
    fill(trend, hours, overview->has_pruned);
    printf("<p class=\"about\">A run counts, whole, in the %s in which it ended.</p>\n"
           "<div class=\"plots\">\n",
           trend->step->name);
    for (size_t i = 0; i < COUNT_OF(plots); i++)
        print_plot(trend, &plots[i]);
    puts("</div>");
    free(trend);
}
