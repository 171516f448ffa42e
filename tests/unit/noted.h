/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The notes of a made-up job, and a way to draw its timeline. */
#ifndef SRECEIPT_TEST_NOTED_H
#define SRECEIPT_TEST_NOTED_H

#include <inttypes.h>
#include <stdlib.h>

#include "tests/unit/jobs.h"

#include "shared/core/config/settings.h"
#include "shared/user/diagnose/notes.h"

static inline const struct notes *notes_for(struct snapshot job)
{
    struct settings settings;
    struct notes *notes = arena_alloc(&test_arena, 1, sizeof *notes);
    settings_parse(&settings, 0, NULL, NULL);
    notes_of(notes, run_of(job), &settings.policy);
    return notes;
}

static inline const char *note_ids(struct snapshot job)
{
    const struct notes *notes = notes_for(job);
    const char *ids = "";
    for (size_t i = 0; i < notes->count; i++)
        ids = TEXT("%s%s%s", ids, i ? " " : "", notes->items[i].id);
    return ids;
}

/* Empty if the job has no such note. */
static inline const char *note(struct snapshot job, const char *id)
{
    const struct notes *notes = notes_for(job);
    for (size_t i = 0; i < notes->count; i++)
        if (text_is(notes->items[i].id, id))
            return notes->items[i].prose.text;
    return "";
}

#define assert_quiet(job, id) assert_string_equal(note(job, id), "")

/* Draws a series with a point for each minute: "10x8000 50x0" is ten of 8000, then fifty of 0. */
static inline struct snapshot drawn(struct snapshot job, enum series series, const char *shape)
{
    const char *points = "";
    int64_t sum = 0;
    for (char *end = NULL; *shape; shape = end) {
        int64_t count = strtoll(shape, &end, 10), value = strtoll(end + 1, &end, 10);
        sum += count * value;
        while (count-- > 0)
            points = TEXT("%s%s%" PRId64, points, *points ? "," : "", value);
    }
    job.usage.timeline.step_s = known_int(60);
    job.usage.timeline.series[series] = points;
    if (series == SERIES_CPU)
        job.usage.cpu_us = known_int(sum * 60 * USEC_PER_SEC / 1000);
    return job;
}

static inline struct snapshot timed_out(const char *cpu_shape)
{
    return drawn(ended_as("TIMEOUT", "0:15"), SERIES_CPU, cpu_shape);
}

#endif
