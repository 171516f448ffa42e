/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/message.h"

#include <stdarg.h>
#include <stdlib.h>

#include "cli/env/terminal.h"

static bool is_muted;

void messages_mute(bool muted)
{
    is_muted = muted;
}

PRINTF_LIKE(2, 0) static void say(const char *prefix, const char *format, va_list arguments)
{
    if (is_muted)
        return;
    char text[8192], *line = NULL;
    size_t length = 0;
    vsnprintf(text, sizeof text, format, arguments);
    FILE *out = open_memstream(&line, &length);
    fflush(stdout);
    fputs(prefix, out ? out : stderr);
    human_put(out ? out : stderr, text, terminal_charset_for(text));
    fputc('\n', out ? out : stderr);
    if (out && fclose(out) == 0)
        fputs(line, stderr);
    free(line);
}

bool print_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("sreceipt: ", format, arguments);
    va_end(arguments);
    return false;
}

void print_hint(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("  ", format, arguments);
    va_end(arguments);
}

static void add_warning(void *unused, const char *text)
{
    (void)unused;
    print_error("%s", text);
}

const struct warnings warnings_on_stderr = {add_warning, NULL};

void *must(void *memory)
{
    if (memory)
        return memory;
    fputs("sreceipt: out of memory\n", stderr);
    exit(EXIT_UNREADABLE);
}

void must_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (!buffer_append(buffer, bytes, length))
        must(NULL);
}
