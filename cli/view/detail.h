/* What `show` adds to the receipt: the timeline, and tables of nodes, GPUs and steps. */
#ifndef SRECEIPT_CLI_VIEW_DETAIL_H
#define SRECEIPT_CLI_VIEW_DETAIL_H

#include "cli/view/table.h"
#include "shared/receipt/receipt.h"

/* Long tables are cut to their most telling rows unless `all` is set. */
void detail_print_tables(const struct run *run, enum format format, bool all);
void detail_print_timeline(const struct run *run, const struct receipt_style *style);

#endif
