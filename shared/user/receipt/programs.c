/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/receipt/programs.h"

#include <inttypes.h>

#include "shared/core/slurm/exit_status.h"
#include "shared/user/run/programs.h"
#include "shared/user/text/prose.h"

#define MAX_ROWS 40
#define MAX_RECEIPT_ROWS 8
#define MIN_RECEIPT_ROWS 2
#define LINES_ABOVE_ROWS 2
#define LASTING_S 2
/* A program's start and end are in whole seconds, so a shorter span gives no useful mean. */
#define MIN_MEAN_SPAN_S 10
#define INDENT 2
#define GAP 2

enum column_id {
    COLUMN_RAN,
    COLUMN_PROCESSES,
    COLUMN_CPU,
    COLUMN_BUSY,
    COLUMN_PEAK,
    COLUMN_IO,
    COLUMN_RESULT,
    COLUMN_COUNT,
};

static const char *const titles[COLUMN_COUNT] = {"RAN",  "PROCS", "CPU",   "BUSY CPUS",
                                                 "PEAK", "I/O",   "RESULT"};

/* Where the table is too wide, columns go in this order, each to leave so much of a name. */
static const struct {
    enum column_id column;
    int64_t name_columns;
} dispensable[] = {{COLUMN_IO, 40}, {COLUMN_BUSY, 40}, {COLUMN_RAN, 24}, {COLUMN_PROCESSES, 16}};

struct program_table {
    struct program_usage rows[MAX_ROWS];
    struct short_text cells[MAX_ROWS][COLUMN_COUNT];
    size_t count;
    size_t name_width;
    size_t widths[COLUMN_COUNT]; /* 0 for a column that is left out */
};

struct short_text result_in_words(maybe_int oom_kills, maybe_int exit_signal, maybe_int exit_code)
{
    struct short_text words = {""};
    if (int_or(oom_kills, 0))
        return (struct short_text){"out of memory"};
    if (int_or(exit_signal, 0) == SIGNAL_TERM)
        return (struct short_text){"stopped"};
    if (int_or(exit_signal, 0))
        snprintf(words.text, sizeof words.text, "signal %" PRId64, exit_signal.value);
    else if (int_or(exit_code, 0))
        snprintf(words.text, sizeof words.text, "exit %" PRId64, exit_code.value);
    else if (exit_code.known)
        return (struct short_text){"ok"};
    return words;
}

static double share(maybe_int part, maybe_int whole)
{
    return (double)part.value / (double)max(1, whole.value);
}

/* A program matters for having been killed, or for its part of the CPU time, memory or time. */
static double importance(const struct run *run, const struct program_usage *program)
{
    if (text_is(program->name, PROGRAM_OTHERS))
        return -1;
    bool killed = program_was_killed(program);
    maybe_int lasted = known_int(program->end_s.value - program->start_s.value);
    return 10 * killed + 0.2 * program_has_failed(program) + share(program->cpu_us, run->cpu_us) +
           share(program->mem_peak_bytes, run->mem_peak_bytes) +
           0.1 * share(lasted, run->elapsed_s);
}

static size_t rank_of(const struct run *run, size_t index, size_t limit)
{
    double own = importance(run, &run->programs[index]);
    size_t rank = 0;
    for (size_t i = 0; i < run->program_count && rank < limit; i++) {
        double other = importance(run, &run->programs[i]);
        rank += other > own || (other >= own && i < index);
    }
    return rank;
}

static void choose_rows(struct program_table *table, const struct run *run, size_t max_rows)
{
    size_t named = run->program_count <= max_rows ? max_rows : max_rows - 1;
    struct program_usage others = {.name = PROGRAM_OTHERS};
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (table->count < named && rank_of(run, i, named) < named) {
            table->rows[table->count++] = *program;
            continue;
        }
        others.processes = maybe_add(others.processes, program->processes);
        others.cpu_us = maybe_add(others.cpu_us, program->cpu_us);
        others.read_bytes = maybe_add(others.read_bytes, program->read_bytes);
        others.write_bytes = maybe_add(others.write_bytes, program->write_bytes);
    }
    if (table->count < run->program_count)
        table->rows[table->count++] = others;
}

static struct short_text in_words(maybe_int number, struct short_text (*words)(int64_t value))
{
    return number.known ? words(min(number.value, UNITS_MAX)) : (struct short_text){""};
}

/* "1h05m", without the space, so that a span reads as one word. */
static struct short_text offset_in_words(int64_t seconds)
{
    struct short_text words = human_duration(seconds);
    char *space = strchr(words.text, ' ');
    if (space)
        memmove(space, space + 1, strlen(space));
    return words;
}

/* The mean over its span. A count of its threads would have the idle helpers of its libraries. */
static struct short_text busy_cpus_in_words(const struct program_usage *program)
{
    struct short_text words = {""};
    int64_t span_s = program->end_s.value - program->start_s.value;
    if (!program->cpu_us.known || !program->start_s.known || span_s < MIN_MEAN_SPAN_S)
        return words;
    double mean = (double)program->cpu_us.value / (double)USEC_PER_SEC / (double)span_s;
    double most = (double)int_or(program->cpus_allowed, INT32_MAX);
    snprintf(words.text, sizeof words.text, "%.*f", mean < 10, mean < most ? mean : most);
    return words;
}

static void fill_cells(struct short_text cells[COLUMN_COUNT], const struct program_usage *program)
{
    if (program->start_s.known && program->end_s.known)
        snprintf(cells[COLUMN_RAN].text, sizeof cells[COLUMN_RAN].text, "%.16s-%.16s",
                 offset_in_words(program->start_s.value).text,
                 offset_in_words(program->end_s.value).text);
    cells[COLUMN_PROCESSES] = in_words(program->processes, human_count);
    cells[COLUMN_CPU] = in_words(program->cpu_us, human_cpu_time);
    cells[COLUMN_BUSY] = busy_cpus_in_words(program);
    cells[COLUMN_PEAK] = in_words(program->mem_peak_bytes, human_size);
    cells[COLUMN_IO] = in_words(maybe_add(program->read_bytes, program->write_bytes), human_size);
    cells[COLUMN_RESULT] =
        result_in_words(program->oom_kills, program->exit_signal, program->exit_code);
}

static int64_t room_for_names(const struct program_table *table)
{
    int64_t room = (int64_t)prose_columns() - INDENT;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        room -= table->widths[i] ? (int64_t)table->widths[i] + GAP : 0;
    return room;
}

static void measure(struct program_table *table, enum charset charset)
{
    int64_t name_width = strlen("PROGRAM");
    for (size_t row = 0; row < table->count; row++) {
        name_width = max(name_width, human_text(table->rows[row].name, charset, 64).columns);
        for (size_t i = 0; i < COLUMN_COUNT; i++) {
            int64_t width = strlen(table->cells[row][i].text);
            if (width)
                table->widths[i] = max(table->widths[i], max(width, strlen(titles[i])));
        }
    }
    for (size_t i = 0; i < COUNT_OF(dispensable); i++)
        if (room_for_names(table) < min(name_width, dispensable[i].name_columns))
            table->widths[dispensable[i].column] = 0;
    table->name_width = (size_t)min(name_width, max(room_for_names(table), strlen("PROGRAM")));
}

/* The titles, for NULL. */
static void write_row(FILE *out, const struct program_table *table, struct inert_text name,
                      const struct short_text cells[])
{
    fprintf(out, "%*s%s%*s", INDENT, "", name.text, (int)(table->name_width - name.columns), "");
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        const char *text = cells ? cells[i].text : titles[i];
        int width = i == COLUMN_RESULT ? 0 : (int)table->widths[i];
        if (table->widths[i])
            fprintf(out, "%*s%*s", GAP, "", width, *text ? text : "-");
    }
    fputc('\n', out);
}

void programs_write(FILE *out, const struct run *run, size_t max_rows,
                    const struct receipt_style *style)
{
    if (!run->program_count)
        return;
    struct program_table table = {0};
    choose_rows(&table, run, max_rows < MAX_ROWS ? max_rows : MAX_ROWS);
    for (size_t row = 0; row < table.count; row++)
        fill_cells(table.cells[row], &table.rows[row]);
    measure(&table, style->charset);
    fputc('\n', out);
    write_row(out, &table, human_text("PROGRAM", CHARSET_ASCII, table.name_width), NULL);
    for (size_t row = 0; row < table.count; row++)
        write_row(out, &table, human_text(table.rows[row].name, style->charset, table.name_width),
                  table.cells[row]);
}

size_t programs_rows_in(int64_t lines)
{
    return (size_t)max(MIN_RECEIPT_ROWS, min(MAX_RECEIPT_ROWS, lines - LINES_ABOVE_ROWS));
}

size_t programs_rows_for_lasting(const struct run *run)
{
    size_t lasting = 0;
    for (size_t i = 0; i < run->program_count; i++)
        lasting += run->programs[i].end_s.value - run->programs[i].start_s.value >= LASTING_S;
    return (size_t)min(MAX_RECEIPT_ROWS, lasting + (lasting < run->program_count));
}
