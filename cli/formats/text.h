/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of the text format, for a terminal. */
#ifndef SRECEIPT_CLI_FORMATS_TEXT_H
#define SRECEIPT_CLI_FORMATS_TEXT_H

#include "cli/formats/formats.h"
#include "cli/view/array.h"
#include "cli/view/comparison.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/run/run.h"

/* An indented table among other text. */
struct table text_inset_table(const struct heading headings[], size_t count);

void text_table_begin(struct table *table);
void text_table_add(struct table *table, const struct cell cells[]);
void text_table_end(struct table *table);

/* One receipt for all the tasks of an array. */
void text_print_array(FILE *out, const struct array *array, const struct receipt_style *style);

/* The part of that which is a table: the least, median and most of each measure. */
void text_print_spreads(FILE *out, const struct array *array);

void text_print_comparison(const struct comparison *comparison);

#endif
