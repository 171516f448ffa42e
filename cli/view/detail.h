/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What `show` adds to a receipt: tables of nodes, of each kind of row, and of every figure. */
#ifndef SRECEIPT_CLI_VIEW_DETAIL_H
#define SRECEIPT_CLI_VIEW_DETAIL_H

#include "cli/view/cell.h"
#include "shared/core/capture/rows.h"
#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

#define DETAIL_MAX_COLUMNS 16

/* One with no rows has nothing to show. Its cells are in the arena, and point into the run. */
struct detail {
    const char *subject; /* "nodes", "steps" */
    struct heading headings[DETAIL_MAX_COLUMNS];
    size_t column_count;
    struct cell *cells; /* row after row */
    size_t row_count;
    struct prose footnote; /* says what was left out; empty if nothing was */
};

/* Long tables are cut to their most telling rows unless `all` is set. */
void detail_of_nodes(struct detail *detail, struct arena *arena, const struct run *run, bool all);
void detail_of_rows(struct detail *detail, struct arena *arena, const struct run *run,
                    enum row_kind_id id, bool all);

/* What the table of GPUs has no room for. */
void detail_of_gpu_activity(struct detail *detail, struct arena *arena, const struct run *run,
                            bool all);

/* A row for each figure that is known. */
void detail_of_figures(struct detail *detail, struct arena *arena, const struct run *run);

#endif
