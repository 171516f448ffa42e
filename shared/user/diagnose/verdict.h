/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a run worked, and if not, why. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_VERDICT_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_VERDICT_H

#include <time.h>

#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

/* Both texts are ASCII, with users' text made inert. */
struct verdict {
    enum tone tone;
    struct prose prose;
    struct prose quote; /* from the log, if log_quote() has read it */
};

struct verdict verdict_of(const struct run *run);

/* Its prose without the words that lead to the quote. */
struct prose verdict_without_quote(const struct run *run);

#endif
