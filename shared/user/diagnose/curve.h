/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run's timeline, with all its nodes added up. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_CURVE_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_CURVE_H

#include "shared/user/run/run.h"

/* A part of a run, in seconds after its start. */
struct period {
    bool found;
    int64_t from_s;
    int64_t length_s;
};

/* All curves of one run have the same points. There are none unless every node has reported. */
struct curve {
    int64_t origin_s; /* after the run's start */
    int64_t step_s;
    int64_t end_s; /* where the last point ends, which may be short */
    size_t count;
    double values[TIMELINE_MAX_POINTS]; /* thousandths for CPU and GPU; bytes a second for I/O */
    bool unknown[TIMELINE_MAX_POINTS];  /* some node has a gap there */
};

/* The points from `first` up to, and without, `end`. */
struct stretch {
    size_t first, end;
};

/* Of a series that holds means or amounts, not peaks. */
struct curve curve_of(const struct run *run, enum series series);

/* The CPUs that were sampled in some classes. `classes` has the bit 1 << class for each. */
struct curve curve_of_classes(const struct run *run, unsigned classes);

struct period curve_period(const struct curve *curve, struct stretch stretch);

/* The longest in which every point is known and lies within the bounds; the last of equals. */
struct stretch curve_longest_within(const struct curve *curve, double low, double high);

#endif
