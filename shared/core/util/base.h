/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Constants and small helpers that every part uses. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_BASE_H
#define SRECEIPT_SHARED_CORE_UTIL_BASE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first_index) \
    __attribute__((format(printf, format_index, first_index)))

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define USEC_PER_SEC INT64_C(1000000)
#define SEC_PER_DAY INT64_C(86400)

static inline int64_t min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int compare_numbers(int64_t a, int64_t b)
{
    return a < b ? -1 : a > b;
}

/* NULL equals nothing. */
static inline bool text_is(const char *text, const char *other)
{
    return text && other && *text == *other && strcmp(text, other) == 0;
}

/* What follows `prefix` in `text`, or NULL if it does not start so. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return *text == *prefix && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

#endif
