/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_ARRAY_BYTES 256

struct arena_block {
    struct arena_block *next;
    size_t size;
    max_align_t bytes[];
};

void (*arena_on_exhaustion)(void);

static void *exhausted(void)
{
    if (arena_on_exhaustion)
        arena_on_exhaustion();
    return NULL;
}

static size_t aligned(size_t size)
{
    return (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
}

static void *take(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = aligned(size);
    if (!arena->blocks || size > arena->blocks->size - arena->used) {
        size_t block_size = size > ARENA_BLOCK_BYTES ? size : ARENA_BLOCK_BYTES;
        if (arena->allowance && !arena->allowance->take(arena->allowance, block_size))
            return NULL;
        struct arena_block *block = malloc(sizeof *block + block_size);
        if (!block)
            return exhausted();
        block->next = arena->blocks;
        block->size = block_size;
        arena->blocks = block;
        arena->used = 0;
    }
    char *start = (char *)arena->blocks->bytes + arena->used;
    arena->used += size;
    return start;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total = 0;
    void *memory = __builtin_mul_overflow(count, size, &total) ? NULL : take(arena, total);
    return memory ? memset(memory, 0, total) : NULL;
}

char *arena_copy(struct arena *arena, const char *bytes, size_t length)
{
    char *copy = take(arena, length + 1);
    if (!copy)
        return NULL;
    memcpy(copy, bytes, length);
    copy[length] = '\0';
    return copy;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return exhausted();
    char *copy = arena_copy(arena, text, (size_t)length);
    free(text);
    return copy;
}

/* What was taken last can grow where it is, if its block has room. */
static bool grow_in_place(struct arena *arena, const char *items, size_t size, size_t larger_size)
{
    size_t more = aligned(larger_size) - aligned(size);
    if (!arena->blocks || items + aligned(size) != (char *)arena->blocks->bytes + arena->used ||
        more > arena->blocks->size - arena->used)
        return false;
    arena->used += more;
    return true;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count && grow_in_place(arena, items, count * size, (count + 1 + count / 4) * size)) {
        *capacity = count + 1 + count / 4;
        return items;
    }
    size_t larger_capacity = count ? 2 * count : 1 + FIRST_ARRAY_BYTES / size;
    void *larger = take(arena, larger_capacity * size);
    if (!larger)
        return NULL;
    *capacity = larger_capacity;
    return count ? memcpy(larger, items, count * size) : larger;
}

void arena_reset(struct arena *arena)
{
    while (arena->blocks && arena->blocks->next) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    arena->used = 0;
}

void arena_free(struct arena *arena)
{
    arena_reset(arena);
    free(arena->blocks);
    arena->blocks = NULL;
}
