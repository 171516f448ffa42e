/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Two runs side by side, and what changed from the first to the second. */
#ifndef SRECEIPT_CLI_VIEW_COMPARISON_H
#define SRECEIPT_CLI_VIEW_COMPARISON_H

#include "cli/view/columns.h"
#include "cli/view/scaling.h"
#include "shared/user/text/prose.h"

#define COMPARISON_MAX_ASPECTS 32

enum topic {
    TOPIC_OUTCOME,
    TOPIC_REQUEST,
    TOPIC_NODES,
    TOPIC_PROGRAMS,
    TOPIC_TIME,
    TOPIC_USE,
    TOPIC_SCALING,
    TOPIC_COUNT,
};

/* "Outcome", "Request" and so on. */
extern const char *const topic_labels[TOPIC_COUNT];

/* One column of both runs. A measurement has changed only if both runs have it, and by more than
 * like runs differ. */
struct aspect {
    enum topic topic;
    const char *label;
    const struct column *column;
    struct cell cells[2];
    bool has_changed;
};

/* The programs of one name. One of the two is NULL if that run had none. */
struct program_pair {
    const char *name;
    const struct program_usage *programs[2];
};

struct comparison {
    const struct run *runs[2];
    struct aspect aspects[COMPARISON_MAX_ASPECTS]; /* those that either run has */
    size_t aspect_count;
    struct program_pair *pairs;
    size_t pair_count;
    struct scaling scaling;
    struct prose changes[TOPIC_COUNT]; /* inert ASCII; empty where nothing changed */
};

/* The comparison points into the runs and the arena. */
void comparison_of(struct comparison *comparison, struct arena *arena, const struct run *first,
                   const struct run *second);

/* Such as "-40%" or "3.1x" for an amount that has changed, "changed" for any other; else empty. */
struct short_text aspect_change(const struct aspect *aspect);

#endif
