/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a run's timeline shows that its totals hide. All of it holds for running jobs too. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_PHASES_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_PHASES_H

#include "shared/user/diagnose/curve.h"

/* From when it got nowhere, up to the end of a run that did not end by itself. More time would not
 * have helped such a run. */
struct period trait_hang(const struct run *run);

struct hang {
    enum {
        HANG_IDLE,     /* no CPU, GPU or I/O was used */
        HANG_ASLEEP,   /* the same, since the script ran only `sleep` */
        HANG_SPINNING, /* its CPUs only waited, in MPI or a threading runtime */
        HANG_SRUN,     /* an srun waited for resources that the job's own steps held */
    } kind;
    struct period period;
};
struct hang trait_hang_with_kind(const struct run *run);

/* Finding a hang takes all timelines of all nodes, and a receipt asks for it many times. This gives
 * the same run with the answer at hand, for as long as `study` and `run` last. */
struct study {
    struct run run;
    struct hang hang;
};
const struct run *run_study(struct study *study, const struct run *run);

/* From when nobody used a prompt or notebook that was left open. */
struct period trait_idle_session(const struct run *run);

/* Its log grew several times in the last quarter of the run. */
bool trait_printed_to_the_end(const struct run *run);

/* How much the script had printed by the end of each point of its timeline. */
struct log_growth {
    size_t count;
    int64_t origin_s, step_s;
    int64_t bytes[TIMELINE_MAX_POINTS];
    maybe_int ended_s; /* it printed nothing after this, until it was killed */
};
struct log_growth trait_log_growth(const struct run *run);

/* When the byte at `offset` was printed. If the timeline ends sooner, from_s is where it does. */
struct period log_growth_reached(const struct log_growth *growth, int64_t offset);

/* From when a run that had written all along wrote no more, though its CPUs stayed busy. MPI ranks
 * that wait for each other look so, but so may honest work. */
struct period trait_output_stopped(const struct run *run);

/* A long part on about one CPU, in a run that elsewhere kept several busy. */
struct serial_phase {
    struct period period;
    double parallel_cpus;                /* the mean in the parallel parts */
    const struct program_usage *program; /* that ran then; may be NULL */
    bool others_waited; /* more threads were ready for much of it, so it only seems serial */
};
struct serial_phase trait_serial_phase(const struct run *run);

/* A long part in which no GPU worked, in a run that elsewhere kept them busy. */
struct period trait_gpu_pause(const struct run *run);

/* The stretch, up to the end of a run that did not end by itself, with no output and no I/O. */
struct period trait_silence(const struct run *run);

/* The long stretch, up to its latest figures, in which none of its GPUs has worked. */
struct period trait_gpus_idle_at_last(const struct run *run);

/* Memory that rose steadily through the second half of the run, on its fullest node. */
struct memory_growth {
    bool found;
    double bytes_per_s;
    int64_t limit_bytes;
    int64_t meets_limit_s; /* after the run's start, at that rate */
};
struct memory_growth trait_memory_growth(const struct run *run);

#endif
