/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/capture/stillness.h"

/* A loop that does nothing but pass messages still spends 0.3% of its time outside MPI. */
#define SPINNING_MAX_WORK 0.001
#define HANG_MIN_SHARE 0.25
#define HANG_ALWAYS_LONG_S 3600

/* One rank that computes is work, however many others wait for it. */
static bool only_spins(const struct activity *activity)
{
    return activity->waiting_cpu > 0 && activity->working_cpu <= IDLE_CPU &&
           activity->working_cpu <= SPINNING_MAX_WORK * activity->waiting_cpu;
}

bool activity_is_still(const struct activity *activity)
{
    return !activity->printed && activity->gpu <= IDLE_GPU &&
           activity->io_bytes_per_s <= IDLE_IO_BYTES_PER_S &&
           (activity->cpu <= IDLE_CPU || only_spins(activity));
}

bool stillness_is_long(int64_t still_s, int64_t run_s)
{
    return (double)still_s >= HANG_MIN_SHARE * (double)run_s || still_s >= HANG_ALWAYS_LONG_S;
}
