/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_tail.h"

#include <ctype.h>
#include <unistd.h>

/* The end of one long line, or a progress bar's, is read from where it was last redrawn. */
static const char *first_whole_line(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\n' || text[i] == '\r')
            return text + i + 1;
    return text + length;
}

struct log_tail log_tail_read(int fd, int64_t start, int64_t end)
{
    static char bytes[LOG_TAIL_BYTES];
    int64_t from = max(start, end - LOG_TAIL_BYTES);
    size_t length = (size_t)max(0, pread(fd, bytes, (size_t)max(0, end - from), from));
    const char *text = from > start ? first_whole_line(bytes, length) : bytes;
    return (struct log_tail){text, (size_t)(bytes + length - text), from + (text - bytes)};
}

/* Binary data says nothing. Bytes beyond ASCII may be those of any language. */
static bool is_text(const char *bytes, size_t length)
{
    size_t controls = 0;
    for (size_t i = 0; i < length; i++)
        controls +=
            iscntrl((unsigned char)bytes[i]) && (!bytes[i] || !strchr("\t\033\b\a", bytes[i]));
    return controls == 0;
}

size_t log_tail_last_lines(const struct log_tail *tail, struct log_span lines[LOG_LAST_LINES])
{
    size_t count = 0;
    bool in_receipt = false;
    struct log_span span;
    for (size_t start = 0; log_next_line(tail->text, tail->length, &start, &span);) {
        struct log_line line;
        log_line_read(&line, tail->text + span.offset, span.length);
        in_receipt |= log_line_opens_receipt(&line);
        if (log_line_closes_receipt(&line)) {
            in_receipt = false;
            count = 0;
        } else if (!in_receipt && log_line_says_something(&line) &&
                   is_text(tail->text + span.offset, span.length)) {
            if (count == LOG_LAST_LINES)
                memmove(lines, lines + 1, --count * sizeof *lines);
            lines[count++] = span;
        }
    }
    return count;
}
