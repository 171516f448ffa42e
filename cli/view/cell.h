/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One value in a table, with the type that says how each format prints it. */
#ifndef SRECEIPT_CLI_VIEW_CELL_H
#define SRECEIPT_CLI_VIEW_CELL_H

#include "shared/core/capture/key.h"
#include "shared/user/text/human.h"

/* Those that show a stored unit have its value, so that a static table can turn one into the other.
 */
enum cell_type {
    CELL_TEXT = UNIT_NONE,
    CELL_NUMBER = UNIT_NUMBER, /* with no separators */
    CELL_COUNT = UNIT_COUNT,
    CELL_BYTES = UNIT_BYTES,
    CELL_SECONDS = UNIT_SECONDS,
    CELL_MOMENT = UNIT_MOMENT,
    CELL_CPU_SECONDS = UNIT_MICROSECONDS,
    CELL_RATIO = UNIT_PERMILLE,
    CELL_JOULES = UNIT_MILLIJOULES,
    CELL_STATE = UNIT_KINDS,
    CELL_ID,    /* text that sorts by its numbers, and that no user typed */
    CELL_HOURS, /* or another such amount */
    CELL_MONEY,
    CELL_FLAG, /* 0 or 1 */
};

struct heading {
    const char *key; /* for CSV and JSON */
    const char *title;
    enum cell_type type;
};

/* A zeroed cell is unknown. Which member holds the value depends on the type. */
struct cell {
    const char *text;
    struct short_text own_text; /* if `text` is NULL */
    maybe_int whole;
    maybe_real real; /* ratios, hours, money, CPU seconds and joules */
};

#define CELL_TYPE_OF(unit) ((enum cell_type)(unit))

struct cell cell_of_number(maybe_int number, enum unit unit);
/* The member of `owner` that `key` describes. The cell may point into `owner`. */
struct cell cell_of_key(const struct key *key, const void *owner);

/* Numbers are set to the right. */
bool cell_type_is_numeric(enum cell_type type);

/* NULL unless it holds text. */
const char *cell_text(const struct cell *cell);
bool cell_is_known(const struct cell *cell);

/* What is unknown is least. */
int cell_compare(const struct cell *a, const struct cell *b);

/* As people read it, inert, and cut to `columns`. What is unknown is "-". */
struct inert_text cell_for_people(const struct cell *cell, enum cell_type type, size_t columns);

#endif
