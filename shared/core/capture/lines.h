/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A text read line by line, in place, however it was saved or pasted. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_LINES_H
#define SRECEIPT_SHARED_CORE_CAPTURE_LINES_H

#include "shared/core/util/arena.h"

/* A copy of this struct is a bookmark. */
struct lines {
    char *text; /* the current line, without the blanks around it; NULL after the last */
    size_t length;
    size_t indent;
    size_t number;
    bool unended; /* no newline follows it, so it may have been cut */

    const char *start;
    char *rest;
    char *end;
};

/* Copies `text`, which holds no NUL, into `arena` and stands on its first line. */
bool lines_open(struct lines *lines, struct arena *arena, const char *text, size_t length);

void lines_next(struct lines *lines);
void lines_skip_blank(struct lines *lines);

/* Drops the first `count` bytes of the current line, and the blanks after them. */
void lines_drop(struct lines *lines, size_t count);

/* Where in the text the current line stands. */
size_t lines_offset(const struct lines *lines);

/* Where the heading of a snapshot starts in a line that ends with one, or NULL. */
char *heading_start(char *line);

/* The length of the key if `text` starts with "Key=", else 0. */
size_t key_length(const char *text);

#endif
