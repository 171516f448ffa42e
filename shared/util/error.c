#include "shared/util/error.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

bool problem_set(struct problem *problem, const char *format, ...)
{
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->text, sizeof problem->text, format, arguments);
    va_end(arguments);
    errno = saved_errno;
    return false;
}

void complain(const struct complaints *complaints, const char *format, ...)
{
    if (!complaints)
        return;
    char message[PATH_MAX + sizeof(struct problem)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    complaints->add(complaints->context, message);
}
