/* The short receipt that goes into a job's output. */
#ifndef SRECEIPT_RECEIPT_H
#define SRECEIPT_RECEIPT_H

#include <stdio.h>

#include "shared/policy.h"
#include "shared/run.h"

/* Plain ASCII in 80 columns, ending in a newline. The caller checks ferror. */
void receipt_write(FILE *out, const struct run *run, const struct policy *policy);

#endif
