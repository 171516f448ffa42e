/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/clock.h"

#include <limits.h>

#include "shared/core/util/base.h"

static int64_t (*replacement)(clockid_t clock);

void clock_replace(int64_t (*stand_in)(clockid_t clock))
{
    replacement = stand_in;
}

int64_t clock_us(clockid_t clock)
{
    if (replacement)
        return replacement(clock);
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * USEC_PER_SEC + now.tv_nsec / 1000;
}

int64_t now_ms(void)
{
    return clock_us(CLOCK_MONOTONIC) / 1000;
}

time_t now_epoch(void)
{
    return clock_us(CLOCK_REALTIME) / USEC_PER_SEC;
}

int ms_until(int64_t deadline)
{
    return (int)min(max(deadline - now_ms(), 0), INT_MAX);
}
