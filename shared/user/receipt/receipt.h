/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The receipt of a run as text, for a job's log and for the terminal alike. */
#ifndef SRECEIPT_SHARED_USER_RECEIPT_RECEIPT_H
#define SRECEIPT_SHARED_USER_RECEIPT_RECEIPT_H

#include <stdio.h>

#include "shared/user/advice/advice.h"
#include "shared/user/diagnose/notes.h"
#include "shared/user/diagnose/verdict.h"
#include "shared/user/receipt/gauges.h"

/* The caller of each checks ferror. All fit in prose_columns(). */

/* Plain ASCII between two rules. That of any run that succeeded gives up rows of brief programs,
 * and then blank lines, to stay within RECEIPT_HEALTHY_LINES. It keeps all its notes and advice.
 * That of a healthy run then gives up gauges too. */
void receipt_write_for_log(FILE *out, const struct run *run, const struct policy *policy,
                           struct history_view earlier);

/* The same in two parts, between which detail can go. */
struct receipt_parts {
    char *figures;   /* the verdict, the facts and the gauges */
    char *notes;     /* and the advice */
    bool is_healthy; /* the run succeeded, and has no notes */
    struct figures_line {
        size_t offset;
        size_t length; /* with what it wraps onto; 0 if it is not there */
    } lines[RANK_COUNT];
};

/* False when memory runs out. They must be freed either way. */
bool receipt_parts_write(struct receipt_parts *parts, const struct run *run,
                         const struct receipt_style *style);
void receipt_parts_free(struct receipt_parts *parts);

/* A healthy run gets a receipt that fits a terminal. */
#define RECEIPT_HEALTHY_LINES 24

/* How many of those lines the two parts leave for detail. */
int64_t receipt_spare_lines(const struct receipt_parts *parts);

/* Takes the least telling of the facts and gauges out of `figures`. False if the rest must stay. */
bool receipt_parts_shorten(struct receipt_parts *parts);

/* The advice among a receipt's notes. */
void receipt_write_next_time(FILE *out, const struct run *run, const struct receipt_style *style);

/* "Help: LINK" if the site has a link and the run gives a reason to need it; else empty. */
struct prose receipt_help(const struct run *run, const struct notes *notes,
                          const struct policy *policy);

/* The short form of advice: the lines to change, if any, and what they rest on. */
void receipt_write_advice(FILE *out, const struct advice *advice);

void receipt_write_gauges(FILE *out, const struct gauges *gauges,
                          const struct receipt_style *style);

/* A line such as "Job 123 (name): COMPLETED". */
void receipt_write_title(FILE *out, const char *what, const char *name, const char *state,
                         enum tone tone, const struct receipt_style *style);

#endif
