/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPU-hours that runs used, by where they went. */
#ifndef SRECEIPT_SHARED_USER_RUN_CLASS_HOURS_H
#define SRECEIPT_SHARED_USER_RUN_CLASS_HOURS_H

#include "shared/user/run/cost.h"

/* A zeroed one places nothing. */
struct class_hours {
    double placed[CLASS_COUNT]; /* that of CLASS_UNKNOWN stays 0, since it is all the rest */
    /* Of only the runs that have a cpu_compute_efficiency: what was measured, and that share of it.
     */
    double profiled;
    double computing;
    double spun; /* the part of MPI's and threading's that is shown to be in vain */
};

/* `cpu` is the run's, from waste_of, and `spun_share` from run_spun_share. */
struct class_hours class_hours_of(const struct run *run, const struct hours *cpu,
                                  double spun_share);
void class_hours_add(struct class_hours *total, const struct class_hours *part);

/* Of all classes but the unknown. */
double class_hours_placed(const struct class_hours *hours);
/* Those of MPI and threading, in which a CPU is busy but does not compute. */
double class_hours_waiting(const struct class_hours *hours);

/* The classes add up to `cpu->used`. Where nothing was placed, only CLASS_UNKNOWN is known. */
maybe_real class_hours_in(const struct class_hours *hours, const struct hours *cpu,
                          enum cpu_class cpu_class);

maybe_real class_hours_efficiency(const struct class_hours *hours);

#endif
