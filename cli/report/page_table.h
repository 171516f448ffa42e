/* The page's tables, which its script can sort. */
#ifndef SRECEIPT_CLI_REPORT_PAGE_TABLE_H
#define SRECEIPT_CLI_REPORT_PAGE_TABLE_H

#include "cli/report/tally.h"

/* A column of the table's own. `print` writes a whole <td>. */
struct page_column {
    const char *title;
    void (*print)(const struct group *group, const void *context);
    const void *context;
};

struct page_table {
    const struct tally *tally; /* in order */
    size_t max_rows;
    const struct price *price;
    const char *unknown;                    /* for a group with no name; NULL for "unknown" */
    const char *(*words)(const char *name); /* turns a name into a title; may be NULL */
    const enum sum *sums;           /* SUM_COUNT ends them. Those that no run has are left out. */
    struct page_column first, last; /* before and after the sums; either may be left zeroed */
};

void page_print_table(const struct page_table *table);

/* Writes users' text, cut to a reasonable length, so that it stays text. */
void page_print_name(const char *name);

/* Opens a <td> that sorts by that number. */
void page_begin_cell(const char *class, double value);

/* One colour of a bar. */
void page_print_slice(const char *class, double share);

/* A whole <td>, with a percentage and its bar. */
void page_print_share(const char *class, double part, double whole);

/* A figure with its currency, if it has one. */
struct inert_text page_figure(const struct sums *sums, enum sum sum, const struct price *price);

#endif
