/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Receipts and tables for a terminal. */
#include "cli/formats/text.h"

#include "cli/env/message.h"
#include "cli/env/terminal.h"
#include "cli/env/text_stream.h"
#include "cli/formats/formats.h"
#include "cli/formats/text_profile.h"
#include "cli/view/array.h"
#include "cli/view/charts.h"
#include "cli/view/columns.h"
#include "shared/user/receipt/programs.h"
#include "shared/user/receipt/receipt.h"

#define DETAIL_TEXT_COLUMNS 20
#define HEALTHY_PROGRAM_LINES 7
#define LABEL_COLUMNS 11
#define CAPTION_COLUMNS 29
#define MIN_CELLS 16
#define COLUMNS_PER_MARK 9
#define MIN_POINTS 4
#define MAX_VALUE_COLUMNS 12

static void print_outcomes(FILE *out, const struct array *array)
{
    for (size_t i = 0; i < array->outcome_count; i++) {
        const struct task_group *outcome = &array->outcomes[i];
        prose_write(out, "  ", "    ", outcome_in_words(array, outcome).text);
        prose_write(out, "    > ", "      ", verdict_of(outcome->first).quote.text);
    }
}

/* On a narrow terminal the last column goes. */
static void print_row(FILE *out, const char *label, const char *const values[4])
{
    int64_t room = (int64_t)style_fact_columns();
    int64_t width = max(strlen(" 1023 MiB"), min(MAX_VALUE_COLUMNS, room / 4));
    fprintf(out, "  %-8s", label);
    for (int64_t i = 0; i < min(4, room / width); i++)
        fprintf(out, "%*s", (int)width, values[i]);
    fputc('\n', out);
}

void text_print_spreads(FILE *out, const struct array *array)
{
    bool has_heading = false;
    for (const struct spread *spread = array->spreads;
         spread < array->spreads + ARRAY_MEASURE_COUNT; spread++) {
        if (!spread->count)
            continue;
        if (!has_heading) {
            fputc('\n', out);
            print_row(out, "", (const char *[]){"LEAST", "MEDIAN", "MOST", "ASKED"});
        }
        has_heading = true;
        print_row(out, spread->label,
                  (const char *[]){spread->words(spread->values[0].amount).text,
                                   spread->words(spread_median(spread)).text,
                                   spread->words(spread->values[spread->count - 1].amount).text,
                                   spread->asked.text});
    }
}

void text_print_array(FILE *out, const struct array *array, const struct receipt_style *style)
{
    struct array_title title = array_title_of(array);
    receipt_write_title(out, title.what.text, array->model->name, title.state.text, title.tone,
                        style);
    prose_write(out, "", "", array_scope(array).text);
    fputc('\n', out);
    print_outcomes(out, array);
    text_print_spreads(out, array);

    struct prose outliers = array_outliers(array), waste = array_waste(array);
    struct prose cost = array_cost(array, style->policy);
    fputs(*outliers.text || *waste.text || *cost.text ? "\n" : "", out);
    prose_write(out, "* ", "  ", outliers.text);
    prose_write(out, "* ", "  ", waste.text);
    prose_write(out, "* ", "  ", cost.text);
    array_write_advice(out, array, style);
    fputc('\n', out);
    prose_write(out, "", "", array_more(array).text);
}

static bool has_captions(void)
{
    return prose_columns() >= LABEL_COLUMNS + MIN_CELLS + CAPTION_COLUMNS;
}

static int cell_count(void)
{
    return (int)prose_columns() - LABEL_COLUMNS - (has_captions() ? CAPTION_COLUMNS : 0);
}

/* Zero has a sign of its own, so that a little is not taken for nothing. Unknown is a space. */
static const char *glyph(maybe_int value, int64_t top, bool blocks)
{
    static const char *const bars[] = {"\u00b7", "\u2581", "\u2582", "\u2583", "\u2584",
                                       "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char *const plain[] = {"_", ".", ":", "-", "=", "+", "*", "%", "#"};
    if (!value.known)
        return " ";
    size_t highest = COUNT_OF(bars) - 1;
    int64_t level = (int64_t)((double)value.value / (double)top * (double)highest + 0.5);
    level = value.value > 0 ? max(1, level) : 0;
    return blocks ? bars[level] : plain[level];
}

static void print_sparkline(FILE *out, const struct charts *charts, const struct chart *chart,
                            bool blocks)
{
    int cells = cell_count();
    fprintf(out, "  %-*s", LABEL_COLUMNS - 2, chart->label);
    for (int cell = 0; cell < cells; cell++) {
        maybe_int value =
            chart_value_between(charts, chart, (double)cell / cells, (double)(cell + 1) / cells);
        fputs(glyph(value, chart_top(chart), blocks), out);
    }
    if (has_captions())
        fprintf(out, "  %.*s", CAPTION_COLUMNS - 2, chart_caption(chart).text);
    fputc('\n', out);
}

/* Each time starts in the column of the moment that it names. */
static void print_axis(FILE *out, const struct charts *charts, const char *node)
{
    int cells = cell_count();
    int64_t step_s = axis_step_s(charts->span_s, cells / COLUMNS_PER_MARK);
    int column = fprintf(out, "%-*s0", LABEL_COLUMNS, "Over time") - LABEL_COLUMNS;
    for (int64_t at_s = step_s; at_s < charts->span_s; at_s += step_s) {
        struct short_text mark = human_duration(at_s);
        int place = (int)((double)at_s / (double)charts->span_s * cells);
        if (place > column && place + (int)strlen(mark.text) <= cells)
            column += fprintf(out, "%*s%s", place - column, "", mark.text);
    }
    if (node && has_captions())
        fprintf(out, "%*s  on %s", cells - column, "",
                human_text(node, CHARSET_ASCII, CAPTION_COLUMNS - strlen("  on ")).text);
    fputc('\n', out);
}

/* Writes a blank line and the charts, or nothing if the run was too short to have any. */
static void print_timeline(FILE *out, const struct run *run, const struct receipt_style *style)
{
    const struct run_node *node = run->fullest ? run->fullest : run->per_node;
    struct charts charts = {0};
    if (run->per_node_count)
        charts_of(&charts, run, node);
    if (!charts.count || charts.items[0].points.count < MIN_POINTS)
        return;
    fputc('\n', out);
    print_axis(out, &charts, run->per_node_count > 1 ? node->usage.node : NULL);
    for (size_t i = 0; i < charts.count; i++)
        print_sparkline(out, &charts, &charts.items[i], style->blocks);
}

static void print_detail(FILE *out, const struct detail *detail)
{
    if (!detail->row_count)
        return;
    fputc('\n', out);
    struct table table = text_inset_table(NULL, 0);
    table.text_columns = DETAIL_TEXT_COLUMNS;
    table.out = out;
    table_print_detail(table, detail);
    prose_write(out, "  ", "  ", detail->footnote.text);
}

/* The detail between a receipt's figures and its notes. */
struct middle {
    struct text_stream section;
    maybe_int spare_lines; /* unknown if there is no bound */
    bool has_left_out;
};

/* Prints the section that has been written, if it fits. */
static void offer_section(struct middle *middle)
{
    text_stream_close(&middle->section);
    int64_t lines = (int64_t)text_stream_lines(&middle->section);
    if (!lines || lines <= int_or(middle->spare_lines, lines)) {
        fputs(middle->section.text, stdout);
        middle->spare_lines.value -= lines;
    } else {
        middle->has_left_out = true;
    }
    text_stream_free(&middle->section);
}

static void offer_detail(struct middle *middle, const struct detail *detail)
{
    print_detail(text_stream_open(&middle->section), detail);
    offer_section(middle);
}

static void offer_details(struct middle *middle, const struct run *run, bool all)
{
    struct arena arena = {0};
    struct detail detail;
    detail_of_nodes(&detail, &arena, run, all);
    offer_detail(middle, &detail);
    for (enum row_kind_id id = 0; id < ROW_KIND_COUNT; id++) {
        if (id == ROWS_PROGRAMS)
            continue;
        detail_of_rows(&detail, &arena, run, id, all);
        offer_detail(middle, &detail);
    }
    detail_of_gpu_activity(&detail, &arena, run, all);
    offer_detail(middle, &detail);
    if (all) {
        detail_of_figures(&detail, &arena, run);
        offer_detail(middle, &detail);
    }
    arena_free(&arena);
}

static void begin_receipt(const struct document *document, const struct run *run)
{
    fputs(document->count ? "\n\n" : "", stdout);
    if (document->names_clusters && run->cluster)
        printf("Cluster %s\n", human_text(run->cluster, CHARSET_ASCII, 64).text);
}

static void print_last_minute(const struct last_minute *minute, const struct receipt_style *style)
{
    struct gauges gauges;
    last_minute_gauges(&gauges, minute, style);
    prose_write(stdout, "", "", last_minute_title(minute).text);
    receipt_write_gauges(stdout, &gauges, style);
    putchar('\n');
}

/* The sections come in the order of their worth, since a healthy run's receipt is bounded. One line
 * is kept back, to say that there is more. */
static void print_run(struct document *document, const struct run *run)
{
    struct receipt_style style = style_for(run, terminal_colour());
    struct receipt_parts parts;
    if (!receipt_parts_write(&parts, run, &style))
        must(NULL);
    struct middle middle = {0};
    if (parts.is_healthy && !document->all) {
        while (receipt_spare_lines(&parts) < 1 && receipt_parts_shorten(&parts))
            middle.has_left_out = true;
        middle.spare_lines = known_int(receipt_spare_lines(&parts) - 1);
    }
    int64_t program_lines =
        middle.spare_lines.known ? min(middle.spare_lines.value, HEALTHY_PROGRAM_LINES) : INT32_MAX;

    begin_receipt(document, run);
    if (last_minute_in(document, run))
        print_last_minute(document->last_minute, &style);
    fputs(parts.figures, stdout);
    programs_write(text_stream_open(&middle.section), run,
                   document->all ? SIZE_MAX : programs_rows_in(program_lines), &style);
    offer_section(&middle);
    print_timeline(text_stream_open(&middle.section), run, &style);
    offer_section(&middle);
    text_print_functions(text_stream_open(&middle.section), run, document->all);
    offer_section(&middle);
    if (document->all)
        text_print_profile(stdout, run);
    offer_details(&middle, run, document->all);
    if (middle.has_left_out)
        puts("  (--all shows more)");
    fputs(parts.notes, stdout);
    receipt_parts_free(&parts);
}

static void print_array(struct document *document, const struct run_list *runs)
{
    const struct run *first = run_list_at(runs, 0);
    struct receipt_style style = style_for(first, terminal_colour());
    begin_receipt(document, first);
    struct array array;
    array_create(&array, runs, style.policy);
    text_print_array(stdout, &array, &style);
    array_destroy(&array);
}

static void print_rows(const struct run *const runs[], size_t count)
{
    static const char *const names[] = {"start",   "state", "outcome", "cause",
                                        "elapsed", "cpu",   "mem"};
    struct heading headings[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        headings[i] = column_named(names[i])->heading;
    struct table table = text_inset_table(headings, COUNT_OF(names));
    table_begin(&table);
    for (size_t row = 0; row < count; row++) {
        struct cell cells[COUNT_OF(names)];
        for (size_t i = 0; i < COUNT_OF(names); i++)
            cells[i] = column_cell(column_named(names[i]), runs[row]);
        table_add(&table, cells);
    }
    table_end(&table);
}

static void print_reruns(const struct run *const runs[], size_t count)
{
    puts("\nIts earlier runs (--all shows each in full):");
    print_rows(runs, count - 1);
    count -= run_never_started(runs[count - 1]);
    if (count < 2)
        return;
    maybe_int elapsed_s = UNKNOWN_INT, cpu_us = UNKNOWN_INT;
    bool all_measured = true;
    for (size_t i = 0; i < count; i++) {
        elapsed_s = maybe_add(elapsed_s, runs[i]->elapsed_s);
        cpu_us = maybe_add(cpu_us, runs[i]->cpu_us);
        all_measured &= runs[i]->cpu_us.known;
    }
    struct prose total = {""};
    prose_add(&total, "All %zu runs of job %s: %s", count, run_label(runs[0]).text,
              human_duration(elapsed_s.value).text);
    if (cpu_us.known)
        prose_add(&total, ", and %s%s of CPU time", all_measured ? "" : "at least ",
                  human_cpu_time(min(cpu_us.value, UNITS_MAX)).text);
    prose_add(&total, ".");
    putchar('\n');
    prose_write(stdout, "", "", total.text);
}

const struct format text_format = {
    .name = "text",
    .is_for_people = true,
    .begin_table = text_table_begin,
    .add_row = text_table_add,
    .end_table = text_table_end,
    .print_run = print_run,
    .print_array = print_array,
    .print_reruns = print_reruns,
    .print_comparison = text_print_comparison,
};
