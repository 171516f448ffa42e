/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Users' text is made inert by writing, as \n, \t or \xNN, each byte that is a control, no
 * character of the charset, or part of one that reorders or hides its neighbours. */
#ifndef SRECEIPT_SHARED_CORE_TEXT_INERT_H
#define SRECEIPT_SHARED_CORE_TEXT_INERT_H

#include <stdio.h>

enum charset {
    CHARSET_ASCII,
    CHARSET_UTF8, /* needs an LC_CTYPE that is UTF-8 */
};

/* Writes all of `text`, inert. The caller checks ferror. */
void human_put(FILE *out, const char *text, enum charset charset);

struct inert_text {
    char text[512];
    size_t columns; /* that it takes on a terminal */
};

/* As much of `text` as fits in `columns` (at least 3), inert, ending in "..." if it was cut.
 * NULL gives "unknown". */
struct inert_text human_text(const char *text, enum charset charset, size_t columns);

/* The same, but a path that is too long loses its first folders: ".../run7/job.sh". */
struct inert_text human_path(const char *path, enum charset charset, size_t columns);

#endif
