/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Receipts and tables as one page, which needs no script and no other file. */
#include <inttypes.h>

#include "cli/formats/formats.h"
#include "cli/formats/html_charts.h"
#include "cli/formats/html_page.h"
#include "cli/formats/html_profile.h"
#include "shared/user/diagnose/notes.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/receipt/receipt.h"

static void write_cell(const char *tag, enum cell_type type, const char *text)
{
    printf("<%s%s>", tag, cell_type_is_numeric(type) ? " class=\"n\"" : "");
    html_escape(text);
    printf("</%s>", tag);
}

static void begin_table(struct table *table)
{
    if (!table->embedded)
        html_begin("Jobs", NULL);
    fputs("<div class=\"card table rows\"><table>\n<thead><tr>", stdout);
    for (size_t i = 0; i < table->count; i++)
        write_cell("th", table->headings[i].type, table->headings[i].title);
    puts("</tr></thead>\n<tbody>");
}

static void add_row(struct table *table, const struct cell cells[])
{
    fputs("<tr>", stdout);
    for (size_t i = 0; i < table->count; i++)
        write_cell("td", table->headings[i].type, table_cell_for_people(table, i, &cells[i]).text);
    puts("</tr>");
}

static void end_table(struct table *table)
{
    puts("</tbody></table></div>");
    if (!table->embedded)
        html_end(NULL);
}

static void print_tiles(const struct gauges *gauges)
{
    puts("<div class=\"tiles even\">");
    for (const struct gauge *at = gauges->items; at < gauges->items + gauges->count; at++)
        if (at->ratio.known)
            html_print_tile(&(struct html_tile){at->label, human_percent(at->ratio.value).text,
                                                at->ratio, "used", "well", at->prose});
    puts("</div>");
}

/* The page has a section for the profile. */
static void print_facts(const struct gauges *gauges)
{
    for (const struct gauge *at = gauges->items; at < gauges->items + gauges->count; at++) {
        if (at->ratio.known || at->is_of_the_profile)
            continue;
        printf("<tr><th>%s</th>", at->label);
        write_cell("td", CELL_TEXT, at->prose.text);
        puts("</tr>");
    }
}

static void print_notes(const struct run *run, const struct receipt_style *style)
{
    const struct policy *policy = style->policy;
    struct notes notes;
    notes_of(&notes, run, policy);
    fputs("<ul>", stdout);
    for (size_t i = 0; i < notes.count; i++)
        html_element("li", notes.items[i].prose.text);
    struct prose help = receipt_help(run, &notes, policy);
    if (*help.text)
        html_element("li", help.text);
    puts("</ul>");
    struct text_stream advice;
    receipt_write_next_time(text_stream_open(&advice), run, style);
    html_preformatted(&advice);
}

static void print_detail(const struct detail *detail)
{
    if (!detail->row_count)
        return;
    printf("<h2 class=\"subject\">%s</h2>\n", detail->subject);
    table_print_detail((struct table){.format = &html_format}, detail);
    if (*detail->footnote.text)
        html_print_paragraph("about", detail->footnote.text);
}

static void print_details(const struct run *run, bool all)
{
    struct arena arena = {0};
    struct detail detail;
    detail_of_rows(&detail, &arena, run, ROWS_PROGRAMS, all);
    print_detail(&detail);
    html_print_heat_maps(run);
    html_print_timeline(run, all);
    detail_of_nodes(&detail, &arena, run, all);
    print_detail(&detail);
    for (enum row_kind_id id = 0; id < ROW_KIND_COUNT; id++) {
        if (id == ROWS_PROGRAMS)
            continue;
        detail_of_rows(&detail, &arena, run, id, all);
        print_detail(&detail);
    }
    detail_of_gpu_activity(&detail, &arena, run, all);
    print_detail(&detail);
    detail_of_figures(&detail, &arena, run);
    print_detail(&detail);
    arena_free(&arena);
}

static void begin_section(const struct document *document, const struct run *run, bool is_array)
{
    struct prose title = {""};
    if (is_array)
        prose_add(&title, "Array %" PRId64 ": receipt", run->array_job_id.value);
    else
        prose_add(&title, "Job %s: receipt", run_label(run).text);
    if (!document->count)
        html_begin(title.text, NULL);
    puts("<section>");
    if (document->names_clusters && run->cluster) {
        struct prose cluster = {""};
        prose_add(&cluster, "Cluster %s", human_text(run->cluster, CHARSET_ASCII, 64).text);
        html_print_paragraph("about", cluster.text);
    }
}

static void print_last_minute(const struct last_minute *minute, const struct receipt_style *style)
{
    struct gauges gauges;
    last_minute_gauges(&gauges, minute, style);
    html_element("h2", last_minute_title(minute).text);
    print_tiles(&gauges);
    puts("<div class=\"card facts\"><table>");
    print_facts(&gauges);
    puts("</table></div>");
    html_element("h2", "The whole run so far");
}

static void print_run(struct document *document, const struct run *run)
{
    struct receipt_style style = style_for(run, false);
    struct verdict verdict = verdict_of(run);
    begin_section(document, run, false);
    struct prose what = {""};
    prose_add(&what, "Job %s", run_label(run).text);
    html_title(what.text, run->name ? human_text(run->name, style.charset, 120).text : NULL,
               human_text(run_state(run), CHARSET_ASCII, 24).text, verdict.tone);
    html_print_paragraph("lead", verdict.prose.text);
    if (*verdict.quote.text)
        html_element("blockquote", verdict.quote.text);
    if (last_minute_in(document, run))
        print_last_minute(document->last_minute, &style);
    struct gauges gauges, facts;
    gauges_of(&gauges, run, style.policy);
    facts_of(&facts, run, &style);
    print_tiles(&gauges);
    print_notes(run, &style);
    puts("<div class=\"card facts\"><table>");
    print_facts(&facts);
    print_facts(&gauges);
    puts("</table></div>");
    html_print_profile(run);
    print_details(run, document->all);
    puts("</section>");
}

static void print_array(struct document *document, const struct run_list *runs)
{
    const struct run *first = run_list_at(runs, 0);
    struct receipt_style style = style_for(first, false);
    begin_section(document, first, true);
    struct array array;
    array_create(&array, runs, style.policy);
    html_print_array(&array, &style);
    html_print_tasks_profile(&array);
    array_destroy(&array);
    puts("</section>");
}

static void end_document(const struct document *document)
{
    if (document->count)
        html_end(NULL);
}

const struct format html_format = {
    .name = "html",
    .help = "print a page",
    .is_for_people = true,
    .begin_table = begin_table,
    .add_row = add_row,
    .end_table = end_table,
    .print_run = print_run,
    .print_array = print_array,
    .end_document = end_document,
};
