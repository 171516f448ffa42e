/* One receipt for all the tasks of an array. */
#ifndef SRECEIPT_CLI_VIEW_ARRAY_SUMMARY_H
#define SRECEIPT_CLI_VIEW_ARRAY_SUMMARY_H

#include "shared/receipt/receipt.h"

/* How many of the runs, from the first, belong to one array that has several tasks; else 0. */
size_t array_extent(const struct run *const runs[], size_t count);

/* Sorts the runs by task. */
void array_summary_write(FILE *out, const struct run *runs[], size_t count,
                         const struct receipt_style *style);

#endif
