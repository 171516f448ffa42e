/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Work for the programs that know where their own time goes. */
#ifndef SRECEIPT_TEST_PROFILE_WORK_H
#define SRECEIPT_TEST_PROFILE_WORK_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double cpu_s(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* A unit takes a few milliseconds. */
static inline void work(int units)
{
    volatile double sum = 0;
    for (int i = 0; i < units * 2000000; i++)
        sum += i;
}

#endif
