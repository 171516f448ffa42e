/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that a run has one value of. One table is behind -o, --sort, CSV, the keys of JSON, and the
 * help. */
#ifndef SRECEIPT_CLI_VIEW_COLUMNS_H
#define SRECEIPT_CLI_VIEW_COLUMNS_H

#include "cli/view/cell.h"
#include "shared/user/run/run.h"

enum column_places {
    COLUMN_ON_REQUEST = 0,
    COLUMN_IN_JSON = 1 << 0,      /* of `list` and `show` */
    COLUMN_IN_FULL_JSON = 1 << 1, /* of `show` */
    COLUMN_IN_CSV = 1 << 2,       /* after the columns that CSV has always had */
};

struct column {
    const char *name; /* for -o; NULL for one that is chosen by its key alone */
    struct heading heading;
    unsigned places; /* of enum column_places */
    size_t offset;   /* of the run's member, unless there is `compute` */
    enum unit unit;  /* of that member; UNIT_NONE for text, or for a ratio that is held as one */
    struct cell (*compute)(const struct run *run);
};

struct columns {
    const struct column *items;
    size_t count;
};

struct columns columns_all(void);

/* By name, by key, or by sacct's name for it, in any case. NULL if there is none. */
const struct column *column_named(const char *name);
struct cell column_cell(const struct column *column, const struct run *run);
void columns_print_names(FILE *out);

#endif
