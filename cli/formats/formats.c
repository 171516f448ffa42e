/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/formats/formats.h"

#include "cli/env/site.h"
#include "cli/env/terminal.h"
#include "cli/read/find_job.h"

#define MAX_CELL_COLUMNS 200

extern const struct format seff_format;

const struct format *const formats[] = {
    &text_format, &json_format, &csv_format, &html_format, &seff_format, NULL,
};

const struct format *format_named(const char *name)
{
    const struct format *const *format = formats;
    while (*format && !text_is((*format)->name, name))
        format++;
    return *format;
}

bool format_prints_tables(const struct format *format)
{
    return format->add_row != NULL;
}

bool format_prints_runs(const struct format *format)
{
    return format->print_run != NULL;
}

bool format_is_text_or_json(const struct format *format)
{
    return format == &text_format || format == &json_format;
}

void table_begin(struct table *table)
{
    if (!table->out)
        table->out = stdout;
    if (table->format->begin_table)
        table->format->begin_table(table);
}

void table_add(struct table *table, const struct cell cells[])
{
    table->format->add_row(table, cells);
    table->rows++;
}

void table_end(struct table *table)
{
    if (table->format->end_table)
        table->format->end_table(table);
}

struct inert_text table_cell_for_people(const struct table *table, size_t column,
                                        const struct cell *cell)
{
    enum cell_type type = table->headings[column].type;
    bool is_cut = type == CELL_TEXT && table->text_columns;
    return cell_for_people(cell, type, is_cut ? table->text_columns : MAX_CELL_COLUMNS);
}

void table_print_detail(struct table table, const struct detail *detail)
{
    table.headings = detail->headings;
    table.count = detail->column_count;
    table.embedded = true;
    table_begin(&table);
    for (size_t row = 0; row < detail->row_count; row++)
        table_add(&table, &detail->cells[row * detail->column_count]);
    table_end(&table);
}

static bool needs_utf8(const struct run *run)
{
    for (size_t i = 0; i < COUNT_OF(run->texts); i++)
        if (terminal_charset_for(run->texts[i]) == CHARSET_UTF8)
            return true;
    for (size_t i = 0; i < run->program_count; i++)
        if (terminal_charset_for(run->programs[i].name) == CHARSET_UTF8)
            return true;
    return false;
}

struct receipt_style style_for(const struct run *run, bool colour)
{
    return (struct receipt_style){
        .policy = &site()->settings.policy,
        .charset = needs_utf8(run) ? CHARSET_UTF8 : CHARSET_ASCII,
        .blocks = terminal_utf8(),
        .colour = colour,
        .now = time(NULL),
        .earlier = earlier_runs(run),
    };
}
