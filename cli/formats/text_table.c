#include "cli/formats/text_table.h"

#include <libsmartcols/libsmartcols.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/terminal.h"
#include "cli/formats/table.h"

#define GAP "  "
#define MIN_TEXT_COLUMNS 8

struct layout {
    struct libscols_table *lines;
    size_t widths[]; /* of each column's widest cell; 0 while none is known */
};

void text_table_begin(struct table *table)
{
    struct layout *layout = must(calloc(1, sizeof *layout + table->count * sizeof(size_t)));
    table->state = layout;
    layout->lines = must(scols_new_table());
    scols_table_enable_noencoding(layout->lines, 1);
    scols_table_enable_noheadings(layout->lines, table->no_header);
    scols_table_enable_colors(layout->lines, terminal_colour());
    scols_table_set_column_separator(layout->lines, GAP);
    scols_table_set_termforce(layout->lines, SCOLS_TERMFORCE_NEVER);
    for (size_t i = 0; i < table->count; i++) {
        bool numeric = cell_type_is_numeric(table->headings[i].type);
        must(scols_table_new_column(layout->lines, table->headings[i].title, 0,
                                    numeric ? SCOLS_FL_RIGHT : 0));
    }
}

void text_table_add(struct table *table, const struct cell cells[])
{
    static const char *const colours[] = {
        [TONE_GOOD] = "green", [TONE_NEUTRAL] = "brown", [TONE_BAD] = "red"};
    struct layout *layout = table->state;
    struct libscols_line *line = must(scols_table_new_line(layout->lines, NULL));
    for (size_t i = 0; i < table->count; i++) {
        struct inert_text shown = table_cell_for_people(table, i, &cells[i]);
        if (scols_line_set_data(line, i, shown.text) != 0)
            must(NULL);
        if (cell_is_known(&cells[i]))
            layout->widths[i] = max(layout->widths[i], max(1, shown.columns));
        if (table->headings[i].type == CELL_STATE && scols_table_colors_wanted(layout->lines))
            scols_cell_set_color(scols_line_get_cell(line, i),
                                 colours[tone_of_state(cell_text(&cells[i]))]);
    }
}

static void hide(struct layout *layout, size_t index)
{
    scols_column_set_flags(scols_table_get_column(layout->lines, index), SCOLS_FL_HIDDEN);
    layout->widths[index] = 0;
}

static size_t width_of(const struct table *table)
{
    const struct layout *layout = table->state;
    size_t width = table->indent ? strlen(table->indent) : 0;
    for (size_t i = 0; i < table->count; i++)
        width += layout->widths[i] ? layout->widths[i] + strlen(GAP) : 0;
    return width - min(width, strlen(GAP));
}

/* The cells are inert already, and making them so again changes nothing but their length. */
static void narrow(struct layout *layout, size_t index, size_t width)
{
    for (size_t row = 0; row < scols_table_get_nlines(layout->lines); row++) {
        struct libscols_line *line = scols_table_get_line(layout->lines, row);
        const char *text = scols_cell_get_data(scols_line_get_cell(line, index));
        if (text && scols_line_set_data(
                        line, index, human_text(text, terminal_charset_for(text), width).text) != 0)
            must(NULL);
    }
    layout->widths[index] = width;
}

/* Users' text is cut first, and then columns go from the right. Returns how many went. */
static size_t fit(const struct table *table, size_t room)
{
    struct layout *layout = table->state;
    for (size_t i = 0; i < table->count && width_of(table) > room; i++) {
        int64_t narrowest = max(MIN_TEXT_COLUMNS, strlen(table->headings[i].title));
        int64_t wanted = (int64_t)layout->widths[i] - (int64_t)(width_of(table) - room);
        if (table->headings[i].type == CELL_TEXT && (int64_t)layout->widths[i] > narrowest)
            narrow(layout, i, (size_t)max(narrowest, wanted));
    }
    size_t hidden = 0;
    for (size_t i = table->count - 1; i > 0 && width_of(table) > room; i--) {
        hidden += layout->widths[i] > 0;
        hide(layout, i);
    }
    return hidden;
}

static void print_lines(const struct table *table)
{
    const struct layout *layout = table->state;
    char *text = NULL, *rest = NULL;
    if (scols_print_table_to_string(layout->lines, &text) != 0)
        must(NULL);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        int length = (int)strlen(line);
        while (length && line[length - 1] == ' ')
            length--;
        fprintf(table->out, "%s%.*s\n", table->indent ? table->indent : "", length, line);
    }
    free(text);
}

/* A receipt's tables fit its width, and have no empty columns. Any other table is whole in a pipe,
 * and on a terminal too if its columns were chosen. */
void text_table_end(struct table *table)
{
    struct layout *layout = table->state;
    for (size_t i = 0; i < table->count; i++) {
        if (table->embedded && !layout->widths[i])
            hide(layout, i);
        else
            layout->widths[i] = max(layout->widths[i], strlen(table->headings[i].title));
    }
    size_t hidden = 0;
    if (table->embedded)
        fit(table, prose_columns());
    else if (table->text_columns && terminal_columns())
        hidden = fit(table, terminal_columns());
    if (table->rows)
        print_lines(table);
    if (table->rows && hidden)
        print_hint("(%zu more column%s in a pipe)", hidden, human_plural((int64_t)hidden));
    scols_unref_table(layout->lines);
    free(layout);
}
