/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The forms in which any program tells of an error, for those that have no signature. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_SHAPES_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_SHAPES_H

#include "shared/user/diagnose/log_words.h"
#include "shared/user/diagnose/signatures.h"

/* `words` are those of `line`. A shape names no cause. */
struct line_match shape_match(const char *line, const struct words *words);

/* Whether it only passes on that something else failed: "training failed with exit code 1". */
bool shape_is_echo(const char *line, const struct words *words);

/* Whether it only announces an error, whose message is on a later line: "Fatal error:". */
bool shape_is_heading(const char *line);

#endif
