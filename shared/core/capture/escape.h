/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a capture holds users' text: as printable ASCII that can pass for no key or heading. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_ESCAPE_H
#define SRECEIPT_SHARED_CORE_CAPTURE_ESCAPE_H

#include <stdio.h>

#define HEADING "JOB DETAILS FOR JOB"

/* Writes `text` with \xNN for each backslash, byte outside printable ASCII, space at either end,
 * first letter of a heading, and byte in `also`. */
void escape_write(FILE *out, const char *text, const char *also);

/* Undoes that, in place. */
void escape_undo(char *text);

#endif
