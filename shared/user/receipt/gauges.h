/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asked against used, for each resource, in words that any output can lay out. */
#ifndef SRECEIPT_SHARED_USER_RECEIPT_GAUGES_H
#define SRECEIPT_SHARED_USER_RECEIPT_GAUGES_H

#include "shared/core/config/policy.h"
#include "shared/user/advice/advice.h"
#include "shared/user/run/cost.h"
#include "shared/user/run/run.h"
#include "shared/user/text/human.h"
#include "shared/user/text/prose.h"

/* The indent and the label before a fact or a gauge. */
#define RECEIPT_LABEL_COLUMNS 10

static inline size_t style_fact_columns(void)
{
    return prose_columns() - RECEIPT_LABEL_COLUMNS;
}

/* How a receipt is to look. */
struct receipt_style {
    const struct policy *policy;
    enum charset charset; /* of users' text */
    bool blocks;          /* bars of UTF-8 blocks */
    bool colour;
    time_t now;
    struct history_view earlier; /* runs of the same kind of work, for the advice; may be empty */
};

/* The order in which lines leave a healthy run's receipt that is too long. */
enum gauge_rank {
    RANK_ALWAYS_SHOWN,
    RANK_MEMORY_KINDS,
    RANK_SCRIPT,
    RANK_WHO,
    RANK_GPU_WORK,
    RANK_WAITS,
    RANK_FUNCTIONS,
    RANK_IO,
    RANK_COMPUTING,
    RANK_LOG,
    RANK_WHEN,
    RANK_CLASSES,
    RANK_WHERE,
    RANK_COUNT,
};

struct gauge {
    const char *label;
    maybe_real ratio; /* for a bar */
    struct prose prose;
    enum gauge_rank rank;
    bool is_of_the_profile;
};

#define GAUGES_MAX 12

struct gauges {
    size_t count;
    struct gauge items[GAUGES_MAX];
};

/* The last is the line on cost and energy, which depends on the site's prices. */
void gauges_of(struct gauges *gauges, const struct run *run, const struct policy *policy);

/* The line on cost and energy. Returns its label. `line` stays empty if there is nothing to say. */
const char *cost_line_describe(struct prose *line, const struct run *run,
                               const struct policy *policy);

/* The same for several runs together. */
const char *cost_line_describe_total(struct prose *line, const struct cost *total,
                                     const struct price *price);

/* Who ran a job, where, when and with which files, as gauges that have no bar. */
void facts_of(struct gauges *facts, const struct run *run, const struct receipt_style *style);

#endif
