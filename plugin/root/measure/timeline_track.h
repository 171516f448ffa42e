/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds a timeline of bounded size. When it is full, neighbouring points merge. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_TIMELINE_TRACK_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_TIMELINE_TRACK_H

#include "shared/core/capture/usage.h"
#include "shared/core/util/arena.h"

/* Milliseconds since the node first saw the run. */
struct span {
    int64_t from;
    int64_t to;
};

/* A zeroed track is empty. It holds no pointers. */
struct timeline_track {
    int doublings;
    int64_t end_ms;
    uint64_t known[SERIES_COUNT]; /* a bit for each point */
    int64_t values[SERIES_COUNT][TIMELINE_MAX_POINTS];
    int64_t gpu_watched_ms[TIMELINE_MAX_POINTS];
};

/* For a PEAK series, `value` is the level reached in the span. For the others it is an amount,
 * which is spread over the span: microseconds of CPU, bytes, or a GPU's thousandths times
 * milliseconds. */
void timeline_track_add(struct timeline_track *track, enum series series, struct span span,
                        int64_t value);

/* All that was added to a series of amounts. */
int64_t timeline_track_total(const struct timeline_track *track, enum series series);

/* A series for which memory ran out is left out. */
struct timeline timeline_track_report(const struct timeline_track *track, struct arena *arena);

#endif
