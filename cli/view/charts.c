#include "cli/view/charts.h"

#include "shared/text/human.h"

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

void charts_of(struct charts *charts, const struct run *run, const struct node_usage *node)
{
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
}

int64_t chart_top(const struct chart *chart)
{
    return max(1, max(chart->limit.value, chart->points.largest.value));
}
