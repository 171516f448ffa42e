#include "cli/formats/html_charts.h"

#include "cli/formats/html_page.h"
#include "cli/view/charts.h"
#include "shared/text/human.h"

#define MAX_CHARTED_NODES 4

static void print_chart(const struct chart *chart, int64_t step_s)
{
    const double width = 400, top = 18, height = 100;
    double column = width / (double)chart->points.count, scale = height / (double)chart_top(chart);
    printf("<figure><figcaption>%s <span>up to ", chart->label);
    html_escape(chart->words(chart->points.largest.value).text);
    printf("</span></figcaption>\n<svg viewBox=\"0 0 400 136\" role=\"img\" aria-label=\"%s over "
           "time\">\n"
           "<rect class=\"well\" y=\"%g\" width=\"%g\" height=\"%g\"/>\n<path class=\"use\" d=\"",
           chart->label, top, width, height);
    for (size_t i = 0; i < chart->points.count; i++)
        printf("M%.1f %gv-%.1fh%.1fV%gz", (double)i * column, top + height,
               (double)chart->points.items[i].value * scale, column + 0.1, top + height);
    puts("\"/>");
    if (chart->limit.known) {
        double y = top + height - (double)chart->limit.value * scale;
        printf("<line x2=\"%g\" y1=\"%.1f\" y2=\"%.1f\"/><text x=\"%g\" y=\"13\" "
               "text-anchor=\"end\">limit ",
               width, y, y, width);
        html_escape(chart->words(chart->limit.value).text);
        puts("</text>");
    }
    printf("<text y=\"133\">start</text><text x=\"%g\" y=\"133\" "
           "text-anchor=\"end\">%s</text>\n</svg></figure>\n",
           width, human_duration(step_s * (int64_t)chart->points.count).text);
}

void html_print_timeline(const struct run *run, bool all)
{
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        struct charts charts;
        charts_of(&charts, run, node);
        if (!charts.count || (i >= MAX_CHARTED_NODES && !all && &run->per_node[i] != run->fullest))
            continue;
        printf("<h2>Over time on ");
        html_escape(human_text(node->node, CHARSET_ASCII, 60).text);
        puts("</h2>\n<div class=\"charts\">");
        for (size_t j = 0; j < charts.count; j++)
            print_chart(&charts.items[j], node->timeline.step_s.value);
        puts("</div>");
    }
}
