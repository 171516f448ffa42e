/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The energy of a node while a run is on it, and the run's share. A package's energy cannot be
 * divided by core, so it is shared by busy CPU time, and that of memory by the memory in use. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_ENERGY_TRACK_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_ENERGY_TRACK_H

#include "plugin/root/measure/meter.h"
#include "plugin/root/sources/rapl.h"
#include "shared/core/encoding/keyed.h"

/* What outlives a recorder. The time in which none was running is not watched. */
struct energy_totals {
    int64_t watched_ms;
    int64_t node_uj;
    int64_t share_uj;
    bool share_is_unknown;
};

/* A zeroed track has not begun. */
struct energy_track {
    struct energy_totals totals;
    const char *sysfs; /* NULL until it has begun, and once it has ended */
    struct rapl rapl;

    /* Of the interval since the counters were read. */
    int64_t read_at;
    maybe_int node_busy_us;
    int64_t shared_cpu_us; /* the job's CPU time that has had its energy */
    double mem_bytes;      /* the mean of the job's samples, or of the last interval that had any */
    int64_t mem_samples;
};

/* Keeps `sysfs`. Here and below, `meter` is the job's. */
void energy_track_begin(struct energy_track *track, const char *sysfs, const struct meter *meter);

/* After each sample of the job. It reads nothing. */
void energy_track_note(struct energy_track *track, const struct meter *meter);

/* When the counters must next be read, so that no wrap is missed; NEVER if there are none. */
int64_t energy_track_due_at(const struct energy_track *track);

void energy_track_read(struct energy_track *track, const struct meter *meter);

/* Reads the counters for the last time. */
void energy_track_end(struct energy_track *track, const struct meter *meter);

struct energy_usage energy_track_usage(const struct energy_track *track);

/* Only the totals outlive a recorder. */
extern const struct members energy_totals_members;

#endif
