/* A job's usage, from the rows that sacct has for its steps. docs/sacct.md has the method. */
#ifndef SRECEIPT_CLI_SACCT_STEPS_H
#define SRECEIPT_CLI_SACCT_STEPS_H

#include "cli/sacct/fields.h"

/* The steps that are listed. The others still count in the totals. */
#define STEPS_LISTED 32

struct step_totals {
    struct node_usage usage; /* of all the job's nodes together */
    struct step_usage listed[STEPS_LISTED];
};

/* `usage.first_seen` must be the job's start. */
void steps_add(struct step_totals *totals, const struct job_row *row);

#endif
