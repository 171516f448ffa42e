/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Python prints the same traceback for an exception that kills a program and for one that the
 * program catches and logs. They differ in the first frame, which is where the exception stopped
 * rising: outside any function and any `try` if it was not caught. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_PYTHON_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_PYTHON_H

#include <stdbool.h>

enum python_fate {
    PYTHON_MAYBE_CAUGHT,
    PYTHON_OUTERMOST, /* it rose out of every function, but the source cannot be read */
    PYTHON_UNCAUGHT,
};

/* Returns the text of a source file, for the caller to free, or NULL. */
typedef char *source_reader(const char *path);

bool python_is_frame(const char *line);
/* The line that follows the frames, such as "KeyError: 'rate'". */
bool python_is_exception(const char *line);

/* `frame` is a traceback's first. */
enum python_fate python_fate_of(const char *frame, source_reader *read_source);

#endif
