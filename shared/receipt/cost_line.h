/* A receipt's line on cost and energy. */
#ifndef SRECEIPT_SHARED_RECEIPT_COST_LINE_H
#define SRECEIPT_SHARED_RECEIPT_COST_LINE_H

#include "shared/config/policy.h"
#include "shared/receipt/gauges.h"

/* Adds nothing if there is nothing to say. */
void cost_line_add(struct gauges *gauges, const struct run *run, const struct policy *policy);

#endif
