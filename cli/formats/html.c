#include "cli/formats/html.h"

#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/view/array_summary.h"
#include "cli/view/charts.h"
#include "cli/view/detail.h"
#include "shared/diagnose/notes.h"
#include "shared/receipt/gauges.h"

#define MAX_CHARTED_NODES 4

static const char style_sheet[] =
    ":root{color-scheme:light dark;--ink:#1b1f24;--soft:#59636e;--paper:#fff;--well:#f1f3f5;"
    "--fill:#2f6fba;--good:#1a7f37;--neutral:#8a6100;--bad:#c62828}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6e9ed;--soft:#9ba5b0;--paper:#14171b;"
    "--well:#22272e;--fill:#6aa8f0;--good:#56d072;--neutral:#e3b341;--bad:#ff7b72}}\n"
    "body{font:16px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:56rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}\n"
    "section+section{border-top:1px solid var(--soft);margin-top:2.5rem}\n"
    "h1{font-size:1.5rem;margin-bottom:0}h2{font-size:1.05rem;margin:1.5rem 0 .5rem}\n"
    ".good{color:var(--good)}.neutral{color:var(--neutral)}.bad{color:var(--bad)}\n"
    "table{border-collapse:collapse;margin:1rem 0}td,th{padding:.15rem 1rem .15rem 0;"
    "text-align:left;vertical-align:top}th{color:var(--soft);font-weight:500;white-space:nowrap}\n"
    ".n{text-align:right;white-space:nowrap}\n"
    ".bar{display:inline-block;width:8rem;height:.7rem;background:var(--well);margin-right:.6rem}\n"
    ".bar i{display:block;height:100%;background:var(--fill)}b{margin-right:.6rem}\n"
    "pre{background:var(--well);padding:.8rem;overflow-x:auto;font-size:.85rem}\n"
    ".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(20rem,1fr));gap:1rem}\n"
    "figure{margin:0}figcaption span{color:var(--soft)}svg{width:100%;display:block}\n"
    "svg text{fill:var(--soft);font-size:12px}svg .well{fill:var(--well)}svg "
    ".use{fill:var(--fill)}\n"
    "svg line{stroke:var(--bad);stroke-width:1.5;stroke-dasharray:5 4}\n";

void html_escape(const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            printf("&#%d;", *text);
        else
            putchar(*text);
    }
}

static void element(const char *tag, const char *text)
{
    printf("<%s>", tag);
    html_escape(text);
    printf("</%s>\n", tag);
}

void html_begin(const struct run *first)
{
    printf("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
           "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
           "style-src 'unsafe-inline'\">\n<title>Job %s: "
           "receipt</title>\n<style>\n%s</style>\n<main>\n",
           run_label(first).text, style_sheet);
}

void html_end(void)
{
    puts("</main>\n</html>");
}

static void print_row(const char *label, maybe_real ratio, const char *text)
{
    if (!*text)
        return;
    printf("<tr><th>%s</th><td>", label);
    if (ratio.known) {
        printf("<span class=\"bar\"><i style=\"width:%.1f%%\"></i></span>",
               100 * (ratio.value < 1 ? ratio.value : 1));
        element("b", human_percent(ratio.value).text);
    }
    html_escape(text);
    puts("</td></tr>");
}

static void print_figures(const struct run *run, const struct receipt_style *style)
{
    struct facts facts;
    struct gauges gauges;
    receipt_facts(&facts, run, style);
    gauges_of(&gauges, run);
    puts("<table>");
    print_row("Who", UNKNOWN_REAL, facts.who.text);
    print_row("Where", UNKNOWN_REAL, facts.where.text);
    print_row("When", UNKNOWN_REAL, facts.when.text);
    for (size_t i = 0; i < gauges.count; i++)
        print_row(gauges.items[i].label, gauges.items[i].ratio, gauges.items[i].prose.text);
    puts("</table>");
}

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

static void print_charts(const struct run *run, bool all)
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

/* Text that is laid out for a terminal. */
struct block {
    FILE *out;
    char *text;
    size_t length;
};

static FILE *open_block(struct block *block)
{
    return block->out = must(open_memstream(&block->text, &block->length));
}

static void close_block(struct block *block)
{
    if (fclose(block->out) != 0)
        must(NULL);
    if (block->length)
        element("pre", block->text + (*block->text == '\n'));
    free(block->text);
}

static void print_notes(const struct run *run, const struct policy *policy)
{
    struct notes notes;
    notes_of(&notes, run, policy);
    puts("<ul>");
    for (size_t i = 0; i < notes.count; i++)
        element("li", notes.items[i].prose.text);
    if (policy->help && notes.count) {
        printf("<li>Help: ");
        html_escape(human_text(policy->help, CHARSET_ASCII, 400).text);
        puts("</li>");
    }
    puts("</ul>");
    if (run->phase != PHASE_ENDED)
        return;
    struct advice advice;
    struct block block;
    advice_for(&advice, run, &run, 1, policy);
    receipt_write_advice(open_block(&block), &advice);
    close_block(&block);
}

void html_run(const struct run *run, const struct receipt_style *style, bool all)
{
    static const char *const tones[] = {
        [TONE_GOOD] = "good", [TONE_NEUTRAL] = "neutral", [TONE_BAD] = "bad"};
    struct verdict verdict = verdict_of(run);
    printf("<section>\n<h1>Job %s", run_label(run).text);
    if (run->name) {
        printf(" (");
        html_escape(human_text(run->name, style->charset, 120).text);
        printf(")");
    }
    printf(": <span class=\"%s\">", tones[verdict.tone]);
    html_escape(human_text(run_state(run), CHARSET_ASCII, 24).text);
    puts("</span></h1>");
    element("p", verdict.prose.text);
    print_figures(run, style);
    print_notes(run, style->policy);
    print_charts(run, all);
    detail_print_tables(run, FORMAT_HTML, all);
    puts("</section>");
}

void html_array(const struct run *runs[], size_t count, const struct receipt_style *style)
{
    struct block block;
    puts("<section>");
    array_summary_write(open_block(&block), runs, count, style);
    close_block(&block);
    puts("</section>");
}
