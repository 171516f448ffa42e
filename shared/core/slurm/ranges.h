/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's lists of numbers, such as "0-3,8": cores, devices, array tasks and the inside of a host
 * list's brackets. */
#ifndef SRECEIPT_SHARED_CORE_SLURM_RANGES_H
#define SRECEIPT_SHARED_CORE_SLURM_RANGES_H

#include "shared/core/util/maybe.h"

struct range {
    int64_t first;
    int64_t last;
    int64_t stride;
    int digits; /* that `first` was written with, for names such as n007 */
};

/* Reads "7", "0-3" or "1-9:2" at *text and moves past it. False if no range stands there. */
bool range_take(struct range *range, const char **text);

/* In a list of cores or devices, no number is larger than this and there are no more than this
 * many. A list ends with the text, or at a closing bracket. NULL is no list. */
#define RANGES_MAX_NUMBER 65535

/* Calls `each` for every number of such a list. False if it is malformed or past the limit. */
bool ranges_each(const char *list, void (*each)(void *context, int64_t number), void *context);
maybe_int ranges_count(const char *list);

/* For a list of job ids. It holds no more numbers than the others, but they may be of any size. */
maybe_int ranges_count_ids(const char *list);

/* Whether the well-formed start of a list, of any size, holds `number`. */
bool ranges_contain(const char *list, int64_t number);

#endif
