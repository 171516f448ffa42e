/* Errors as text, for the caller to show or log. */
#ifndef SRECEIPT_SHARED_UTIL_ERROR_H
#define SRECEIPT_SHARED_UTIL_ERROR_H

#include <stdbool.h>

#include "shared/util/base.h"

struct problem {
    char text[512];
};

/* Sets the text and returns false, so that `return problem_set(...)` ends a failing function.
 * Keeps errno. */
bool problem_set(struct problem *problem, const char *format, ...) PRINTF_LIKE(2, 3);

/* Where work that carries on after a fault reports it. `message` may hold users' bytes. */
struct complaints {
    void (*add)(void *context, const char *message);
    void *context;
};

/* Formats a message for `complaints`, which may be NULL. */
void complain(const struct complaints *complaints, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
