/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the counts in a job's log say of its time limit, in words. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_FORECAST_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_FORECAST_H

#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

/* Whether a job that still runs will reach the end of its count within its limit. */
enum forecast {
    FORECAST_NONE,
    FORECAST_IN_TIME,
    FORECAST_CLOSE,
    FORECAST_TOO_LATE,
};

/* For JSON. The first is NULL. */
extern const char *const forecast_words[];

enum forecast forecast_of(const struct run *run);

/* Adds, after a space, how far the run got and what follows. False if its log does not say. */
bool forecast_explain(struct prose *prose, const struct run *run);

/* An estimate, without the digits that would claim too much. */
struct short_text forecast_duration(int64_t seconds);

#endif
