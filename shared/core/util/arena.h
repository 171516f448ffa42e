/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory that is freed all at once. A zeroed arena is empty and ready. Not thread-safe. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_ARENA_H
#define SRECEIPT_SHARED_CORE_UTIL_ARENA_H

#include <stddef.h>

#include "shared/core/util/base.h"

#define ARENA_BLOCK_BYTES ((size_t)64 * KIB)

/* Is asked before an arena grows by `bytes`. A refusal is like a lack of memory. */
struct allowance {
    bool (*take)(struct allowance *allowance, size_t bytes);
};

struct arena {
    struct arena_block *blocks;
    size_t used;                 /* of the first block */
    struct allowance *allowance; /* may be NULL */
};

/* If it is set, this is called when memory runs out: for a program that must not take a parser's
 * failure for damage. */
extern void (*arena_on_exhaustion)(void);

/* All of these return NULL when memory runs out. arena_alloc gives zeroed memory. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
char *arena_copy(struct arena *arena, const char *bytes, size_t length); /* adds a NUL */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
/* Returns `items`, or a larger copy of it, with room for one more than `count`. */
void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size);

/* Frees what was allocated, but keeps one block for the next use. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
