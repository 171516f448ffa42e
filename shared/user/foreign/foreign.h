/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parser of whatever people may hand to the command: our own captures, the site's files and
 * scontrol's output, also mixed and in the middle of a log. */
#ifndef SRECEIPT_SHARED_USER_FOREIGN_FOREIGN_H
#define SRECEIPT_SHARED_USER_FOREIGN_FOREIGN_H

#include "shared/core/capture/capture.h"
#include "shared/core/capture/escape.h"

#define NO_CAPTURE_HERE "no capture here: no line has \"" HEADING "\" or \"JobId=... JobName=\""

/* As capture_parse. A record that stops early after a whole line is a warning, but no error. */
bool capture_parse_any(struct capture *capture, struct arena *arena, const char *text,
                       size_t length, const char *name, const struct warnings *warnings);

/* A file that is too large to parse at once is parsed in pieces. */
struct piece {
    const char *text;
    size_t length;
    size_t lines_before; /* in the file */
    size_t error_count;  /* in the file so far */
};

/* How much of a text that goes on makes a piece: as far as possible, without cutting a snapshot. */
size_t piece_length(const char *text, size_t length);

/* As capture_parse_any, but a piece need hold no snapshot. Brings the piece's counts up to its end.
 * Returns false if the rest of the file is not to be read. */
bool capture_parse_piece(struct capture *capture, struct arena *arena, struct piece *piece,
                         const char *name, const struct warnings *warnings);

#endif
