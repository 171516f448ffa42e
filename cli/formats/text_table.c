/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/formats/text.h"

#include <libsmartcols/libsmartcols.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/temp_file.h"
#include "cli/env/terminal.h"
#include "cli/formats/formats.h"

#define GAP "  "
#define MIN_TEXT_COLUMNS 8

/* libsmartcols keeps a kilobyte for each row. So the rows wait elsewhere until the widths are
 * known, and it gets them a page at a time. */
#define ROWS_PER_PAGE 256

struct layout {
    struct spill rows; /* each is its length, and then its cells with a NUL after each */
    struct buffer row;
    size_t widths[]; /* of each column's widest cell; 0 while none is known, and if it is hidden */
};

struct table text_inset_table(const struct heading headings[], size_t count)
{
    return (struct table){&text_format, headings, count, .indent = "  ", .embedded = true};
}

void text_table_begin(struct table *table)
{
    table->state = must(calloc(1, sizeof(struct layout) + table->count * sizeof(size_t)));
}

void text_table_add(struct table *table, const struct cell cells[])
{
    struct layout *layout = table->state;
    layout->row.length = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct inert_text shown = table_cell_for_people(table, i, &cells[i]);
        must_append(&layout->row, shown.text, strlen(shown.text) + 1);
        if (cell_is_known(&cells[i]))
            layout->widths[i] = max(layout->widths[i], max(1, shown.columns));
    }
    spill_add(&layout->rows, &layout->row.length, sizeof layout->row.length);
    spill_add(&layout->rows, layout->row.bytes, layout->row.length);
}

static size_t width_of(const struct table *table)
{
    const struct layout *layout = table->state;
    size_t width = table->indent ? strlen(table->indent) : 0;
    for (size_t i = 0; i < table->count; i++)
        width += layout->widths[i] ? layout->widths[i] + strlen(GAP) : 0;
    return width - min(width, strlen(GAP));
}

/* Users' text is cut first, and then columns go from the right. Returns how many went. */
static size_t fit(const struct table *table, size_t room)
{
    struct layout *layout = table->state;
    for (size_t i = 0; i < table->count && width_of(table) > room; i++) {
        int64_t narrowest = max(MIN_TEXT_COLUMNS, strlen(table->headings[i].title));
        int64_t wanted = (int64_t)layout->widths[i] - (int64_t)(width_of(table) - room);
        if (table->headings[i].type == CELL_TEXT && (int64_t)layout->widths[i] > narrowest)
            layout->widths[i] = (size_t)max(narrowest, wanted);
    }
    size_t hidden = 0;
    for (size_t i = table->count - 1; i > 0 && width_of(table) > room; i--) {
        hidden += layout->widths[i] > 0;
        layout->widths[i] = 0;
    }
    return hidden;
}

static void set_cell(struct libscols_line *line, size_t column, const char *text)
{
    if (scols_line_set_data(line, column, text) != 0)
        must(NULL);
}

/* Its first row is a ruler, which gives each column the width that it has on every page. */
static struct libscols_table *begin_page(const struct table *table, bool has_header)
{
    const struct layout *layout = table->state;
    struct libscols_table *page = must(scols_new_table());
    scols_table_enable_noencoding(page, 1);
    scols_table_enable_noheadings(page, !has_header);
    scols_table_enable_colors(page, terminal_colour());
    scols_table_set_column_separator(page, GAP);
    scols_table_set_termforce(page, SCOLS_TERMFORCE_NEVER);
    for (size_t i = 0; i < table->count; i++) {
        int flags = cell_type_is_numeric(table->headings[i].type) ? SCOLS_FL_RIGHT : 0;
        must(scols_table_new_column(page, table->headings[i].title, 0,
                                    layout->widths[i] ? flags : SCOLS_FL_HIDDEN));
    }
    struct libscols_line *ruler = must(scols_table_new_line(page, NULL));
    for (size_t i = 0; i < table->count; i++) {
        char *dashes = must(calloc(layout->widths[i] + 1, 1));
        set_cell(ruler, i, memset(dashes, '-', layout->widths[i]));
        free(dashes);
    }
    return page;
}

/* The cells are inert already, and making them so again changes nothing but their length. */
static void add_line(struct libscols_table *page, const struct table *table, const char *text)
{
    static const char *const colours[] = {
        [TONE_GOOD] = "green", [TONE_NEUTRAL] = "brown", [TONE_BAD] = "red"};
    const struct layout *layout = table->state;
    struct libscols_line *line = must(scols_table_new_line(page, NULL));
    for (size_t i = 0; i < table->count; i++, text += strlen(text) + 1) {
        enum cell_type type = table->headings[i].type;
        if (type == CELL_TEXT && layout->widths[i] && strlen(text) > layout->widths[i])
            set_cell(line, i, human_text(text, terminal_charset_for(text), layout->widths[i]).text);
        else
            set_cell(line, i, text);
        if (type == CELL_STATE && scols_table_colors_wanted(page))
            scols_cell_set_color(scols_line_get_cell(line, i), colours[tone_of_state(text)]);
    }
}

static void print_page(const struct table *table, struct libscols_table *page, bool has_header)
{
    char *text = NULL, *rest = NULL;
    size_t number = 0, of_ruler = has_header;
    if (scols_print_table_to_string(page, &text) != 0)
        must(NULL);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        int length = (int)strlen(line);
        while (length && line[length - 1] == ' ')
            length--;
        if (number++ != of_ruler)
            fprintf(table->out, "%s%.*s\n", table->indent ? table->indent : "", length, line);
    }
    free(text);
}

static void print_rows(const struct table *table)
{
    struct layout *layout = table->state;
    for (size_t row = 0, offset = 0; row < table->rows;) {
        bool has_header = !row && !table->no_header;
        struct libscols_table *page = begin_page(table, has_header);
        do {
            size_t length = 0;
            memcpy(&length, spill_get(&layout->rows, offset, sizeof length), sizeof length);
            add_line(page, table, spill_get(&layout->rows, offset + sizeof length, length));
            offset += sizeof length + length;
        } while (++row < table->rows && row % ROWS_PER_PAGE);
        print_page(table, page, has_header);
        scols_unref_table(page);
    }
}

/* A receipt's tables fit its width, and have no empty columns. Any other table is whole in a pipe,
 * and on a terminal too if its columns were chosen. */
void text_table_end(struct table *table)
{
    struct layout *layout = table->state;
    for (size_t i = 0; i < table->count; i++)
        if (!table->embedded || layout->widths[i])
            layout->widths[i] =
                max(layout->widths[i], table->no_header ? 1 : strlen(table->headings[i].title));
    size_t hidden = 0;
    if (table->embedded)
        fit(table, prose_columns());
    else if (table->text_columns && terminal_columns())
        hidden = fit(table, terminal_columns());
    print_rows(table);
    if (table->rows && hidden)
        print_hint("(no room for %zu more column%s; add \"| less -S\" to see all)", hidden,
                   human_plural((int64_t)hidden));
    spill_free(&layout->rows);
    free(layout->row.bytes);
    free(layout);
}
