/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers that may be unknown. A zeroed one is unknown, so a zeroed struct claims nothing. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_MAYBE_H
#define SRECEIPT_SHARED_CORE_UTIL_MAYBE_H

#include <stdbool.h>
#include <stdint.h>

/* A run is mostly these, and padding would be nearly half of the memory that a wide job takes. */
typedef struct __attribute__((packed)) {
    int64_t value;
    bool known;
} maybe_int;

typedef struct {
    double value;
    bool known;
} maybe_real;

#define UNKNOWN_INT ((maybe_int){0, false})
#define UNKNOWN_REAL ((maybe_real){0, false})

static inline maybe_int known_int(int64_t value)
{
    return (maybe_int){value, true};
}

static inline maybe_real known_real(double value)
{
    return (maybe_real){value, true};
}

static inline int64_t int_or(maybe_int number, int64_t otherwise)
{
    return number.known ? number.value : otherwise;
}

/* The sum of those that are known; unknown if neither is, or if it overflows. */
static inline maybe_int maybe_add(maybe_int a, maybe_int b)
{
    int64_t sum = 0;
    if ((!a.known && !b.known) || __builtin_add_overflow(int_or(a, 0), int_or(b, 0), &sum))
        return UNKNOWN_INT;
    return known_int(sum);
}

/* The larger of those that are known. */
static inline maybe_int maybe_max(maybe_int a, maybe_int b)
{
    return !a.known || (b.known && b.value > a.value) ? b : a;
}

#endif
