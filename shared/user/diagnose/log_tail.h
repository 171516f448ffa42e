/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The end of a log, which is all of it that is ever read. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_TAIL_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_TAIL_H

#include "shared/core/util/base.h"
#include "shared/user/diagnose/log_lines.h"

#define LOG_TAIL_BYTES (64 * KIB)
#define LOG_LAST_LINES 3

struct log_tail {
    const char *text; /* from the start of a line, and good until the next is read */
    size_t length;
    int64_t offset; /* of `text` in the file */
};

/* Reads what lies between `start`, where a line starts, and `end`, or the last of it. */
struct log_tail log_tail_read(int fd, int64_t start, int64_t end);

/* The last lines that say something, oldest first. No receipt is among them, nor what lies before
 * one. Returns their number. */
size_t log_tail_last_lines(const struct log_tail *tail, struct log_span lines[LOG_LAST_LINES]);

#endif
