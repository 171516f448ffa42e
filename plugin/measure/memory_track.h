/* The two peaks of a cgroup's memory, from its samples. docs/measurements.md has the reasoning. */
#ifndef SRECEIPT_PLUGIN_MEASURE_MEMORY_TRACK_H
#define SRECEIPT_PLUGIN_MEASURE_MEMORY_TRACK_H

#include "plugin/sources/cgroup.h"

/* A zeroed track is ready. */
struct memory_track {
    maybe_int working_peak;
    maybe_int kernel_peak;
    int64_t last_kernel_peak; /* a cgroup that is made anew starts again from zero */
    int64_t last_cache;
    int64_t last_io_bytes;
    int64_t earlier_io_bytes; /* of the sample before the last */
};

/* Whether the kernel's peak has jumped by more than cache explains, so that the I/O of the
 * interval must be known before the sample is added. */
bool memory_track_has_jump(const struct memory_track *track, const struct memory_reading *reading);

/* `io_bytes` is all that has been read and written so far. Returns the most working memory that
 * the interval held. */
int64_t memory_track_add(struct memory_track *track, const struct memory_reading *reading,
                         int64_t io_bytes);

/* Takes in what a process is known to have held. */
void memory_track_raise(struct memory_track *track, int64_t bytes);

#endif
