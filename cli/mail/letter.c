/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/mail/letter.h"

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/formats/formats.h"
#include "cli/formats/html_page.h"
#include "cli/formats/text.h"
#include "cli/mail/sendmail.h"
#include "cli/view/array.h"
#include "shared/user/diagnose/phases.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/receipt/programs.h"
#include "shared/user/receipt/receipt.h"
#include "shared/user/text/human.h"

#define BAR_PIXELS 100
#define PROGRAM_ROWS 8
#define NAME_COLUMNS 120

#define CELL "<td valign=\"top\" style=\"padding:2px 12px 2px 0"

void letter_open(struct letter *letter)
{
    text_stream_open(&letter->text);
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"></head><body>\n"
          "<div style=\"font-family:Arial,sans-serif;font-size:14px;line-height:1.4;"
          "max-width:720px\">\n",
          text_stream_open(&letter->html));
}

const char *letter_text(struct letter *letter)
{
    return must(fflush(letter->text.out) == 0 ? letter->text.text : NULL);
}

void letter_write_mail(FILE *out, struct letter *letter, const struct recipients *to,
                       const char *subject)
{
    fputs("</div></body></html>\n", letter->html.out);
    if (fflush(letter->html.out) != 0)
        must(NULL);
    mime_write(out, to, subject, letter_text(letter), letter->html.text);
}

void letter_free(struct letter *letter)
{
    text_stream_close(&letter->text);
    text_stream_close(&letter->html);
    text_stream_free(&letter->text);
    text_stream_free(&letter->html);
}

static void write_element(struct letter *letter, const char *tag, const char *style,
                          const char *text)
{
    if (!*text)
        return;
    fprintf(letter->html.out, "<%s style=\"%s\">", tag, style);
    html_escape_to(letter->html.out, text);
    fprintf(letter->html.out, "</%s>\n", tag);
}

static void write_text(struct letter *letter, const char *text)
{
    if (*text && ftell(letter->text.out) > 0)
        fputc('\n', letter->text.out);
    prose_write(letter->text.out, "", "", text);
}

void letter_heading(struct letter *letter, const char *text)
{
    write_text(letter, text);
    write_element(letter, "h3", "font-size:15px;margin:20px 0 4px", text);
}

/* This and the other html_ functions leave out the text, for what has its own layout there. */
static void html_paragraph(struct letter *letter, const char *text)
{
    write_element(letter, "p", "margin:8px 0", text);
}

void letter_paragraph(struct letter *letter, const char *text)
{
    write_text(letter, text);
    html_paragraph(letter, text);
}

static void html_block(struct letter *letter, struct text_stream *block)
{
    text_stream_close(block);
    write_element(letter, "pre",
                  "font-family:Consolas,Menlo,monospace;font-size:13px;white-space:pre-wrap;"
                  "color:#1b1f24;background:#f1f3f5;padding:10px",
                  block->text + (*block->text == '\n'));
    text_stream_free(block);
}

void letter_block(struct letter *letter, struct text_stream *block)
{
    fputs(must(fflush(block->out) == 0 ? block->text : NULL), letter->text.out);
    html_block(letter, block);
}

static void html_heading(struct letter *letter, const char *what, const char *name,
                         const char *state, enum tone tone)
{
    static const char *const colours[] = {
        [TONE_GOOD] = "#1a7f37", [TONE_NEUTRAL] = "#8a6100", [TONE_BAD] = "#c62828"};
    FILE *out = letter->html.out;
    struct prose title = {""};
    prose_add(&title, "%s", what);
    if (name)
        prose_add(&title, " (%s)", name);
    fputs("<h2 style=\"font-size:19px;margin:16px 0 4px\">", out);
    html_escape_to(out, title.text);
    fprintf(out, ": <span style=\"color:%s\">", colours[tone]);
    html_escape_to(out, state);
    fputs("</span></h2>\n", out);
}

static void write_bar_part(FILE *out, int64_t pixels, const char *colour)
{
    if (pixels)
        fprintf(out,
                "<td width=\"%d\" height=\"10\" bgcolor=\"%s\" "
                "style=\"font-size:1px;line-height:10px\">&nbsp;</td>",
                (int)pixels, colour);
}

/* Any use at all can be seen. */
static void write_bar(FILE *out, double ratio)
{
    int64_t filled = ratio >= 1 ? BAR_PIXELS : max(ratio > 0, (int64_t)(ratio * BAR_PIXELS));
    fprintf(out,
            CELL "\" width=\"%d\"><table role=\"presentation\" width=\"%d\" cellspacing=\"0\" "
                 "cellpadding=\"0\" style=\"margin-top:5px\"><tr>",
            BAR_PIXELS, BAR_PIXELS);
    write_bar_part(out, filled, "#2f6fba");
    write_bar_part(out, BAR_PIXELS - filled, "#dfe3e8");
    fputs("</tr></table></td>", out);
}

static void write_gauge(FILE *out, const struct gauge *gauge)
{
    fprintf(out, "<tr>" CELL ";color:#6e7781\">%s</td>", gauge->label);
    if (gauge->ratio.known) {
        write_bar(out, gauge->ratio.value);
        fputs(CELL ";font-weight:bold\" width=\"40\" align=\"right\">", out);
        html_escape_to(out, human_percent(gauge->ratio.value).text);
        fputs("</td>", out);
    }
    fprintf(out, CELL "\" colspan=\"%d\">", gauge->ratio.known ? 1 : 3);
    html_escape_to(out, gauge->prose.text);
    fputs("</td></tr>\n", out);
}

static void html_gauges(struct letter *letter, const struct gauges groups[], size_t count)
{
    FILE *out = letter->html.out;
    fputs("<table cellspacing=\"0\" cellpadding=\"0\" style=\"font-size:14px;margin:12px 0\">\n",
          out);
    for (const struct gauges *group = groups; group < groups + count; group++)
        for (size_t i = 0; i < group->count; i++)
            write_gauge(out, &group->items[i]);
    fputs("</table>\n", out);
}

/* Few clients show text in a font whose blocks line up. */
static struct receipt_style style_for_mail(const struct run *run)
{
    struct receipt_style style = style_for(run, false);
    style.blocks = false;
    return style;
}

static void add_html_run(struct letter *letter, const struct run *run,
                         const struct receipt_style *style)
{
    struct verdict verdict = verdict_of(run);
    struct prose what = {""};
    prose_add(&what, "Job %s", run_label(run).text);
    html_heading(letter, what.text,
                 run->name ? human_text(run->name, style->charset, NAME_COLUMNS).text : NULL,
                 human_text(run_state(run), CHARSET_ASCII, NAME_COLUMNS).text, verdict.tone);
    html_paragraph(letter, verdict.prose.text);

    struct gauges gauges[2];
    facts_of(&gauges[0], run, style);
    gauges_of(&gauges[1], run, style->policy);
    html_gauges(letter, gauges, COUNT_OF(gauges));
    struct text_stream block;
    programs_write(text_stream_open(&block), run, PROGRAM_ROWS, style);
    html_block(letter, &block);

    struct notes notes;
    notes_of(&notes, run, style->policy);
    for (size_t i = 0; i < notes.count && i < NOTES_IN_RECEIPT; i++)
        html_paragraph(letter, notes.items[i].prose.text);
    receipt_write_next_time(text_stream_open(&block), run, style);
    html_block(letter, &block);
    html_paragraph(letter, receipt_help(run, &notes, style->policy).text);
}

static void add_run(struct letter *letter, const struct run *run)
{
    struct receipt_style style = style_for_mail(run);
    struct receipt_parts parts;
    if (!receipt_parts_write(&parts, run, &style))
        must(NULL);
    fputs(parts.figures, letter->text.out);
    programs_write(letter->text.out, run, PROGRAM_ROWS, &style);
    fputs(parts.notes, letter->text.out);
    receipt_parts_free(&parts);
    add_html_run(letter, run, &style);

    struct prose more = {""};
    prose_add(&more, "More, on the cluster: sreceipt %s", run_label(run).text);
    letter_paragraph(letter, more.text);
}

static void add_html_array(struct letter *letter, const struct array *array,
                           const struct receipt_style *style)
{
    struct array_title title = array_title_of(array);
    const char *name = array->model->name;
    html_heading(letter, title.what.text,
                 name ? human_text(name, style->charset, NAME_COLUMNS).text : NULL,
                 title.state.text, title.tone);
    html_paragraph(letter, array_scope(array).text);
    for (size_t i = 0; i < array->outcome_count; i++)
        html_paragraph(letter, outcome_in_words(array, &array->outcomes[i]).text);
    struct text_stream block;
    text_print_spreads(text_stream_open(&block), array);
    html_block(letter, &block);
    html_paragraph(letter, array_outliers(array).text);
    html_paragraph(letter, array_waste(array).text);
    html_paragraph(letter, array_cost(array, style->policy).text);
    array_write_advice(text_stream_open(&block), array, style);
    html_block(letter, &block);
    fputs(array_more(array).text, text_stream_open(&block));
    html_block(letter, &block);
}

void letter_add_array(struct letter *letter, const struct run_list *runs)
{
    struct receipt_style style = style_for_mail(run_list_at(runs, 0));
    struct array array;
    array_create(&array, runs, style.policy);
    text_print_array(letter->text.out, &array, &style);
    add_html_array(letter, &array, &style);
    array_destroy(&array);
}

void letter_add_receipts(struct letter *letter, const struct run_list *runs)
{
    for (size_t i = 0; i < runs->count; i++) {
        fputs(i ? "\n\n" : "", letter->text.out);
        add_run(letter, run_study(&(struct study){0}, run_list_at(runs, i)));
    }
}
