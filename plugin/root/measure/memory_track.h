/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The peaks of a cgroup's memory, from its samples. docs/measurements.md has the reasoning. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_MEMORY_TRACK_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_MEMORY_TRACK_H

#include "plugin/root/sources/cgroup.h"

/* A zeroed track is ready. */
struct memory_track {
    maybe_int working_peak;
    maybe_int kernel_peak;
    maybe_int mapped_peak;
    struct memory_kinds at_peak;
    struct memory_kinds latest;
    struct memory_kinds previous;
    int64_t last_kernel_peak; /* a cgroup that is made anew starts again from zero */
    int64_t last_cache;
    int64_t last_kernel_or_noise;
    int64_t last_io_bytes;
    int64_t earlier_io_bytes; /* of the sample before the last */
};

int64_t memory_kinds_sum(const struct memory_kinds *kinds);

/* Divides the kernel memory of no stated kind between need and cache. `process_kernel_bytes` is the
 * estimate for the cgroup's threads and page tables. The next two take what this returns. */
struct memory_reading memory_track_classify(const struct memory_track *track,
                                            struct memory_reading reading,
                                            int64_t process_kernel_bytes);

/* Whether the kernel's peak has jumped by more than cache explains, so that the I/O of the
 * interval must be known before the sample is added. */
bool memory_track_has_jump(const struct memory_track *track, const struct memory_reading *reading);

/* `io_bytes` is all the I/O so far that can have filled the cache. Returns the most working memory
 * that the interval held. */
int64_t memory_track_add(struct memory_track *track, const struct memory_reading *reading,
                         int64_t io_bytes);

/* The kernel's peak, less the cache that no I/O explains, which mapped files must have filled. */
int64_t memory_track_room_for_heap(const struct memory_track *track);

/* These take in what is known to have been held between the last two samples. */
void memory_track_raise(struct memory_track *track, int64_t bytes);
void memory_track_raise_mapped(struct memory_track *track, int64_t bytes);

/* Sets the figures of memory, if there was a sample. */
void memory_track_report(const struct memory_track *track, maybe_int figures[FIGURE_COUNT]);

/* A step's kills for memory, and the limit that they met. */

/* Brings the kills and limits in `usage` up to date, and returns how many kills are new. A step
 * that was killed at its limit had filled it with working memory, so that raises its peak. */
int64_t memory_limit_check(const struct cgroup_place *place, struct step_usage *usage,
                           struct memory_track *memory);

#endif
