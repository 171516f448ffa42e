/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Suspect nodes as a table, in any format. */
#ifndef SRECEIPT_CLI_REPORT_SUSPECT_TABLE_H
#define SRECEIPT_CLI_REPORT_SUSPECT_TABLE_H

#include "cli/formats/formats.h"
#include "cli/report/suspects.h"

/* Prints them in a table that has its format and look. */
void suspects_print_table(const struct suspects *suspects, struct table table);

/* What was found, and by which test. */
struct prose suspects_caption(const struct suspects *suspects);

#endif
