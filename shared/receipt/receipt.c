#include "shared/receipt/receipt.h"

#include <inttypes.h>

#include "shared/diagnose/notes.h"
#include "shared/receipt/gauges.h"

#define BAR_CELLS 16
#define LABEL_COLUMNS 10
#define BAR_COLUMNS (BAR_CELLS + 9)

static const char *spaces(size_t count)
{
    static const char blank[] = "                                        ";
    return blank + sizeof blank - 1 - count;
}

static struct inert_text inert(const char *text, const struct receipt_style *style, size_t columns)
{
    return human_text(text, style->charset, columns);
}

void receipt_write_title(FILE *out, const char *what, const char *name, const char *state,
                         enum tone tone, const struct receipt_style *style)
{
    static const char *const colours[] = {
        [TONE_GOOD] = "\033[32m", [TONE_NEUTRAL] = "\033[33m", [TONE_BAD] = "\033[31m"};
    struct inert_text word = human_text(state, CHARSET_ASCII, 24);
    int64_t room = PROSE_COLUMNS - (int64_t)(strlen(what) + word.columns + strlen(" (): "));
    fprintf(out, "%s%s", style->colour ? "\033[1m" : "", what);
    if (name && *name)
        fprintf(out, " (%s)", inert(name, style, (size_t)max(8, room)).text);
    fprintf(out, ": %s%s%s\n", style->colour ? colours[tone] : "", word.text,
            style->colour ? "\033[0m" : "");
}

static void describe_when(struct prose *when, const struct run *run, time_t now)
{
    if (run->start_at.known)
        prose_add(when, "started %s", human_moment(run->start_at.value).text);
    else if (run->submit_at.known)
        prose_add(when, "submitted %s", human_moment(run->submit_at.value).text);
    if (run->start_at.known && int_or(run->wait_s, 1) == 0)
        prose_add(when, ", with no wait in the queue");
    else if (run->start_at.known && run->wait_s.known)
        prose_add(when, ", after %s in the queue", human_duration(run->wait_s.value).text);
    if (*when->text && int_or(run->restart, 0) > 0)
        prose_add(when, "; run %" PRId64 " of this job", run->restart.value + 1);
    if (run->phase != PHASE_ENDED && run->measured_at.known)
        prose_add(when, "; these figures are %s old",
                  human_duration(max(0, now - run->measured_at.value)).text);
}

void receipt_facts(struct facts *facts, const struct run *run, const struct receipt_style *style)
{
    *facts = (struct facts){0};
    if (run->user)
        prose_add(&facts->who, "%s", inert(run->user, style, 32).text);
    else if (run->uid.known)
        prose_add(&facts->who, "uid %" PRId64, run->uid.value);
    if (run->account)
        prose_add(&facts->who, ", account %s", inert(run->account, style, 32).text);

    if (run->partition)
        prose_add(&facts->where, "partition %s, ", inert(run->partition, style, 32).text);
    if (run->nodes.known && (run->nodes.value > 1 || !run->node_list))
        prose_add(&facts->where, "%" PRId64 " node%s%s", run->nodes.value,
                  human_plural(run->nodes.value), run->node_list ? ": " : "");
    if (run->node_list)
        prose_add(&facts->where, "%s", inert(run->node_list, style, 64).text);
    describe_when(&facts->when, run, style->now);
}

static void write_fact(FILE *out, const char *label, const char *text)
{
    char first[LABEL_COLUMNS + 1];
    snprintf(first, sizeof first, "  %-8s", label);
    prose_write(out, first, spaces(LABEL_COLUMNS), text);
}

static void write_gauge(FILE *out, const struct gauge *gauge, const struct receipt_style *style)
{
    if (!gauge->ratio.known) {
        write_fact(out, gauge->label, gauge->prose.text);
        return;
    }
    struct prose first = {""};
    prose_add(&first, "  %-8s%s", gauge->label, style->blocks ? " " : "[");
    for (int cell = 0; cell < BAR_CELLS; cell++) {
        bool full = gauge->ratio.value * BAR_CELLS >= cell + 0.5;
        prose_add(&first, "%s", style->blocks ? (full ? "\u2588" : "\u2591") : (full ? "#" : "."));
    }
    prose_add(&first, "%s%5s  ", style->blocks ? " " : "]", human_percent(gauge->ratio.value).text);
    prose_write(out, first.text, spaces(LABEL_COLUMNS + BAR_COLUMNS), gauge->prose.text);
}

void receipt_write_figures(FILE *out, const struct run *run, const struct receipt_style *style)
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

    struct facts facts;
    receipt_facts(&facts, run, style);
    fputc('\n', out);
    write_fact(out, "Who", facts.who.text);
    write_fact(out, "Where", facts.where.text);
    write_fact(out, "When", facts.when.text);

    struct gauges gauges;
    gauges_of(&gauges, run);
    for (size_t i = 0; i < gauges.count; i++)
        write_gauge(out, &gauges.items[i], style);
}

struct prose receipt_help(const struct run *run, const struct notes *notes,
                          const struct policy *policy)
{
    struct prose help = {""};
    if (policy->help && (notes->count || verdict_of(run).tone == TONE_BAD))
        prose_add(&help, "Help: %s", human_text(policy->help, CHARSET_ASCII, 400).text);
    return help;
}

void receipt_write_notes(FILE *out, const struct run *run, const struct receipt_style *style)
{
    struct notes notes;
    notes_of(&notes, run, style->policy);
    for (size_t i = 0; i < notes.count && i < NOTES_IN_RECEIPT; i++) {
        fputs(i ? "" : "\n", out);
        prose_write(out, "* ", "  ", notes.items[i].prose.text);
    }
    receipt_write_next_time(out, run, style);
    struct prose help = receipt_help(run, &notes, style->policy);
    if (*help.text)
        fprintf(out, "\n%s\n", help.text);
}

static void write_rule(FILE *out, const char *text)
{
    for (int column = fprintf(out, "-- %s ", text); column > 0 && column < PROSE_COLUMNS; column++)
        fputc('-', out);
    fputc('\n', out);
}

void receipt_write_for_log(FILE *out, const struct run *run, const struct policy *policy)
{
    struct receipt_style style = {.policy = policy, .charset = CHARSET_ASCII, .now = time(NULL)};
    struct prose more = {""};
    prose_add(&more, "more: sreceipt %s", run_label(run).text);
    write_rule(out, "sreceipt");
    receipt_write_figures(out, run, &style);
    receipt_write_notes(out, run, &style);
    write_rule(out, more.text);
}
