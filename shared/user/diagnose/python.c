/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/python.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/core/util/base.h"
#include "shared/core/util/units.h"

#define FRAME_OPENING "  File \""
#define FRAME_MIDDLE "\", line "

bool python_is_frame(const char *line)
{
    return after_prefix(line, FRAME_OPENING) && strstr(line, FRAME_MIDDLE);
}

bool python_is_exception(const char *line)
{
    const char *end = line;
    bool is_class = isupper((unsigned char)*line);
    for (; isalnum((unsigned char)*end) || *end == '_' || *end == '.'; end++)
        is_class |= *end == '.' && (isalpha((unsigned char)end[1]) || end[1] == '_');
    return is_class && (!*end || *end == ':');
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

static bool is_code(const char *line)
{
    return !strchr("#\r\n", line[indent_of(line)]);
}

/* A handler for Ctrl-C alone catches no error. */
static bool clause_catches(const char *line)
{
    const char *clause = line + indent_of(line);
    return after_prefix(clause, "except") && !after_prefix(clause, "except KeyboardInterrupt:");
}

/* The blocks around a line end at the later lines that are indented less than all before them. It
 * stands in a `try` if one of those is an `except`. */
static bool has_handler(const char *source, int64_t line_number)
{
    const char *line = source;
    for (int64_t number = 1; number < line_number && *line; number++)
        line = next_line(line);
    size_t depth = indent_of(line);
    bool among_clauses = false;
    for (line = next_line(line); *line; line = next_line(line)) {
        size_t indent = indent_of(line);
        if (!is_code(line) || indent > depth || (indent == depth && !among_clauses))
            continue;
        if (clause_catches(line))
            return true;
        among_clauses = after_prefix(line + indent, "except") != NULL;
        depth = indent;
    }
    return false;
}

enum python_fate python_fate_of(const char *frame, source_reader *read_source)
{
    const char *path = frame + strlen(FRAME_OPENING), *path_end = strstr(frame, FRAME_MIDDLE);
    const char *rest = path_end + strlen(FRAME_MIDDLE);
    int64_t line_number = int_or(units_take_count(&rest), 0);
    bool is_syntax_error = !*rest;
    if (is_syntax_error || text_is(rest, ", in _run_module_as_main"))
        return PYTHON_UNCAUGHT;
    if (!text_is(rest, ", in <module>") || path_end < path)
        return PYTHON_MAYBE_CAUGHT;

    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)(path_end - path), path);
    char *source = read_source(name);
    if (!source)
        return PYTHON_OUTERMOST;
    bool handled = has_handler(source, line_number);
    free(source);
    return handled ? PYTHON_MAYBE_CAUGHT : PYTHON_UNCAUGHT;
}
