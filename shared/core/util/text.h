/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Searches in text that the C library lacks. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_TEXT_H
#define SRECEIPT_SHARED_CORE_UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a list with commas has the item, which is `length` bytes long. `compare` is strncmp or
 * strncasecmp. A NULL list has nothing, and no list has an empty item. */
bool list_has_by(const char *list, const char *item, size_t length,
                 int (*compare)(const char *, const char *, size_t));

/* The same for a whole text, with its case. NULL is in no list. */
bool list_has(const char *list, const char *item);

/* Whether the first `length` bytes of `text` end so. */
bool ends_with(const char *text, size_t length, const char *ending);

#endif
