/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The things about a run that its owner should know, costliest first. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_NOTES_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_NOTES_H

#include "shared/core/config/policy.h"
#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

/* There is room for every note at once. A receipt in text shows only the first few. */
#define NOTES_MAX 64
#define NOTES_IN_RECEIPT 5

struct note {
    const char *id;     /* stable, for scripts */
    double cost;        /* in CPU-hours, or what is worth as much */
    struct prose prose; /* ASCII, with users' text made inert */
};

struct notes {
    size_t count;
    struct note items[NOTES_MAX];
};

void notes_of(struct notes *notes, const struct run *run, const struct policy *policy);

#endif
