/* What a summary says of an array, as inert text that any format can lay out. */
#ifndef SRECEIPT_CLI_VIEW_ARRAY_WORDS_H
#define SRECEIPT_CLI_VIEW_ARRAY_WORDS_H

#include "cli/view/array.h"
#include "shared/receipt/style.h"

struct array_title {
    struct prose what;  /* "Array 14" */
    struct prose state; /* "3 of 8 failed" */
    enum tone tone;
};
struct array_title array_title_of(const struct array *array);

/* Which runs the summary counts. */
struct prose array_scope(const struct array *array);

/* "2 FAILED (crash): tasks 4,9", and for a failure the verdict of the first. */
struct prose outcome_in_words(const struct array *array, const struct outcome *outcome);

/* The tasks that were far slower or larger than most, and what all left unused. Either may be
 * empty. */
struct prose array_outliers(const struct array *array);
struct prose array_waste(const struct array *array, const struct policy *policy);

/* Writes the lines for next time, laid out for a terminal. */
void array_write_advice(FILE *out, const struct array *array, const struct receipt_style *style);

#endif
