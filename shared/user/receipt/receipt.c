/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/receipt/receipt.h"

#include <inttypes.h>
#include <stdlib.h>

#include "shared/user/diagnose/notes.h"
#include "shared/user/diagnose/phases.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/receipt/programs.h"

#define BAR_CELLS 16
#define MIN_BAR_CELLS 6
#define PERCENT_COLUMNS 7
#define MIN_NAME_COLUMNS 4
#define RULE_LINES 2

static void write_line(FILE *out, const struct suggestion *suggestion)
{
    static const char *const before[] = {
        [ORIGIN_WRITTEN] = "was", [ORIGIN_DEFAULT] = "by default", [ORIGIN_CAP] = "Slurm gave"};
    struct prose line = {""};
    if (!*suggestion->next.text)
        prose_add(&line, "remove %s", suggestion->now.text);
    else if (*suggestion->now.text)
        prose_add(&line, "#SBATCH %-22s # %s %s", suggestion->next.text, before[suggestion->origin],
                  suggestion->now.text);
    else
        prose_add(&line, "#SBATCH %s", suggestion->next.text);
    prose_write(out, "  ", "  ", line.text);
}

void receipt_write_advice(FILE *out, const struct advice *advice)
{
    bool has_lines = false, has_words = false;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        has_lines |= advice_needs_line(advice, resource);
        has_words |= *advice->of[resource].cap.text || *advice->of[resource].remark.text;
    }
    if (advice->frozen || !(has_lines || has_words))
        return;
    fputs("\nNext time:\n", out);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (advice_needs_line(advice, resource))
            write_line(out, &advice->of[resource]);
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        prose_write(out, "  ", "  ", advice->of[resource].cap.text);
        prose_write(out, "  ", "  ", advice->of[resource].remark.text);
    }
    if (!has_lines)
        return;
    prose_write(out, "  ", "  ", advice->caution.text);
    struct prose basis = {""};
    if (advice->of[RESOURCE_CPUS].origin == ORIGIN_CAP && advice_needs_line(advice, RESOURCE_CPUS))
        prose_add(&basis, "Set both: here a memory request brings CPUs with it (MaxMemPerCPU). ");
    advice_describe_basis(&basis, advice);
    prose_write(out, "  ", "  ", basis.text);
}

void receipt_write_next_time(FILE *out, const struct run *run, const struct receipt_style *style)
{
    if (run->phase != PHASE_ENDED)
        return;
    struct advice advice;
    advice_from(&advice, &(struct advice_input){.model = run,
                                                .runs = &run,
                                                .run_count = 1,
                                                .earlier = style->earlier,
                                                .policy = style->policy});
    receipt_write_advice(out, &advice);
}

static const char *spaces(size_t count)
{
    static const char blank[] = "                                        ";
    return blank + sizeof blank - 1 - count;
}

void receipt_write_title(FILE *out, const char *what, const char *name, const char *state,
                         enum tone tone, const struct receipt_style *style)
{
    static const char *const colours[] = {
        [TONE_GOOD] = "\033[32m", [TONE_NEUTRAL] = "\033[33m", [TONE_BAD] = "\033[31m"};
    struct inert_text word = human_text(state, CHARSET_ASCII, 40);
    int64_t room =
        (int64_t)prose_columns() - (int64_t)(strlen(what) + word.columns + strlen(" (): "));
    fprintf(out, "%s%s", style->colour ? "\033[1m" : "", what);
    if (name && *name && room >= MIN_NAME_COLUMNS)
        fprintf(out, " (%s)", human_text(name, style->charset, (size_t)room).text);
    fprintf(out, ": %s%s%s\n", style->colour ? colours[tone] : "", word.text,
            style->colour ? "\033[0m" : "");
}

/* A bar tells zero from a little: any use at all fills its first cell. */
static void add_bar(struct prose *line, double ratio, int cells, bool blocks)
{
    prose_add(line, "%s", blocks ? " " : "[");
    for (int cell = 0; cell < cells; cell++) {
        bool full = cell ? ratio * cells >= cell + 0.5 : ratio > 0;
        prose_add(line, "%s", blocks ? (full ? "\u2588" : "\u2591") : (full ? "#" : "."));
    }
    prose_add(line, "%s", blocks ? " " : "]");
}

static void write_gauge(FILE *out, const struct gauge *gauge, const struct receipt_style *style)
{
    struct prose first = {""};
    size_t indent = RECEIPT_LABEL_COLUMNS;
    prose_add(&first, "  %-8s", gauge->label);
    if (gauge->ratio.known) {
        /* On a narrow terminal the bar gives way to the words. */
        int cells = BAR_CELLS - (int)(PROSE_COLUMNS - prose_columns()) / 2;
        if (cells >= MIN_BAR_CELLS) {
            add_bar(&first, gauge->ratio.value, cells, style->blocks);
            indent += (size_t)cells + 2;
        }
        prose_add(&first, "%5s  ", human_percent(gauge->ratio.value).text);
        indent += PERCENT_COLUMNS;
    }
    prose_write(out, first.text, spaces(indent), gauge->prose.text);
}

void receipt_write_gauges(FILE *out, const struct gauges *gauges, const struct receipt_style *style)
{
    for (size_t i = 0; i < gauges->count; i++)
        write_gauge(out, &gauges->items[i], style);
}

static void write_ranked(FILE *out, struct figures_line lines[RANK_COUNT],
                         const struct gauges *gauges, const struct receipt_style *style)
{
    for (const struct gauge *at = gauges->items; at < gauges->items + gauges->count; at++) {
        long offset = ftell(out);
        write_gauge(out, at, style);
        lines[at->rank] = (struct figures_line){(size_t)offset, (size_t)(ftell(out) - offset)};
    }
}

static void write_figures(FILE *out, struct figures_line lines[RANK_COUNT], const struct run *run,
                          const struct receipt_style *style)
{
    struct verdict verdict = verdict_of(run);
    struct prose what = {""};
    if (run->array_range)
        prose_add(&what, "Job %" PRId64 "_[%s]", run->array_job_id.value,
                  human_text(run->array_range, CHARSET_ASCII, 24).text);
    else
        prose_add(&what, "Job %s", run_label(run).text);
    receipt_write_title(out, what.text, run->name, run_state(run), verdict.tone, style);
    prose_write(out, "", "", verdict.prose.text);
    prose_write(out, "  > ", "  > ", verdict.quote.text);

    struct gauges gauges;
    fputc('\n', out);
    facts_of(&gauges, run, style);
    write_ranked(out, lines, &gauges, style);
    gauges_of(&gauges, run, style->policy);
    write_ranked(out, lines, &gauges, style);
}

struct prose receipt_help(const struct run *run, const struct notes *notes,
                          const struct policy *policy)
{
    struct prose help = {""};
    if (policy->help && (notes->count || verdict_of(run).tone == TONE_BAD))
        prose_add(&help, "Help: %s", human_text(policy->help, CHARSET_ASCII, 400).text);
    return help;
}

static void write_notes(FILE *out, const struct run *run, const struct notes *notes,
                        const struct receipt_style *style)
{
    for (size_t i = 0; i < notes->count && i < NOTES_IN_RECEIPT; i++) {
        fputs(i ? "" : "\n", out);
        prose_write(out, "* ", "  ", notes->items[i].prose.text);
    }
    receipt_write_next_time(out, run, style);
    struct prose help = receipt_help(run, notes, style->policy);
    if (*help.text)
        fputc('\n', out);
    prose_write(out, "", "  ", help.text);
}

bool receipt_parts_write(struct receipt_parts *parts, const struct run *run,
                         const struct receipt_style *style)
{
    struct notes notes;
    notes_of(&notes, run, style->policy);
    *parts = (struct receipt_parts){.is_healthy = run_succeeded(run) && !notes.count};
    size_t length = 0;
    FILE *out = open_memstream(&parts->figures, &length);
    if (!out)
        return false;
    write_figures(out, parts->lines, run, style);
    if (fclose(out) != 0)
        return false;
    out = open_memstream(&parts->notes, &length);
    if (!out)
        return false;
    write_notes(out, run, &notes, style);
    return fclose(out) == 0 && parts->figures && parts->notes;
}

void receipt_parts_free(struct receipt_parts *parts)
{
    free(parts->figures);
    free(parts->notes);
}

static int64_t lines_in(const char *text)
{
    int64_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

int64_t receipt_spare_lines(const struct receipt_parts *parts)
{
    return RECEIPT_HEALTHY_LINES - lines_in(parts->figures) - lines_in(parts->notes);
}

bool receipt_parts_shorten(struct receipt_parts *parts)
{
    struct figures_line *end = parts->lines + RANK_COUNT,
                        *least = &parts->lines[RANK_ALWAYS_SHOWN + 1];
    while (least < end && !least->length)
        least++;
    if (least == end)
        return false;
    char *start = parts->figures + least->offset;
    memmove(start, start + least->length, strlen(start + least->length) + 1);
    for (struct figures_line *other = least + 1; other < end; other++)
        other->offset -= other->offset > least->offset ? least->length : 0;
    least->length = 0;
    return true;
}

static int64_t blank_lines_in(const char *text)
{
    int64_t lines = 0;
    for (const char *at = text; (at = strstr(at, "\n\n")); at++)
        lines++;
    return lines;
}

/* Blank lines go from the last to the first until the text fits, and stay if it never would. */
static void write_within(FILE *out, char *text, int64_t max_lines)
{
    int64_t excess = lines_in(text) - max_lines;
    int64_t blank_lines = blank_lines_in(text);
    for (size_t i = strlen(text); i-- > 1 && excess > 0 && excess <= blank_lines;) {
        if (text[i] == '\n' && text[i - 1] == '\n') {
            memmove(text + i, text + i + 1, strlen(text + i));
            excess--;
        }
    }
    fputs(text, out);
}

/* Where there are notes, the programs that lasted are their evidence, and are worth more lines. */
static size_t program_rows_in_log(const struct run *run, const struct receipt_parts *parts)
{
    int64_t spare_lines = run_succeeded(run) ? receipt_spare_lines(parts) : INT32_MAX;
    size_t rows = programs_rows_in(spare_lines - RULE_LINES);
    return parts->is_healthy ? rows : (size_t)max(rows, programs_rows_for_lasting(run));
}

static void write_rule(FILE *out, const char *text)
{
    for (int column = fprintf(out, "-- %s ", text); column > 0 && column < PROSE_COLUMNS; column++)
        fputc('-', out);
    fputc('\n', out);
}

/* The caller frees it. NULL when memory runs out. */
static char *draft_for_log(const struct run *run, const struct receipt_parts *parts,
                           const struct receipt_style *style)
{
    struct prose more = {""};
    prose_add(&more, "more: sreceipt %s", run_label(run).text);
    char *text = NULL;
    size_t length = 0;
    FILE *draft = open_memstream(&text, &length);
    if (!draft)
        return NULL;
    write_rule(draft, "sreceipt");
    fputs(parts->figures, draft);
    programs_write(draft, run, program_rows_in_log(run, parts), style);
    fputs(parts->notes, draft);
    write_rule(draft, more.text);
    if (fclose(draft) == 0)
        return text;
    free(text);
    return NULL;
}

void receipt_write_for_log(FILE *out, const struct run *run, const struct policy *policy,
                           struct history_view earlier)
{
    struct receipt_style style = {
        .policy = policy, .charset = CHARSET_ASCII, .now = time(NULL), .earlier = earlier};
    struct study study;
    run = run_study(&study, run);
    struct receipt_parts parts;
    char *text =
        receipt_parts_write(&parts, run, &style) ? draft_for_log(run, &parts, &style) : NULL;
    while (text && parts.is_healthy &&
           lines_in(text) - blank_lines_in(text) > RECEIPT_HEALTHY_LINES &&
           receipt_parts_shorten(&parts)) {
        free(text);
        text = draft_for_log(run, &parts, &style);
    }
    if (text)
        write_within(out, text, run_succeeded(run) ? RECEIPT_HEALTHY_LINES : INT32_MAX);
    receipt_parts_free(&parts);
    free(text);
}
