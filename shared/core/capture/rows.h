/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kinds of row that a node's usage has lists of: GPUs, steps and programs. One descriptor of
 * each serves the writer, the parser, copies, JSON and the tables of detail. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_ROWS_H
#define SRECEIPT_SHARED_CORE_CAPTURE_ROWS_H

#include <stdio.h>

#include "shared/core/capture/key.h"
#include "shared/core/capture/usage.h"

enum row_kind_id {
    ROWS_GPUS,
    ROWS_STEPS,
    ROWS_PROGRAMS,
    ROW_KIND_COUNT,
};

/* A row holds no pointers, so its keys are of any type but KEY_TEXT. */
struct row_kind {
    const char *name;     /* the key of its lines in a capture */
    const char *plural;   /* what people call them */
    const char *json_key; /* of its array */
    struct key_table keys;
    size_t size;
    size_t items_offset; /* in struct node_usage, like the next */
    size_t count_offset;
    /* The columns of its table, by their keys' names. "node" is the node that the row is from, and
     * "result" puts oom_kills, signal and exit into words. */
    const char *columns;
    size_t min_shown; /* fewer rows than this say nothing new, and get no table */
};

extern const struct row_kind row_kinds[ROW_KIND_COUNT];

struct rows {
    const struct row_kind *kind;
    const void *items;
    size_t count;
};

struct rows rows_of(const struct node_usage *usage, const struct row_kind *kind);
void rows_set(struct node_usage *usage, struct rows rows);
const void *rows_at(struct rows rows, size_t index);

/* Writes a line for each row. */
void rows_write(FILE *out, struct rows rows);

#endif
