/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's record: the Key=Value pairs of `scontrol show job`, in order. */
#ifndef SRECEIPT_SHARED_CORE_SLURM_RECORD_H
#define SRECEIPT_SHARED_CORE_SLURM_RECORD_H

#include <stdbool.h>
#include <stddef.h>

#include "shared/core/util/arena.h"

struct field {
    const char *key;
    const char *value; /* as the user typed it: escaping is the writer's and parser's business */
    bool starts_line;
};

struct record {
    struct field *fields;
    size_t count;
    size_t capacity;
};

/* The first value of `key`, or NULL. */
const char *record_get(const struct record *record, const char *key);

/* These keep the pointers that they are given, and return false when memory runs out. */
bool record_append(struct record *record, struct arena *arena, struct field field);
/* Replaces the first value of `key`, or appends the key on a line of its own. */
bool record_set(struct record *record, struct arena *arena, const char *key, const char *value);
/* A copy whose fields can be set without changing the original. */
bool record_clone(struct record *copy, struct arena *arena, const struct record *original);

#endif
