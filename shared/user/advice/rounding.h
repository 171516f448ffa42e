/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The arithmetic of requests. Amounts are never negative, and no result is above UNITS_MAX. */
#ifndef SRECEIPT_SHARED_USER_ADVICE_ROUNDING_H
#define SRECEIPT_SHARED_USER_ADVICE_ROUNDING_H

#include "shared/core/util/base.h"
#include "shared/core/util/units.h"

static inline int64_t divide_up(int64_t amount, int64_t divisor)
{
    return (amount + divisor - 1) / divisor;
}

static inline int64_t round_up(int64_t amount, int64_t step)
{
    return min(UNITS_MAX, divide_up(amount, step) * step);
}

/* amount * numerator / denominator. */
static inline int64_t scale(int64_t amount, int64_t numerator, int64_t denominator)
{
    double result = (double)amount * (double)numerator / (double)denominator;
    return result < (double)UNITS_MAX ? (int64_t)result : UNITS_MAX;
}

#endif
