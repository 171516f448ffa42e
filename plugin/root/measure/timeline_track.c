/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/timeline_track.h"

#include <inttypes.h>
#include <stdio.h>

/* A mean over less than this says more about the clock than about the job. */
#define SHORTEST_MEAN_MS 250

_Static_assert(TIMELINE_MAX_POINTS <= 64, "track.known has a bit for each point");

static bool is_peak(enum series series)
{
    return series == SERIES_CPU_PEAK || series == SERIES_MEM_PEAK || series == SERIES_GPU_MEM_PEAK;
}

static int64_t step_ms(const struct timeline_track *track)
{
    return INT64_C(1000) << track->doublings;
}

static void merge_pairs(int64_t values[TIMELINE_MAX_POINTS], bool keep_larger)
{
    for (size_t i = 0; i < TIMELINE_MAX_POINTS; i += 2) {
        int64_t a = values[i], b = values[i + 1];
        values[i] = values[i + 1] = 0;
        values[i / 2] = keep_larger ? max(a, b) : a + b;
    }
}

static void coarsen(struct timeline_track *track)
{
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        merge_pairs(track->values[series], is_peak(series));
        uint64_t known = 0;
        for (size_t i = 0; i < TIMELINE_MAX_POINTS; i++)
            known |= (track->known[series] >> i & 1) << i / 2;
        track->known[series] = known;
    }
    merge_pairs(track->gpu_watched_ms, false);
    track->doublings++;
}

void timeline_track_add(struct timeline_track *track, enum series series, struct span span,
                        int64_t value)
{
    span.to = max(span.to, 1);
    span.from = max(0, min(span.from, span.to - 1));
    while (span.to > step_ms(track) * TIMELINE_MAX_POINTS)
        coarsen(track);
    track->end_ms = max(track->end_ms, span.to);

    int64_t step = step_ms(track);
    for (int64_t at = span.from; at < span.to;) {
        int64_t point = at / step, length = min(span.to, (point + 1) * step) - at;
        int64_t *total = &track->values[series][point];
        if (is_peak(series)) {
            *total = max(*total, value);
        } else {
            int64_t share = (int64_t)((double)value * (double)length / (double)(span.to - at));
            *total += share;
            value -= share;
        }
        if (series == SERIES_GPU)
            track->gpu_watched_ms[point] += length;
        track->known[series] |= UINT64_C(1) << point;
        at += length;
    }
}

int64_t timeline_track_total(const struct timeline_track *track, enum series series)
{
    int64_t total = 0;
    for (size_t point = 0; point < TIMELINE_MAX_POINTS; point++)
        total += track->values[series][point];
    return total;
}

static int64_t value_at(const struct timeline_track *track, enum series series, int64_t point)
{
    int64_t value = track->values[series][point], step = step_ms(track);
    if (series == SERIES_CPU)
        return value / max(SHORTEST_MEAN_MS, min(step, track->end_ms - point * step));
    return series == SERIES_GPU ? value / max(1, track->gpu_watched_ms[point]) : value;
}

struct timeline timeline_track_report(const struct timeline_track *track, struct arena *arena)
{
    struct timeline timeline = {0};
    int64_t step = step_ms(track), count = (track->end_ms + step - 1) / step;
    if (count)
        timeline.step_s = known_int(step / 1000);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        char text[TIMELINE_MAX_POINTS * 22], *end = text;
        for (int64_t point = 0; point < count; point++) {
            if (track->known[series] >> point & 1)
                end += sprintf(end, "%" PRId64, value_at(track, series, point));
            *end++ = ',';
        }
        if (track->known[series])
            timeline.series[series] = arena_copy(arena, text, (size_t)(end - text) - 1);
    }
    return timeline;
}
