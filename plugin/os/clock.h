/* Deadlines are instants of CLOCK_MONOTONIC in milliseconds, the same in every process. */
#ifndef SRECEIPT_PLUGIN_OS_CLOCK_H
#define SRECEIPT_PLUGIN_OS_CLOCK_H

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define MS_PER_SEC INT64_C(1000)
#define NEVER INT64_MAX

static inline int64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline int64_t now_ms(void)
{
    return clock_us(CLOCK_MONOTONIC) / 1000;
}

/* The timeout for a poll that is to end at `deadline`. */
static inline int ms_until(int64_t deadline)
{
    int64_t left = deadline - now_ms();
    return left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left;
}

#endif
