/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/text/prose.h"

#include <stdarg.h>

static size_t line_columns = PROSE_COLUMNS;

size_t prose_columns(void)
{
    return line_columns;
}

void prose_set_columns(size_t columns)
{
    line_columns = (size_t)max(PROSE_MIN_COLUMNS, min(PROSE_COLUMNS, (int64_t)columns));
}

void prose_add(struct prose *prose, const char *format, ...)
{
    size_t length = strlen(prose->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prose->text + length, sizeof prose->text - length, format, arguments);
    va_end(arguments);
}

/* No character takes more columns than bytes, so counting bytes never overruns a line. */
void prose_write(FILE *out, const char *first, const char *rest, const char *text)
{
    size_t room = line_columns - strlen(rest);
    for (const char *prefix = first; *text; prefix = rest) {
        size_t length = strcspn(text, "\n");
        if (length > room) {
            const char *space = memrchr(text, ' ', room + 1);
            /* A figure stays with its unit. */
            if (space && space > text && space[-1] >= '0' && space[-1] <= '9' && space[1] >= 'A' &&
                space[1] <= 'Z' && memrchr(text, ' ', (size_t)(space - text)))
                space = memrchr(text, ' ', (size_t)(space - text));
            length = space ? (size_t)(space - text) : strcspn(text, " \n");
        }
        fprintf(out, "%s%.*s\n", prefix, (int)length, text);
        text += length + strspn(text + length, " \n");
    }
}
