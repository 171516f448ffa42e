#include "shared/capture/lines.h"

/* CRLF and CR become LF; tabs and the no-break spaces of web pages become spaces; byte order
 * marks and blanks at the ends of lines go. Returns the new length. */
static size_t tidy(char *text, size_t length)
{
    char *to = text;
    for (const char *from = text; from <= text + length; from++) {
        if (after_prefix(from, "\xef\xbb\xbf")) {
            from += 2;
        } else if (*from == '\t' || after_prefix(from, "\xc2\xa0")) {
            from += *from != '\t';
            *to++ = ' ';
        } else if (*from == '\r' || *from == '\n' || !*from) {
            while (to > text && to[-1] == ' ')
                to--;
            from += from[0] == '\r' && from[1] == '\n';
            *to++ = *from ? '\n' : '\0';
        } else {
            *to++ = *from;
        }
    }
    return (size_t)(to - text) - 1;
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
        length = tidy(copy, length);
    *lines = (struct lines){.rest = copy, .end = copy + length};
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
