/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a line of a log says when it tells of no error. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_LINES_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_LINES_H

#include <stddef.h>

#include "shared/user/diagnose/log_words.h"

#define LOG_LINE_MAX_BYTES 1000

/* The part of a line that a terminal would be left showing. */
struct log_span {
    size_t offset;
    size_t length;
};

/* Where Slurm's notice that it is ending the job starts, or else `length`. It follows whatever the
 * job printed last, such as a progress bar with no newline, and counts as a line of its own. */
size_t log_find_notice(const char *text, size_t length);

/* Finds the line of `text` that starts at *start, and moves that to the next. False at the end. */
bool log_next_line(const char *text, size_t length, size_t *start, struct log_span *line);

struct log_line {
    char buffer[LOG_LINE_MAX_BYTES + 1];
    const char *text; /* without terminal codes, or the label that a launcher put before it */
    struct words words;
};

/* Of a longer line only the start is kept. `bytes` may be any. */
void log_line_read(struct log_line *line, const char *bytes, size_t length);

enum line_kind {
    LINE_BLANK,    /* or a rule, a stack frame, or a word from Slurm: it says nothing */
    LINE_DETAIL,   /* indented, help, or a farewell, which is printed whatever has happened */
    LINE_PROSE,    /* a sentence, which may be the rest of an error's message */
    LINE_SUCCESS,  /* a claim that all went well, which scripts also make blindly */
    LINE_RECOVERY, /* the job noticed the failure, and dealt with it */
    LINE_OMISSION, /* a warning that something was left out, which undoes no death */
    LINE_PROGRESS, /* an epoch, a step, or a result that was saved */
    LINE_OUTPUT,   /* anything else suggests that work went on */
};

enum line_kind log_line_kind(const struct log_line *line);

/* Whether it is worth showing as one of the last. */
bool log_line_says_something(const struct log_line *line);
bool log_line_is_slurms(const struct log_line *line);

/* Whether it calls itself a warning, whatever error it mentions. */
bool log_line_is_warning(const struct log_line *line);
bool log_line_tells_of_recovery(const struct log_line *line);

/* Whether it is the first of a receipt, or the last. */
bool log_line_opens_receipt(const struct log_line *line);
bool log_line_closes_receipt(const struct log_line *line);

#endif
