/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a job that is too wide to be held whole. Every node keeps its figures, GPUs and time by
 * class, so totals are exact. Steps, programs, functions and timelines stay for the heads, the
 * first nodes, and the first on which something failed. */
#ifndef SRECEIPT_SHARED_USER_RUN_FOLD_H
#define SRECEIPT_SHARED_USER_RUN_FOLD_H

#include "shared/user/store/walk.h"

/* As capture_parse_any, for a reader that `folds` and has a quota. */
bool fold_parse(struct reader *reader, const char *text, size_t length, const char *name,
                const struct warnings *warnings);

#endif
