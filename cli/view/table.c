#include "cli/view/table.h"

#include <inttypes.h>
#include <libsmartcols/libsmartcols.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/terminal.h"
#include "cli/formats/html.h"

bool list_next(const char **list, struct list_item *item)
{
    if (!*list)
        return false;
    const char *end = strchrnul(*list, ',');
    snprintf(item->text, sizeof item->text, "%.*s", (int)(end - *list), *list);
    *list = *end ? end + 1 : NULL;
    return true;
}

static const char *text_of(const struct cell *cell)
{
    return cell->text ? cell->text : *cell->own_text.text ? cell->own_text.text : NULL;
}

static bool is_known(const struct cell *cell)
{
    return cell->whole.known || cell->real.known || text_of(cell);
}

int cell_compare(const struct cell *a, const struct cell *b)
{
    if (!is_known(a) || !is_known(b))
        return is_known(a) - is_known(b);
    if (a->real.known)
        return a->real.value < b->real.value ? -1 : a->real.value > b->real.value;
    return a->whole.known ? compare_numbers(a->whole.value, b->whole.value)
                          : strverscmp(text_of(a), text_of(b));
}

static struct short_text for_people(enum cell_type type, const struct cell *cell)
{
    struct short_text digits;
    switch (type) {
    case CELL_NUMBER:
        snprintf(digits.text, sizeof digits.text, "%" PRId64, cell->whole.value);
        return digits;
    case CELL_SECONDS:
        return human_duration(cell->whole.value);
    case CELL_BYTES:
        return human_size(cell->whole.value);
    case CELL_MOMENT:
        return human_moment(cell->whole.value);
    case CELL_RATIO:
        return human_percent(cell->real.value);
    case CELL_HOURS:
        return human_amount(cell->real.value);
    case CELL_CPU_SECONDS:
        return human_cpu_time((int64_t)(cell->real.value * 1e6));
    default:
        return human_count(cell->whole.value);
    }
}

static const char *colour_of(const char *state)
{
    static const char *const bad[] = {"FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (text_is(state, bad[i]))
            return "red";
    return text_is(state, "COMPLETED") ? "green" : "brown";
}

static struct inert_text shown(const struct table *table, size_t column, const struct cell *cell)
{
    enum cell_type type = table->headings[column].type;
    size_t width = type == CELL_TEXT && table->text_columns ? table->text_columns : 200;
    const char *text = text_of(cell);
    if (text)
        return human_text(text, terminal_charset_for(text), width);
    return human_text(is_known(cell) ? for_people(type, cell).text : "-", CHARSET_ASCII, width);
}

static void add_text_row(const struct table *table, const struct cell cells[])
{
    struct libscols_line *line = must(scols_table_new_line(table->text, NULL));
    for (size_t i = 0; i < table->count; i++) {
        if (scols_line_set_data(line, i, shown(table, i, &cells[i]).text) != 0)
            must(NULL);
        if (table->headings[i].type == CELL_STATE && scols_table_colors_wanted(table->text))
            scols_cell_set_color(scols_line_get_cell(line, i), colour_of(text_of(&cells[i])));
    }
}

/* The titles, for NULL. */
static void add_html_row(const struct table *table, const struct cell cells[])
{
    fputs("<tr>", stdout);
    for (size_t i = 0; i < table->count; i++) {
        printf("<%s%s>", cells ? "td" : "th",
               table->headings[i].type > CELL_ID ? " class=\"n\"" : "");
        html_escape(cells ? shown(table, i, &cells[i]).text : table->headings[i].title);
        printf("</%s>", cells ? "td" : "th");
    }
    puts("</tr>");
}

/* A spreadsheet takes a cell that starts with one of these signs for a formula, also after a
 * semicolon where that is its separator. */
static void put_csv_text(const char *text)
{
    char *inert = NULL;
    size_t length = 0;
    FILE *out = must(open_memstream(&inert, &length));
    human_put(out, text, terminal_charset_for(text));
    if (fclose(out) != 0)
        must(NULL);
    bool quoted = strpbrk(inert, ",\";"), at_start = true;
    fputs(quoted ? "\"" : "", stdout);
    for (const char *at = inert; *at; at++) {
        if (at_start && strchr("=+-@", *at))
            putchar('\'');
        if (*at == '"')
            putchar('"');
        putchar(*at);
        at_start = *at == ';' || (at_start && (*at == ' ' || *at == '"'));
    }
    fputs(quoted ? "\"" : "", stdout);
    free(inert);
}

static void add_csv_row(const struct table *table, const struct cell cells[])
{
    for (size_t i = 0; i < table->count; i++) {
        if (text_of(&cells[i]))
            put_csv_text(text_of(&cells[i]));
        else if (cells[i].real.known)
            printf("%.10g", cells[i].real.value);
        else if (cells[i].whole.known && table->headings[i].type == CELL_MOMENT)
            fputs(units_slurm_time(cells[i].whole.value).text, stdout);
        else if (cells[i].whole.known)
            printf("%" PRId64, cells[i].whole.value);
        putchar(i + 1 < table->count ? ',' : '\n');
    }
}

static void add_json_row(struct table *table, const struct cell cells[])
{
    json_t *object = json_object();
    for (size_t i = 0; i < table->count; i++)
        json_put(object, table->headings[i].key,
                 cells[i].real.known    ? json_of_real(cells[i].real)
                 : cells[i].whole.known ? json_of_int(cells[i].whole)
                                        : json_of_text(text_of(&cells[i])));
    json_output_add(&table->json, object);
}

void table_begin(struct table *table)
{
    for (size_t i = 0; table->format == FORMAT_CSV && i < table->count; i++)
        printf("%s%c", table->headings[i].key, i + 1 < table->count ? ',' : '\n');
    if (table->format == FORMAT_HTML) {
        puts("<table>");
        add_html_row(table, NULL);
    }
    if (table->format != FORMAT_TEXT)
        return;
    table->text = must(scols_new_table());
    scols_table_enable_noencoding(table->text, 1);
    scols_table_enable_colors(table->text, terminal_colour());
    scols_table_set_column_separator(table->text, "  ");
    scols_table_set_termforce(table->text, SCOLS_TERMFORCE_NEVER);
    for (size_t i = 0; i < table->count; i++)
        must(scols_table_new_column(table->text, table->headings[i].title, 0,
                                    table->headings[i].type > CELL_ID ? SCOLS_FL_RIGHT : 0));
}

void table_add(struct table *table, const struct cell cells[])
{
    if (table->format == FORMAT_TEXT)
        add_text_row(table, cells);
    else if (table->format == FORMAT_CSV)
        add_csv_row(table, cells);
    else if (table->format == FORMAT_HTML)
        add_html_row(table, cells);
    else
        add_json_row(table, cells);
}

static void print_indented(const struct table *table)
{
    char *text = NULL, *rest = NULL;
    if (scols_print_table_to_string(table->text, &text) != 0)
        must(NULL);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        int length = (int)strlen(line);
        while (length && line[length - 1] == ' ')
            length--;
        printf("%s%.*s\n", table->indent ? table->indent : "", length, line);
    }
    free(text);
}

void table_end(struct table *table)
{
    if (table->format == FORMAT_JSON)
        json_output_end(&table->json);
    if (table->format == FORMAT_HTML)
        puts("</table>");
    if (table->format != FORMAT_TEXT)
        return;
    if (scols_table_get_nlines(table->text))
        print_indented(table);
    scols_unref_table(table->text);
}
