/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/charts.h"

#include "shared/user/text/human.h"

static struct short_text cpus(int64_t thousandths)
{
    struct short_text words;
    snprintf(words.text, sizeof words.text, "%.24s CPU%s",
             human_amount((double)thousandths / 1000).text,
             thousandths >= 995 && thousandths < 1050 ? "" : "s");
    return words;
}

static struct short_text rate(int64_t bytes_per_second)
{
    struct short_text words;
    snprintf(words.text, sizeof words.text, "%.24s/s", human_size(bytes_per_second).text);
    return words;
}

static void add(struct charts *charts, const struct timeline *timeline, enum series series,
                struct chart chart)
{
    chart.points = timeline_points(timeline, series);
    if (chart.words == rate) {
        int64_t step_s = max(1, timeline->step_s.value);
        for (size_t i = 0; i < chart.points.count; i++)
            chart.points.items[i].value /= step_s;
        chart.points.largest.known &= chart.points.largest.value >= MIB;
        chart.points.largest.value /= step_s;
    }
    if (chart.points.largest.known)
        charts->items[charts->count++] = chart;
}

void charts_of(struct charts *charts, const struct run *run, const struct run_node *run_node)
{
    const struct node_usage *node = &run_node->usage;
    const struct timeline *timeline = &node->timeline;
    maybe_int cpu_limit = {node->cpus.value * 1000, node->cpus.known}, gpu_memory = UNKNOWN_INT;
    for (size_t i = 0; i < node->gpu_count; i++)
        gpu_memory = maybe_max(gpu_memory, node->gpus[i].mem_total_bytes);
    charts->count = 0;
    add(charts, timeline, SERIES_CPU,
        (struct chart){.label = "CPU", .limit = cpu_limit, .words = cpus});
    add(charts, timeline, SERIES_MEM_PEAK,
        (struct chart){.label = "Memory", .limit = run_node_limit(run, node), .words = human_size});
    add(charts, timeline, SERIES_GPU,
        (struct chart){.label = "GPU", .limit = known_int(1000), .words = human_permille});
    add(charts, timeline, SERIES_GPU_MEM_PEAK,
        (struct chart){.label = "GPU mem", .limit = gpu_memory, .words = human_size});
    add(charts, timeline, SERIES_READ, (struct chart){.label = "Read", .words = rate});
    add(charts, timeline, SERIES_WRITE, (struct chart){.label = "Write", .words = rate});

    int64_t points = 1;
    for (size_t i = 0; i < charts->count; i++)
        points = max(points, (int64_t)charts->items[i].points.count);
    int64_t watched_s = run_node->covered_s - node_lag_s(run, node);
    charts->step_s = max(1, timeline->step_s.value);
    charts->span_s =
        max(charts->step_s * (points - 1) + 1, min(charts->step_s * points, watched_s));
}

maybe_int chart_value_between(const struct charts *charts, const struct chart *chart, double from,
                              double to)
{
    double points = (double)charts->span_s / (double)charts->step_s;
    maybe_int value = UNKNOWN_INT;
    for (size_t i = (size_t)(from * points); (double)i < to * points && i < chart->points.count;
         i++)
        value = maybe_max(value, chart->points.items[i]);
    return value;
}

int64_t axis_step_s(int64_t span_s, int64_t marks)
{
    static const int64_t steps[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                                    600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (span_s <= steps[i] * marks)
            return steps[i];
    int64_t step_s = 86400;
    while (span_s > step_s * marks)
        step_s *= 2;
    return step_s;
}

int64_t chart_top(const struct chart *chart)
{
    return max(1, max(chart->limit.value, chart->points.largest.value));
}

struct prose chart_caption(const struct chart *chart)
{
    struct prose caption = {""};
    prose_add(&caption, "up to %s", chart->words(chart->points.largest.value).text);
    if (chart->limit.known && chart->words != human_permille)
        prose_add(&caption, " of %s",
                  chart->words == cpus ? human_count(chart->limit.value / 1000).text
                                       : chart->words(chart->limit.value).text);
    return caption;
}

void class_ms_add(double ms[CLASS_COUNT], const struct run *run)
{
    if (!run->profile_samples.known)
        ms[CLASS_UNKNOWN] += (double)run->cpu_us.value / 1000;
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        ms[each] += (double)run->class_ms[each];
}
