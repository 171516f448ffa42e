/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/lines.h"

#include "shared/core/capture/escape.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
/* Follows a line's newline, in place of the bytes that tidying took out of the line. */
#define PADDING '\r'

/* Tabs and the no-break spaces of web pages become spaces; byte order marks and blanks at the end
 * go. Returns the line's new end. */
static char *tidy_line(char *line, const char *end)
{
    char *to = line;
    for (const char *from = line; from < end;) {
        if (after_prefix(from, BYTE_ORDER_MARK)) {
            from += strlen(BYTE_ORDER_MARK);
        } else if (after_prefix(from, NO_BREAK_SPACE)) {
            from += strlen(NO_BREAK_SPACE);
            *to++ = ' ';
        } else {
            *to++ = (char)(*from == '\t' ? ' ' : *from);
            from++;
        }
    }
    while (to > line && to[-1] == ' ')
        to--;
    return to;
}

/* CRLF and CR become LF. Each line still starts where it did, so that an offset in the copy is one
 * in the original. Returns the new length. */
static size_t tidy(char *text)
{
    for (char *line = text;;) {
        char *end = line + strcspn(line, "\r\n");
        bool is_last = !*end;
        char *next = end + (after_prefix(end, "\r\n") ? 2 : 1);
        end = tidy_line(line, end);
        if (is_last) {
            *end = '\0';
            return (size_t)(end - text);
        }
        *end++ = '\n';
        memset(end, PADDING, (size_t)(next - end));
        line = next;
    }
}

static bool is_tidy(const char *text, size_t length)
{
    for (const char *odd = "\r\t\xc2\xef"; *odd; odd++)
        if (memchr(text, *odd, length))
            return false;
    return !strstr(text, " \n") && (length == 0 || text[length - 1] != ' ');
}

bool lines_open(struct lines *lines, struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_copy(arena, text, length);
    if (!copy)
        return false;
    if (!is_tidy(copy, length))
        length = tidy(copy);
    *lines = (struct lines){.start = copy, .rest = copy, .end = copy + length};
    lines_next(lines);
    return true;
}

void lines_drop(struct lines *lines, size_t count)
{
    while (lines->text[count] == ' ')
        count++;
    lines->text += count;
    lines->length -= count;
    lines->indent += count;
}

/* A line that has been passed before, from a bookmark, already ends in a NUL. */
void lines_next(struct lines *lines)
{
    char *start = lines->rest;
    while (start < lines->end && *start == PADDING)
        start++;
    if (start >= lines->end) {
        lines->text = NULL;
        lines->length = 0;
        return;
    }
    char *end = strchrnul(start, '\n');
    lines->unended = end == lines->end;
    lines->rest = end + 1;
    lines->number++;
    lines->text = start;
    lines->length = (size_t)(end - start);
    lines->indent = 0;
    *end = '\0';
    lines_drop(lines, 0);
}

void lines_skip_blank(struct lines *lines)
{
    while (lines->text && lines->length == 0)
        lines_next(lines);
}

size_t lines_offset(const struct lines *lines)
{
    return (size_t)((lines->text ? lines->text : lines->end) - lines->start);
}

static bool is_key_byte(char byte)
{
    return (unsigned char)((byte | 0x20) - 'a') < 26 || (byte >= '/' && byte <= ':') || byte == '_';
}

size_t key_length(const char *text)
{
    if (*text < 'A' || *text > 'Z')
        return 0;
    size_t length = 1;
    while (is_key_byte(text[length]))
        length++;
    return text[length] == '=' ? length : 0;
}

char *heading_start(char *line)
{
    char *start = strstr(line, HEADING " ");
    return start && !strchr(start + sizeof HEADING, ' ') ? start : NULL;
}
