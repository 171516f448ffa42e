/* Receipts as one page on stdout, which needs no script and no other file. */
#ifndef SRECEIPT_CLI_FORMATS_HTML_H
#define SRECEIPT_CLI_FORMATS_HTML_H

#include "shared/receipt/receipt.h"

void html_begin(const struct run *first);
void html_run(const struct run *run, const struct receipt_style *style, bool all);
void html_array(const struct run *runs[], size_t count, const struct receipt_style *style);
void html_end(void);

/* Writes text, which must be inert, so that none of it is markup. */
void html_escape(const char *text);

#endif
