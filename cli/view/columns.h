/* The columns of `list`: one table behind -o, --sort and the help. */
#ifndef SRECEIPT_CLI_VIEW_COLUMNS_H
#define SRECEIPT_CLI_VIEW_COLUMNS_H

#include "cli/view/table.h"
#include "shared/run/run.h"

struct column {
    const char *name;
    const char *alias; /* sacct's name for it, or NULL */
    struct heading heading;
    size_t offset;                                 /* of the run's member, unless there is */
    struct cell (*compute)(const struct run *run); /* this */
};

/* By name, alias or key, in any case. NULL if there is none. */
const struct column *column_named(const char *name);
struct cell column_cell(const struct column *column, const struct run *run);
void columns_print_names(FILE *out);

#endif
