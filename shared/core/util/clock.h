/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The clocks. A deadline is an instant of CLOCK_MONOTONIC in milliseconds, which means the same in
 * every process of a node. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_CLOCK_H
#define SRECEIPT_SHARED_CORE_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MS_PER_SEC INT64_C(1000)
#define NEVER INT64_MAX

int64_t clock_us(clockid_t clock);

/* CLOCK_MONOTONIC. */
int64_t now_ms(void);

/* Seconds since 1970. */
time_t now_epoch(void);

/* The timeout for a poll that is to end at `deadline`: 0 if that has passed. */
int ms_until(int64_t deadline);

/* For tests: all of the above read `stand_in`, which gives microseconds. NULL undoes that. */
void clock_replace(int64_t (*stand_in)(clockid_t clock));

#endif
