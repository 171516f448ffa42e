/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a run's profile shows to have held it back. Each is found only where the samples leave no
 * doubt of it, and where its owner has something to gain. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_BOTTLENECKS_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_BOTTLENECKS_H

#include "shared/user/run/profile.h"

/* MPI ranks of which some had far more to compute than the rest. Shares are of a rank's time. */
struct imbalance {
    bool found;
    int64_t ranks;
    double mean_share; /* that they computed for */
    double busiest_share;
    maybe_int busiest_rank;
    const char *busiest_node;
};
struct imbalance trait_imbalance(const struct run *run);

/* Its ranks or threads often waited for a CPU, which makes the others spin. */
bool trait_was_crowded(const struct run *run);

/* Zeroed if none of that class is among the hottest. */
struct hot_function trait_hottest_of(const struct run *run, enum cpu_class cpu_class);

bool trait_is_mpi_bound(const struct run *run);
bool trait_spins_threads(const struct run *run);
bool trait_is_interpreter_bound(const struct run *run);

/* One thread that compressed or decompressed set the pace, while other CPUs were free. */
bool trait_is_compression_bound(const struct run *run);
bool trait_decompresses(const struct run *run);

struct small_io {
    enum {
        SMALL_IO_NONE,
        SMALL_IO_READS,
        SMALL_IO_WRITES,
        SMALL_IO_FILES, /* making, opening and removing them */
    } kind;
    double share;  /* of the CPU time, in the kernel for that */
    int64_t calls; /* with `bytes`, of the reads or the writes */
    int64_t bytes;
};
struct small_io trait_small_io(const struct run *run);

/* The share of its working threads' time that they waited for filesystems, or 0 if it is small. */
double trait_filesystem_wait(const struct run *run);

/* The program, in Python, whose computing on the host kept the GPUs waiting. It may be NULL. */
const struct program_usage *trait_slow_loader(const struct run *run);

/* It keeps less than this share of the CPUs busy, so there is room for more workers. */
#define LOADER_FULL_SHARE 0.7
bool trait_loader_has_room(const struct run *run);

/* The program of which each task ran a copy that did the whole work. It may be NULL. */
const struct program_usage *trait_repeated_program(const struct run *run);

/* The CPUs that it kept busy on average, or would have if it had never had to wait for one. */
double trait_wanted_cpus(const struct run *run);

/* The most CPUs that a node kept computing for a while, in thousandths: threads that spun are left
 * out. Unknown unless trait_spins_threads holds, and the job is not one of MPI. */
maybe_int trait_computing_cpus(const struct run *run);

#endif
