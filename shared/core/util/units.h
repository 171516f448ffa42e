/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers, sizes, durations and times, as Slurm writes them. Text that is none is unknown. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_UNITS_H
#define SRECEIPT_SHARED_CORE_UTIL_UNITS_H

#include <time.h>

#include "shared/core/util/maybe.h"

/* Returned by value, so that a call can stand in a printf's arguments. */
struct short_text {
    char text[40];
};

/* No figure is larger, so that sums and small multiples of figures cannot overflow. */
#define UNITS_MAX ((INT64_C(1) << 60) - 1)

/* Reads the digits at *text and moves past them. Unknown if there are none, or too many. */
maybe_int units_take_count(const char **text);
/* Decimal digits and nothing else. NULL is unknown, here and below. */
maybe_int units_parse_count(const char *text);
/* "937.50G" as bytes; a bare number counts in `bare_unit` bytes. */
maybe_int units_parse_size(const char *text, int64_t bare_unit);
/* Slurm's forms, as seconds: M, M:S, H:M:S, D-H, D-H:M, D-H:M:S. */
maybe_int units_parse_duration(const char *text);
/* A bare number of seconds, or a number with s, m, h, d or w: "180d". */
maybe_int units_parse_span(const char *text);
/* "2025-06-01T11:26:17" in the local zone, or the epoch that SLURM_TIME_FORMAT=%s gives. */
maybe_int units_parse_time(const char *text);
/* The first of those forms, read as if in UTC: for the time between two readings of one clock. */
maybe_int units_parse_clock_time(const char *text);

/* `format` is strftime's. */
struct short_text units_local_time(time_t when, const char *format, const char *otherwise);

struct short_text units_slurm_duration(int64_t seconds); /* "1-02:03:04" */
struct short_text units_slurm_time(time_t when);         /* local "2025-06-01T11:26:17" */
struct short_text units_slurm_size(int64_t mebibytes);   /* "9142M", "4G" */

#endif
