/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running job's figures as of this moment, where a look can do the job no harm. */
#ifndef SRECEIPT_CLI_READ_LOOK_H
#define SRECEIPT_CLI_READ_LOOK_H

#include "cli/read/collection.h"
#include "cli/read/look_step.h"

/* A node's usage, now and about a minute ago. */
struct node_change {
    const struct node_usage *earlier; /* all zero for the run's start */
    const struct node_usage *latest;
};

/* Set `goes_on` for more than one look, and leave the rest zeroed. */
struct look {
    bool goes_on;
    struct look_step step;
    int64_t may_start_at;
    int64_t failures;       /* of the last steps in a row */
    struct error refusal;   /* why the last step gave nothing */
    maybe_int time_limit_s; /* the controller's, which may have changed since the start */
    int64_t naming_deadline;

    /* What the last look found, for as long as its collection lasts. */
    struct node_change *changes;
    size_t change_count;
    struct error lack; /* why some or all figures are not of this moment; empty if they are */
    bool is_spaced;    /* the step could not stay, so the next look is a while away */
    bool keeps_last;   /* it is not yet time for the next, and the last is newer than the store */
    bool is_ending;
    bool has_left_slurm;
};

/* Copies the runs of `stored` to `shown`. If they are one job's, and it runs, the last is brought
 * up to date. */
void look_into(struct look *look, struct collection *stored, struct collection *shown);

void look_end(struct look *look);

#endif
