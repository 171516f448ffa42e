/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tables for spreadsheets and scripts, in exact units. What is unknown is empty. */
#include <inttypes.h>

#include "cli/env/terminal.h"
#include "cli/env/text_stream.h"
#include "cli/formats/formats.h"

/* A spreadsheet takes a cell that starts with one of these signs for a formula, also after a
 * semicolon where that is its separator. */
static void put_text(FILE *out, const char *text)
{
    struct text_stream inert;
    human_put(text_stream_open(&inert), text, terminal_charset_for(text));
    text_stream_close(&inert);
    const char *quote = strpbrk(inert.text, ",\";") ? "\"" : "";
    bool at_start = true;
    fputs(quote, out);
    for (const char *at = inert.text; *at; at++) {
        if (at_start && strchr("=+-@", *at))
            fputc('\'', out);
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
        at_start = *at == ';' || (at_start && (*at == ' ' || *at == '"'));
    }
    fputs(quote, out);
    text_stream_free(&inert);
}

static void begin_table(struct table *table)
{
    for (size_t i = 0; !table->no_header && i < table->count; i++)
        fprintf(table->out, "%s%c", table->headings[i].key, i + 1 < table->count ? ',' : '\n');
}

static void add_row(struct table *table, const struct cell cells[])
{
    for (size_t i = 0; i < table->count; i++) {
        if (cell_text(&cells[i]))
            put_text(table->out, cell_text(&cells[i]));
        else if (cells[i].real.known)
            fprintf(table->out, "%.10g", cells[i].real.value);
        else if (cells[i].whole.known && table->headings[i].type == CELL_MOMENT)
            fputs(units_slurm_time(cells[i].whole.value).text, table->out);
        else if (cells[i].whole.known)
            fprintf(table->out, "%" PRId64, cells[i].whole.value);
        fputc(i + 1 < table->count ? ',' : '\n', table->out);
    }
}

const struct format csv_format = {
    .name = "csv",
    .help = "print CSV, in exact units",
    .begin_table = begin_table,
    .add_row = add_row,
};
