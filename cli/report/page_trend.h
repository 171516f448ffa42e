/* The page's charts of use and waste over time. */
#ifndef SRECEIPT_CLI_REPORT_PAGE_TREND_H
#define SRECEIPT_CLI_REPORT_PAGE_TREND_H

#include "cli/report/overview.h"

/* A column stands for an hour, a day, a week or a month, whichever keeps them few. */
void page_print_trend(const struct overview *overview);

#endif
