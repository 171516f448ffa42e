/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to ask for next time, in the form that the job used. docs/advice.md has the rules. */
#ifndef SRECEIPT_SHARED_USER_ADVICE_ADVICE_H
#define SRECEIPT_SHARED_USER_ADVICE_ADVICE_H

#include "shared/user/advice/suggestion.h"

/* "Memory", "Time" and so on. */
const char *resource_label(enum resource resource);

/* When memory runs out, the advice rests on no run, and so changes nothing. */
void advice_from(struct advice *advice, const struct advice_input *input);

/* Adds a sentence on what the lines rest on, such as "Based on 12 runs." */
void advice_describe_basis(struct prose *prose, const struct advice *advice);

#define ATTEMPT_COUNT 3

/* Requests for a workflow engine, which tries a task again if it is killed: the advice, then
 * double, then four times or the most that any run had, whichever is more. So a task that lived
 * with the old request still does. None is above a known cap. All are 0 where the request is best
 * left as it is. */
struct attempts {
    int64_t node_mib[ATTEMPT_COUNT];
    int64_t minutes[ATTEMPT_COUNT];
};

struct attempts attempts_of(const struct advice *advice, const struct run *model);

#endif
