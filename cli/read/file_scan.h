/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading one file from outside the store: captures, scontrol's output, or a job's log. */
#ifndef SRECEIPT_CLI_READ_FILE_SCAN_H
#define SRECEIPT_CLI_READ_FILE_SCAN_H

#include "cli/read/scan.h"

/* Parsing takes up to 40 times the memory of the text. */
#define LARGE_FILE_BYTES ((size_t)2 * MIB)

/* A log stands for the job that its last receipt names, or else its own name. `fd` may be a pipe.
 */
void file_scan(struct scan *scan, int fd, const char *name, maybe_int owner);

/* Whether there is any sign of a capture or a record in the text. */
bool holds_capture(const struct buffer *text);
bool holds_receipt(const struct buffer *text);

#endif
