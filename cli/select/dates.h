/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SRECEIPT_CLI_SELECT_DATES_H
#define SRECEIPT_CLI_SELECT_DATES_H

#include <time.h>

#include "shared/core/util/maybe.h"

#define DATES_EXAMPLES "2025-06-01, 2025-06-01T14:00, 06/01, 14:00, yesterday, now-2days or 7d"

/* A moment as users give it to sacct, in the local zone; a duration means that long before `now`.
 */
maybe_int date_parse(const char *text, time_t now);

#endif
