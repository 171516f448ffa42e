/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each user's kinds of work, with enough of their runs to advise on those that lose most. */
#ifndef SRECEIPT_CLI_REPORT_SAVINGS_H
#define SRECEIPT_CLI_REPORT_SAVINGS_H

#include "cli/report/tally.h"
#include "shared/user/advice/advice.h"
#include "shared/user/history/history.h"

/* Advice from a store rests on the last so many days of the period, as that of `advise` does. */
#define SAVINGS_DAYS 30

/* A tally by kind of work. Its memory is bounded: of many thousand kinds it keeps those that lost
 * most. Use tally_sort and tally_free on it. */
struct tally savings_begin(void);

/* Lets advice on one of that tally's groups rest on `run`, which must not be a summary. */
void savings_add(struct tally *kinds, struct group *kind, const struct run *run);

/* Says that not every run of those days was added, so that advice needs the stored histories. */
void savings_doubt(const struct tally *kinds);

/* The newest of those runs that has ended; NULL if there is none. */
const struct run *savings_model(const struct group *kind);

/* What `advise` would say, with the safe margin. history.h says which runs it rests on. False if
 * there is no model, or if the runs have only a name in common. */
bool savings_advise(struct advice *advice, const struct group *kind);

#endif
