/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Errors as text, for the caller to show or log. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_ERROR_H
#define SRECEIPT_SHARED_CORE_UTIL_ERROR_H

#include <stdbool.h>

#include "shared/core/util/base.h"

struct error {
    char text[512];
};

/* Sets the text and returns false, so that `return error_set(...)` ends a failing function.
 * Keeps errno. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Where work that carries on after a fault reports it. `message` may hold users' bytes. */
struct warnings {
    void (*add)(void *context, const char *message);
    void *context;
};

/* Formats a message for `warnings`, which may be NULL. */
void warning_add(const struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
