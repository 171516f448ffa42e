/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/error.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

bool error_set(struct error *error, const char *format, ...)
{
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    return false;
}

void warning_add(const struct warnings *warnings, const char *format, ...)
{
    if (!warnings)
        return;
    char message[PATH_MAX + sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    warnings->add(warnings->context, message);
}
