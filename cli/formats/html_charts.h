/* A page's charts, as inline SVG. */
#ifndef SRECEIPT_CLI_FORMATS_HTML_CHARTS_H
#define SRECEIPT_CLI_FORMATS_HTML_CHARTS_H

#include "shared/run/run.h"

/* The charts of the first few nodes and the fullest, or of `all`. */
void html_print_timeline(const struct run *run, bool all);

#endif
