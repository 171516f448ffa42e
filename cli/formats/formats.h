/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The output formats. Each has a file that defines a struct format, and a row in formats.c. */
#ifndef SRECEIPT_CLI_FORMATS_FORMATS_H
#define SRECEIPT_CLI_FORMATS_FORMATS_H

#include "cli/read/collection.h"
#include "cli/view/cell.h"
#include "cli/view/comparison.h"
#include "cli/view/detail.h"
#include "cli/view/last_minute.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/run/run.h"

/* Rows of cells on their way out. Set the members down to `out`, and leave the others zeroed. */
struct table {
    const struct format *format;
    const struct heading *headings;
    size_t count;
    const char *indent;  /* may be NULL */
    size_t text_columns; /* users' text is cut to this; 0 for as much as is reasonable */
    bool no_header;
    bool embedded; /* it stands in a receipt, and is no document of its own */
    FILE *out;     /* NULL for standard output */

    size_t rows; /* that have been added */
    void *state; /* the format's own */
};

/* The receipts that one command prints. */
struct document {
    bool all;            /* every task of an array, and every node, step and figure */
    size_t count;        /* of the receipts before this one */
    bool names_clusters; /* an id alone does not say which job is meant */
    bool now;            /* running jobs are to be looked into */
    const struct last_minute *last_minute; /* of one of the runs in hand; may be NULL */
};

/* NULL unless that run has been looked into. */
static inline const struct last_minute *last_minute_in(const struct document *document,
                                                       const struct run *run)
{
    return document->last_minute && document->last_minute->run == run ? document->last_minute
                                                                      : NULL;
}

/* A format leaves out, as NULL, what it cannot print. */
struct format {
    const char *name;   /* of its option */
    const char *help;   /* NULL for the default format, which has no option */
    bool is_for_people; /* it rounds figures, and its tables have few columns */

    void (*begin_table)(struct table *table);
    void (*add_row)(struct table *table, const struct cell cells[]);
    void (*end_table)(struct table *table);
    /* For a format in which `list` prints more of a run than a row can hold. */
    void (*list_run)(struct document *document, const struct run *run);

    void (*print_run)(struct document *document, const struct run *run);
    /* Without this, each task is printed as a run. */
    void (*print_array)(struct document *document, const struct run_list *runs);
    /* Lists the runs of a job that had several. With it, only the last is printed in full. */
    void (*print_reruns)(const struct run *const runs[], size_t count);
    void (*print_comparison)(const struct comparison *comparison);
    void (*end_document)(const struct document *document);
    bool last_run_only;
};

extern const struct format text_format;
extern const struct format json_format;
extern const struct format csv_format;
extern const struct format html_format;

/* NULL ends the table. */
extern const struct format *const formats[];

/* NULL if there is none, as for NULL. */
const struct format *format_named(const char *name);

/* For a command's `takes_format`. */
bool format_is_text_or_json(const struct format *format);
bool format_prints_tables(const struct format *format);
bool format_prints_runs(const struct format *format);

void table_begin(struct table *table);
void table_add(struct table *table, const struct cell cells[]);
void table_end(struct table *table);

/* A cell as the formats for people show it. */
struct inert_text table_cell_for_people(const struct table *table, size_t column,
                                        const struct cell *cell);

/* Prints the rows of `detail`, without its footnote, in a table that has its format and look. */
void table_print_detail(struct table table, const struct detail *detail);

/* How receipts look on this terminal and site. */
struct receipt_style style_for(const struct run *run, bool colour);

#endif
