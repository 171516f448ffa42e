/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counts in a line of a log, such as "Epoch 3/10", "400 of 1000" or "45%". */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_COUNTS_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_COUNTS_H

#include "shared/core/util/maybe.h"
#include "shared/user/diagnose/log_lines.h"

#define LOG_MAX_COUNTS 4

/* What the text around a count says of it. */
enum count_kind {
    COUNT_BARE,   /* nothing, so it may be a score or a date */
    COUNT_WORK,   /* a bar, or a word such as "step" or "done" */
    COUNT_PASSES, /* a word such as "epoch", for which another count may run many times */
};

struct log_count {
    enum count_kind kind;
    bool is_percent;
    bool is_of_part; /* its line numbers an epoch with no total, or names a side task */
    double done;
    double total;
    maybe_int clock_s; /* how long its bar has run, and how much longer it expects to */
    maybe_int left_s;
};

/* Returns their number. Dates, paths, scores, retries and amounts of memory are none. */
size_t log_line_counts(const struct log_line *line, struct log_count counts[LOG_MAX_COUNTS]);

#endif
