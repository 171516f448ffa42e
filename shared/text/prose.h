/* Paragraphs for 80 columns. */
#ifndef SRECEIPT_SHARED_TEXT_PROSE_H
#define SRECEIPT_SHARED_TEXT_PROSE_H

#include <stdio.h>

#include "shared/util/base.h"

#define PROSE_COLUMNS 80

/* A zeroed one is empty. What does not fit is cut. */
struct prose {
    char text[768];
};

void prose_add(struct prose *prose, const char *format, ...) PRINTF_LIKE(2, 3);

/* Wraps `text`, which must be inert, between words. The first line starts with `first` and the
 * others with `rest`, which must be as wide. */
void prose_write(FILE *out, const char *first, const char *rest, const char *text);

#endif
