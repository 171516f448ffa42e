/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Paragraphs, wrapped for 80 columns or a narrower terminal. */
#ifndef SRECEIPT_SHARED_USER_TEXT_PROSE_H
#define SRECEIPT_SHARED_USER_TEXT_PROSE_H

#include <stdio.h>

#include "shared/core/util/base.h"

#define PROSE_COLUMNS 80
#define PROSE_MIN_COLUMNS 40

/* The width of all that this process writes for people. It stays between those two. */
size_t prose_columns(void);
void prose_set_columns(size_t columns);

/* A zeroed one is empty. What does not fit is cut. */
struct prose {
    char text[768];
};

void prose_add(struct prose *prose, const char *format, ...) PRINTF_LIKE(2, 3);

/* Wraps `text`, which must be inert, between words and at newlines. The first line starts with
 * `first` and the others with `rest`, which must be as wide. */
void prose_write(FILE *out, const char *first, const char *rest, const char *text);

#endif
