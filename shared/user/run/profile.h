/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a run's time went, over all its nodes. The run itself has only the samples and the time by
 * class. The rest is read from its nodes on request, and is empty for a run from a summary. */
#ifndef SRECEIPT_SHARED_USER_RUN_PROFILE_H
#define SRECEIPT_SHARED_USER_RUN_PROFILE_H

#include "shared/user/run/run.h"

/* Below the first no share is given, and below the second one is rough: it may be 5 points off. */
#define PROFILE_MIN_SAMPLES 25
#define PROFILE_FIRM_SAMPLES 400

/* Sets the run's samples, time by class and cpu_compute_efficiency, once it has its other shares.
 */
void run_merge_profile(struct run *run);

static inline bool run_has_profile(const struct run *run)
{
    return int_or(run->profile_samples, 0) >= PROFILE_MIN_SAMPLES;
}

static inline bool run_profile_is_rough(const struct run *run)
{
    return run->profile_samples.value < PROFILE_FIRM_SAMPLES;
}

/* The time of all classes, with the unknown. */
int64_t run_profile_ms(const struct run *run);

/* Of that, from 0 to 1. Unknown unless run_has_profile. */
maybe_real run_time_share(const struct run *run, int64_t cpu_ms);
maybe_real run_class_share(const struct run *run, enum cpu_class cpu_class);

struct run_profile {
    /* Sums, but for its two ranks, and for stuck_s, which is the shortest of the nodes' that
     * have ranks. */
    struct profile totals;
    const struct node_usage *busiest_node; /* that of totals.busiest, or NULL */
    const struct node_usage *idlest_node;
};

struct run_profile run_profile(const struct run *run);
struct mount_waits run_mount_waits(const struct run *run);

/* Each node keeps only its hottest, so over several nodes a time is a lower bound. */
struct hot_functions run_hot_functions(const struct run *run);

/* From the run's start. */
void run_class_timeline(struct class_timeline *timeline, const struct run *run);

/* For people: "own code", "MPI". */
const char *class_title(enum cpu_class cpu_class);

/* The first class with the largest amount, which becomes -1 so that the next call finds the next.
 */
enum cpu_class class_take_largest(double amounts[CLASS_COUNT]);

#endif
