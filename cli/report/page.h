/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The site's page, or a group's or a user's: one file, on standard output. */
#ifndef SRECEIPT_CLI_REPORT_PAGE_H
#define SRECEIPT_CLI_REPORT_PAGE_H

#include "cli/formats/html_page.h"
#include "cli/report/overview.h"
#include "cli/select/query.h"

/* `overview` must be in order. `is_whole` is false if some captures could not be read. */
void page_print(const struct overview *overview, const struct query *query, bool is_whole);

/* The rest is for the page's own files. */

/* It sorts the tables. */
extern const struct html_script page_script;

/* The cells that say what to tell a user, and what a kind of work should ask for. */
void page_print_first_step(const struct group *user, const struct overview *overview);
void page_print_advice(const struct group *kind, const struct overview *overview);

/* A column stands for an hour, a day, a week or a month, whichever keeps them few. */
void page_print_trend(const struct overview *overview);

/* A column of the table's own. `print` writes a whole <td>. */
struct page_column {
    const char *title;
    void (*print)(const struct group *group, const struct overview *overview);
};

struct page_table {
    const enum sum *sums;           /* SUM_COUNT ends them. Those that no run has are left out. */
    struct page_column first, last; /* before and after the sums; either may be left zeroed */
    const char *(*words)(const char *name); /* turns a name into a title; may be NULL */
    const char *unknown;                    /* for a group with no name; NULL for "unknown" */
};

void page_print_table(const struct page_table *table, const struct overview *overview,
                      enum facet facet);

/* Writes users' text, cut to a reasonable length, so that it stays text. */
void page_print_name(const char *name);

/* A figure with its currency, if it has one. */
struct inert_text page_figure(const struct sums *sums, enum sum sum);

#endif
