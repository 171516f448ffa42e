/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which CPUs a job's clocks are on, and how fast they tick.
 *
 * Every clock on a CPU interrupts whichever job runs there. So a job has clocks only where it has
 * lately run, and slows them by its share of the time that jobs use on those CPUs. The rates of all
 * the jobs on a CPU then add up to that of one. A job learns its share only from its samples, so it
 * makes up for the ticks that it took beyond that, as at its start, by ticking more slowly still.
 */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_SAMPLE_PLAN_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_SAMPLE_PLAN_H

#include <sched.h>

#include "plugin/root/sources/sample_clock.h"

/* Nearly 5 a second, and in step with no timer that a program is likely to have. That is 0.02% of a
 * CPU if a tick takes 41 microseconds, as it can in a busy virtual machine. */
#define SAMPLE_PERIOD_US (INT64_C(207469) / SAMPLE_SPEEDUP)

struct planned_clock {
    struct sample_clock clock;
    int cpu;
    int64_t useful_ms; /* when it was opened, or last saw the job */
};

/* Whose process a sample found. */
enum owner {
    OWNER_NO_JOB,
    OWNER_OTHER_JOB,
    OWNER_GONE, /* it has ended, and may have been any job's */
    OWNER_THIS_JOB,
};

/* Since the period was last weighed. */
struct sample_window {
    int64_t cpu_us;  /* that the job used */
    int64_t seen_us; /* that the samples which may be its own stand for */
    int64_t jobs_us; /* the same, of all jobs */
    int64_t samples; /* of all jobs */
};

/* A zeroed plan has no clocks. Times are those of the meter. */
struct sample_plan {
    struct planned_clock *clocks;
    size_t count;
    cpu_set_t allowed; /* to the job's tasks */
    int next_cpu;      /* to try */
    int64_t period_us;
    int64_t busy_cpus; /* lately, rounded up */
    struct sample_window window;
    int64_t overdrawn_us; /* the CPU time that would pay for the ticks beyond its share */
    int refusals;         /* in a row */
};

void sample_plan_add_task(struct sample_plan *plan, pid_t task);
void sample_plan_close(struct sample_plan *plan);

/* Whether it has a clock on each CPU that the job may use. */
bool sample_plan_is_complete(const struct sample_plan *plan);

/* One of the job's threads runs on this CPU. */
void sample_plan_cover(struct sample_plan *plan, int cpu, int64_t now_ms);

void sample_plan_note(struct sample_plan *plan, struct planned_clock *clock, enum owner owner,
                      int64_t period_us, int64_t now_ms);

/* After the samples of `elapsed_ms`, in which the job used `cpu_us`: opens, closes and slows. */
void sample_plan_revise(struct sample_plan *plan, int64_t cpu_us, int64_t elapsed_ms,
                        int64_t now_ms);

/* The period that suits a job with so many busy CPUs, after this window. */
int64_t sample_period_us(const struct sample_window *window, int64_t busy_cpus);

#endif
