/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows where a job's time goes: places the samples of its CPUs, and looks at a few of its
 * threads at a time for what they wait for. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_PROFILE_WATCH_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_PROFILE_WATCH_H

#include "plugin/root/measure/mpi_stall.h"

/* A zeroed one is ready. Times are those of the meter. */
struct profile_watch {
    struct sample_plan plan;
    struct sampled_processes processes;
    struct mpi_stall stall;
    struct cpu_sample *unplaced; /* these wait for their processes' maps */
    size_t unplaced_count;
    struct class_times placed; /* since the tally was last charted */
    int64_t first_task_ms;     /* 0 if this recorder has seen none start */
    bool has_begun;
    int64_t looked_ms; /* at what threads wait for */
    int64_t debt_us;   /* the recorder's CPU time that its budget has yet to cover */
    uint64_t dice;
};

void profile_watch_task(struct profile_watch *watch, pid_t task, int64_t now_ms);
void profile_watch_close(struct profile_watch *watch);

/* When it needs the next update, if the meter makes none by then. May be NEVER. */
int64_t profile_watch_due_ms(const struct profile_watch *watch, const struct profile_tally *tally);

/* `cpu_us` is all that the job has used. With `is_ending`, a step is about to go. */
void profile_watch_update(struct profile_watch *watch, struct profile_tally *tally,
                          const struct job_steps *steps, int64_t cpu_us, int64_t now_ms,
                          bool is_ending);

/* Counts a sample of the job's. False if its address lies in no code that is known. */
bool profile_watch_place(struct profile_watch *watch, struct profile_tally *tally,
                         struct sampled_process *process, const struct cpu_sample *sample);

#endif
