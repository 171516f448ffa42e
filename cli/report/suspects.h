/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes on which several users' runs fail, hang or are slow far more often than the same work
 * is elsewhere. The capitals are constants of suspects.c, which says why this holds its error rate.
 *
 * Each user gives a node one figure x, at most MAX_EXCESS: the share of their runs there that were
 * affected, over the mean share on the other nodes. The user with the largest x is left out. The
 * product of (1 - w + w * x) over the rest, averaged over three weights w, must reach the number of
 * nodes times TEST_COUNT, over SUSPECTS_FALSE_ALARM. The mean x must be FAR_MORE, and the node must
 * pass again without the runs that it shared with a stronger suspect. */
#ifndef SRECEIPT_CLI_REPORT_SUSPECTS_H
#define SRECEIPT_CLI_REPORT_SUSPECTS_H

#include "cli/report/placements.h"

/* The chance that luck makes a report name any node, at most. */
#define SUSPECTS_FALSE_ALARM 0.05

enum symptom {
    SYMPTOM_FAILING,
    SYMPTOM_HANGING,
    SYMPTOM_SLOW,
    SYMPTOM_GPU_FAULT, /* the first that is direct evidence, and takes no test */
    SYMPTOM_COUNT,
};

extern const char *const symptom_words[SYMPTOM_COUNT];

/* Its figures are of the runs that could be compared with the same work elsewhere. */
struct suspect {
    const struct placed_node *node;
    enum symptom symptom;
    int64_t users, users_affected;
    int64_t runs, runs_affected;
    double runs_expected; /* to be affected, at the rates elsewhere */
};

struct suspects {
    struct suspect *items; /* by node, then by symptom */
    size_t count;
    size_t nodes_compared;
    const char
        *slow_together; /* a host list of those that are as slow as their neighbours, or NULL */
};

/* The result points into `placements`, which it sorts. */
struct suspects suspects_among(struct placements *placements);

#endif
