#include "cli/formats/text_charts.h"

#include "cli/view/charts.h"

#define SPARK_CELLS 48
#define TEXT_COLUMNS 20

static void print_sparkline(FILE *out, const struct chart *chart, bool blocks)
{
    static const char *const bars[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                       "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char plain[] = "_.:-=+*#";
    size_t count = chart->points.count, per_cell = (count + SPARK_CELLS - 1) / SPARK_CELLS;
    fprintf(out, "  %-8s ", chart->label);
    for (size_t first = 0; first < count; first += per_cell) {
        maybe_int value = UNKNOWN_INT;
        for (size_t i = first; i < first + per_cell && i < count; i++)
            value = maybe_max(value, chart->points.items[i]);
        int level = (int)((double)value.value / (double)chart_top(chart) * 7 + 0.5);
        if (!value.known)
            fputc(' ', out);
        else if (blocks)
            fputs(bars[level], out);
        else
            fputc(plain[level], out);
    }
    fprintf(out, "  up to %s\n", chart->words(chart->points.largest.value).text);
}

void text_print_timeline(FILE *out, const struct run *run, const struct receipt_style *style)
{
    const struct run_node *node = run->fullest ? run->fullest : run->per_node;
    struct charts charts = {0};
    if (run->per_node_count)
        charts_of(&charts, run, &node->usage);
    if (!charts.count || charts.items[0].points.count < 4)
        return;
    fprintf(out, "\nOver time");
    if (run->per_node_count > 1)
        fprintf(out, " on %s", human_text(node->usage.node, CHARSET_ASCII, TEXT_COLUMNS).text);
    fputs(", where full height is the limit:\n", out);
    for (size_t i = 0; i < charts.count; i++)
        print_sparkline(out, &charts.items[i], style->blocks);
}
