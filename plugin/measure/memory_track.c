#include "plugin/measure/memory_track.h"

#include "shared/base.h"

/* The kernel's counters are batched by CPU, so a smaller jump may be noise. */
#define LEAST_JUMP (8 * MIB)

static int64_t peak_without_cache(const struct memory_track *track,
                                  const struct memory_reading *reading)
{
    if (reading->kernel_peak.value <= track->last_kernel_peak)
        return 0;
    return reading->kernel_peak.value - most(track->last_cache, reading->cache);
}

bool memory_track_has_jump(const struct memory_track *track, const struct memory_reading *reading)
{
    return peak_without_cache(track, reading) >
           most(track->working_peak.value, reading->working.value) + LEAST_JUMP;
}

int64_t memory_track_add(struct memory_track *track, const struct memory_reading *reading,
                         int64_t io_bytes)
{
    int64_t working = reading->working.value;
    if (!reading->working.known)
        return 0;
    if (memory_track_has_jump(track, reading)) {
        /* Cache that came and went in the interval, with the kernel's own records of it. */
        int64_t passing = io_bytes - track->last_io_bytes;
        working = most(working, peak_without_cache(track, reading) - passing - passing / 8);
    }
    track->kernel_peak = maybe_max(track->kernel_peak, reading->kernel_peak);
    track->last_kernel_peak = reading->kernel_peak.value;
    track->last_cache = reading->cache;
    track->last_io_bytes = io_bytes;
    track->working_peak = maybe_max(track->working_peak, known_int(working));
    if (track->kernel_peak.known)
        track->kernel_peak = maybe_max(track->kernel_peak, track->working_peak);
    return working;
}

/* A process also counts pages that it shares with the rest of the node. */
void memory_track_raise(struct memory_track *track, int64_t bytes)
{
    bytes = least(most(bytes, 0), int_or(track->kernel_peak, INT64_MAX));
    track->working_peak = maybe_max(track->working_peak, known_int(bytes));
}
