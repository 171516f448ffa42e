/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any number of runs, to be printed in the order of some columns and then of their starts. Memory
 * holds only what they are sorted by. The runs are put aside as summaries; see
 * shared/user/run/summary.h.
 */
#ifndef SRECEIPT_CLI_VIEW_SORTED_RUNS_H
#define SRECEIPT_CLI_VIEW_SORTED_RUNS_H

#include "cli/env/temp_file.h"
#include "cli/view/columns.h"
#include "shared/core/encoding/members.h"

/* Set the first three members, and leave the others zeroed. */
struct sorted_runs {
    const struct column *const *keys;
    const bool *descending;
    size_t key_count;

    size_t count;
    struct buffer rows;
    struct spill summaries;
    struct encoder summary;
    struct arena of_texts;
    void *texts; /* a tree, with each text that a key has had */
    struct arena of_run;
    struct run run;
};

void sorted_runs_add(struct sorted_runs *runs, const struct run *run);
void sorted_runs_sort(struct sorted_runs *runs);

/* The run lasts until the next call. */
const struct run *sorted_runs_at(struct sorted_runs *runs, size_t index);

void sorted_runs_free(struct sorted_runs *runs);

#endif
