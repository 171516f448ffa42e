/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which runs a report is of, and which it could not see. */
#ifndef SRECEIPT_CLI_REPORT_COVERAGE_H
#define SRECEIPT_CLI_REPORT_COVERAGE_H

#include "cli/report/sums.h"
#include "cli/select/query.h"
#include "shared/user/text/prose.h"

/* Sentences such as "Runs from 2025-06-01 00:00 of the 3 users whose captures you may read." */
struct prose coverage_of(const struct query *query, bool found_runs);

/* Only the sentences on pruned runs, each after a space. */
void coverage_add_pruned(struct prose *prose, const struct query *query);

/* A sentence after a space, if any file or run was bad. */
void coverage_add_left_out(struct prose *prose, const struct query *query);

/* A sentence after a space, if sreceipt did not measure all the runs itself. */
void coverage_add_approximate(struct prose *prose, const struct sums *total);

/* Says so on stderr, if runs that the query asked for may be missing though nothing failed. */
void coverage_warn(const struct query *query, bool found_runs);

#endif
