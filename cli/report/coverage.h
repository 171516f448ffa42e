/* Which runs a report is of, and which it could not see. */
#ifndef SRECEIPT_CLI_REPORT_COVERAGE_H
#define SRECEIPT_CLI_REPORT_COVERAGE_H

#include "cli/select/query.h"
#include "shared/text/prose.h"

/* Sentences such as "Runs from 2025-06-01 00:00 of the 3 users whose captures you may read." */
struct prose coverage_of(const struct query *query, bool found_runs);

/* Whether runs that the query asked for may be missing, though nothing failed. */
bool coverage_is_partial(const struct query *query);

#endif
