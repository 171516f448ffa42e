/* The style sheet and the script of the site's page. */
#ifndef SRECEIPT_CLI_REPORT_PAGE_LOOK_H
#define SRECEIPT_CLI_REPORT_PAGE_LOOK_H

#include "cli/formats/html_page.h"

extern const struct html_extras page_look;

#endif
