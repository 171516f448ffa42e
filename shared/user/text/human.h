/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Figures as people read them. */
#ifndef SRECEIPT_SHARED_USER_TEXT_HUMAN_H
#define SRECEIPT_SHARED_USER_TEXT_HUMAN_H

#include "shared/core/text/inert.h"
#include "shared/core/util/units.h"

struct short_text human_size(int64_t bytes);       /* "512 B", "1.5 MiB", "40.9 GiB", "120 GiB" */
struct short_text human_duration(int64_t seconds); /* "45s", "3m 05s", "2h 05m", "3d 4h", "2h" */
/* "0%" and "100%" only where that is exact or nearly: "<1%", "12%", "99%". */
struct short_text human_percent(double ratio);
struct short_text human_permille(int64_t thousandths); /* the same */
/* A quantity such as CPU-hours: "0", "<0.01", "0.25", "3.5", "48", "12,345". */
struct short_text human_amount(double amount);
struct short_text human_money(double amount);           /* "<0.01", "3.50", "12,345" */
struct short_text human_count(int64_t count);           /* "12,345" */
struct short_text human_cpu_time(int64_t microseconds); /* "0.4s", then as a duration */
struct short_text human_energy(int64_t millijoules);    /* "3.5 Wh", "12 kWh" */
struct short_text human_moment(time_t when);            /* local "2025-06-01 11:26" */

/* "s" unless the count is 1. */
const char *human_plural(int64_t count);

#endif
