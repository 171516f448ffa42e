/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A preloaded library that asks fault_sweep before each allocation, also for those in libc. */
#include "tests/cluster/no_memory.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

/* These run before a sanitizer is ready. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))

void *wrap_malloc(size_t size) __asm__("malloc");
void *wrap_calloc(size_t count, size_t size) __asm__("calloc");
void *wrap_realloc(void *old, size_t size) __asm__("realloc");

/* dlsym may itself allocate, and copes with a failure. */
EARLY static bool may_allocate(void **real, const char *name)
{
    static volatile bool is_looking;
    if (!*real && !is_looking) {
        is_looking = true;
        *real = dlsym(RTLD_NEXT, name);
        is_looking = false;
    }
    return *real && syscall(ALLOCATION_CALL, 0) >= 0;
}

EARLY void *wrap_malloc(size_t size)
{
    static __typeof__(wrap_malloc) *real;
    return may_allocate((void **)&real, "malloc") ? real(size) : NULL;
}

EARLY void *wrap_calloc(size_t count, size_t size)
{
    static __typeof__(wrap_calloc) *real;
    return may_allocate((void **)&real, "calloc") ? real(count, size) : NULL;
}

EARLY void *wrap_realloc(void *old, size_t size)
{
    static __typeof__(wrap_realloc) *real;
    return may_allocate((void **)&real, "realloc") ? real(old, size) : NULL;
}
