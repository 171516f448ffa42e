/* Receipts and tables for a terminal. */
#include "cli/env/terminal.h"
#include "cli/formats/formats.h"
#include "cli/formats/table.h"
#include "cli/formats/text_charts.h"
#include "cli/formats/text_table.h"
#include "cli/view/array_summary.h"
#include "cli/view/style.h"

#define DETAIL_TEXT_COLUMNS 20

static void print_detail(FILE *out, const struct detail *detail)
{
    if (!detail->row_count)
        return;
    fputc('\n', out);
    table_print_detail((struct table){.format = &text_format,
                                      .indent = "  ",
                                      .text_columns = DETAIL_TEXT_COLUMNS,
                                      .out = out},
                       detail);
    if (*detail->footnote.text)
        fprintf(out, "  (%s)\n", detail->footnote.text);
}

static void print_details(const struct run *run, bool all)
{
    struct arena arena = {0};
    struct detail detail;
    detail_of_nodes(&detail, &arena, run, all);
    print_detail(stdout, &detail);
    for (enum row_kind_id id = 0; id < ROW_KIND_COUNT; id++) {
        detail_of_rows(&detail, &arena, run, id, all);
        print_detail(stdout, &detail);
    }
    if (all) {
        detail_of_figures(&detail, &arena, run);
        print_detail(stdout, &detail);
    }
    arena_free(&arena);
}

static void print_run(struct document *document, const struct run *run)
{
    struct receipt_style style = style_for(run, terminal_colour());
    fputs(document->count ? "\n\n" : "", stdout);
    receipt_write_figures(stdout, run, &style);
    text_print_timeline(stdout, run, &style);
    print_details(run, document->all);
    receipt_write_notes(stdout, run, &style);
}

static void print_array(struct document *document, const struct run *runs[], size_t count)
{
    struct receipt_style style = style_for(runs[0], terminal_colour());
    fputs(document->count ? "\n\n" : "", stdout);
    array_summary_write(stdout, runs, count, &style);
}

static void print_total(const struct run *const runs[], size_t count)
{
    maybe_int elapsed_s = UNKNOWN_INT, cpu_us = UNKNOWN_INT;
    bool all_measured = true;
    for (size_t i = 0; i < count; i++) {
        elapsed_s = maybe_add(elapsed_s, runs[i]->elapsed_s);
        cpu_us = maybe_add(cpu_us, runs[i]->cpu_us);
        all_measured &= runs[i]->cpu_us.known;
    }
    printf("\nAll %zu runs of job %s: %s", count, run_label(runs[0]).text,
           human_duration(elapsed_s.value).text);
    if (cpu_us.known)
        printf(", and %s%s of CPU time", all_measured ? "" : "at least ",
               human_cpu_time(min(cpu_us.value, UNITS_MAX)).text);
    puts(".");
}

const struct format text_format = {
    .name = "text",
    .is_for_people = true,
    .begin_table = text_table_begin,
    .add_row = text_table_add,
    .end_table = text_table_end,
    .print_run = print_run,
    .print_array = print_array,
    .print_total = print_total,
};
