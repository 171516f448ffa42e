/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a hang looks like. The recorder publishes early by this rule, and readers judge by it. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_STILLNESS_H
#define SRECEIPT_SHARED_CORE_CAPTURE_STILLNESS_H

#include "shared/core/util/base.h"

/* A waiting JVM, MPI launcher or heartbeat stays below these. The first two are in thousandths. */
#define IDLE_CPU 20.0
#define IDLE_GPU 5.0
#define IDLE_IO_BYTES_PER_S 2048.0

/* What a job did over some interval. CPUs and GPUs are means, in thousandths. */
struct activity {
    double cpu;
    /* The sampled parts of `cpu`, or zeros: in the classes mpi and threads, and in the others. */
    double waiting_cpu;
    double working_cpu;
    double gpu;
    double io_bytes_per_s;
    bool printed;
};

/* It got nowhere: it printed, read and wrote nothing, and its CPUs idled or only spun. */
bool activity_is_still(const struct activity *activity);

/* Whether stillness of that length, at the end of a run of that length, is a hang. */
bool stillness_is_long(int64_t still_s, int64_t run_s);

#endif
