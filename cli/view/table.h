/* Rows of typed cells, printed for people through libsmartcols, or as CSV, JSON or HTML. */
#ifndef SRECEIPT_CLI_VIEW_TABLE_H
#define SRECEIPT_CLI_VIEW_TABLE_H

#include "cli/formats/json.h"
#include "shared/util/units.h"

enum format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_HTML,
};

enum cell_type {
    CELL_TEXT,
    CELL_STATE,
    CELL_ID,     /* text that sorts by its numbers, and that no user typed */
    CELL_NUMBER, /* with no separators */
    CELL_COUNT,
    CELL_SECONDS,
    CELL_BYTES,
    CELL_MOMENT,
    CELL_RATIO,
    CELL_HOURS,
    CELL_CPU_SECONDS,
};

struct heading {
    const char *key; /* for CSV and JSON */
    const char *title;
    enum cell_type type;
};

/* A zeroed cell is unknown. Which member holds the value depends on the type. */
struct cell {
    const char *text;
    struct short_text own_text; /* if `text` is NULL */
    maybe_int whole;
    maybe_real real; /* ratios, hours and CPU seconds */
};

struct table {
    enum format format;
    const struct heading *headings;
    size_t count;
    const char *indent;  /* may be NULL */
    size_t text_columns; /* users' text is cut to this; 0 for as much as is reasonable */
    struct libscols_table *text;
    struct json_output json;
};

/* Set the first members, and leave the others zeroed. */
void table_begin(struct table *table);
void table_add(struct table *table, const struct cell cells[]);
void table_end(struct table *table);

/* What is unknown is least. */
int cell_compare(const struct cell *a, const struct cell *b);

struct list_item {
    char text[256];
};

/* Takes the next item of an option's comma-separated list, which may be NULL. */
bool list_next(const char **list, struct list_item *item);

#endif
