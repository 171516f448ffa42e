/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells ranks that are stuck in MPI from ranks that spend all their time passing messages.
 *
 * Their samples look alike. But a rank that gets on returns to its program between two calls, and
 * that changes the program's part of its stack. So once every sample has been in MPI for a while, a
 * child takes a checksum of that part in each rank, again and again. The same goes for
 * a program whose first thread spins in a threading runtime. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_MPI_STALL_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_MPI_STALL_H

#include "plugin/root/measure/sampled_processes.h"

/* A zeroed one has seen nothing. Times are those of the meter. */
struct mpi_stall {
    int64_t since_ms;   /* when a rank was last seen to get on */
    int64_t sampled_ms; /* when one was last seen in MPI */
    int64_t asked_ms;
    bool is_confirmed;    /* since then, two looks have found the same stacks */
    int64_t confirmed_ms; /* when that was last so, and the length that the stall had then */
    int64_t length_ms;
    struct child reader;
};

void mpi_stall_note(struct mpi_stall *stall, struct sampled_process *process,
                    const struct cpu_sample *sample, enum cpu_class cpu_class, int64_t now_ms);

/* Returns for how long the ranks have been stuck, or 0. */
int64_t mpi_stall_follow(struct mpi_stall *stall, struct sampled_processes *processes,
                         int64_t now_ms);

#endif
