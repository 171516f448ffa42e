/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Visits take turns, so with many CPUs their length sets a scan's. A visitor can put a part of its
 * work off to a second visit. Those take turns too, but go on beside other threads' first ones. */
#ifndef SRECEIPT_CLI_READ_SECOND_VISIT_H
#define SRECEIPT_CLI_READ_SECOND_VISIT_H

#include "shared/user/run/run.h"

/* For a visitor, with the run that it was given. `visit` must share no data with first visits. */
void second_visit_ask(void (*visit)(void *context, const struct run *run), void *context,
                      const struct run *run);

/* Between these two, the calling thread's second visits wait. Elsewhere they are made at once. */
void second_visits_hold(void);
void second_visits_make(void);

#endif
