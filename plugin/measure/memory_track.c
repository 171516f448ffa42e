#include "plugin/measure/memory_track.h"

#include "shared/util/base.h"

/* The kernel's counters are batched by CPU, so a smaller jump may be noise. */
#define MIN_JUMP (8 * MIB)

/* With the kernel's own records of it. */
static int64_t cache_from(int64_t io_bytes)
{
    return io_bytes + io_bytes / 8;
}

/* While memory moves, the kernel's counts disagree with its total. The difference may be cache, but
 * only as far as there has been I/O to fill it. */
static int64_t cache_of(const struct memory_reading *reading, int64_t io_bytes)
{
    return max(reading->cache, min(reading->total - reading->working.value, cache_from(io_bytes)));
}

static int64_t peak_without_cache(const struct memory_track *track,
                                  const struct memory_reading *reading, int64_t io_bytes)
{
    if (reading->kernel_peak.value <= track->last_kernel_peak)
        return 0;
    return reading->kernel_peak.value - max(track->last_cache, cache_of(reading, io_bytes));
}

bool memory_track_has_jump(const struct memory_track *track, const struct memory_reading *reading)
{
    return peak_without_cache(track, reading, track->last_io_bytes) >
           max(track->working_peak.value, reading->working.value) + MIN_JUMP;
}

int64_t memory_track_add(struct memory_track *track, const struct memory_reading *reading,
                         int64_t io_bytes)
{
    int64_t working = reading->working.value;
    if (!reading->working.known)
        return 0;
    /* Cache may have come and gone in the interval. I/O is read after memory, so some of what the
     * last sample counted may belong to this interval too. */
    if (memory_track_has_jump(track, reading))
        working = max(working, peak_without_cache(track, reading, io_bytes) -
                                   cache_from(io_bytes - track->earlier_io_bytes));
    track->kernel_peak = maybe_max(track->kernel_peak, reading->kernel_peak);
    track->last_kernel_peak = reading->kernel_peak.value;
    track->last_cache = cache_of(reading, io_bytes);
    track->earlier_io_bytes = track->last_io_bytes;
    track->last_io_bytes = io_bytes;
    track->working_peak = maybe_max(track->working_peak, known_int(working));
    if (track->kernel_peak.known)
        track->kernel_peak = maybe_max(track->kernel_peak, track->working_peak);
    return working;
}

/* A process also counts pages that it shares with the rest of the node. */
void memory_track_raise(struct memory_track *track, int64_t bytes)
{
    bytes = min(max(bytes, 0), int_or(track->kernel_peak, INT64_MAX));
    track->working_peak = maybe_max(track->working_peak, known_int(bytes));
}
