/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Totals and the plugin's own health, in Prometheus's text format. */
#ifndef SRECEIPT_CLI_REPORT_METRICS_H
#define SRECEIPT_CLI_REPORT_METRICS_H

#include "cli/select/query.h"

/* Runs the query, and prints unless it was overtaken. No label has a job, a user or more than a
 * fixed number of values. False if something could not be read. */
bool metrics_report(struct query *query);

#endif
