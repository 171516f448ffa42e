/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One job on the stand-in kernel, with a meter and a clock that moves only when a test says so. */
#ifndef SRECEIPT_TEST_METERED_JOB_H
#define SRECEIPT_TEST_METERED_JOB_H

#include "plugin/root/measure/meter.h"
#include "tests/unit/stand_in_kernel.h"

#define METERED_JOB 7
#define STEPD STAND_IN_PID
#define TASK (STAND_IN_PID + 1)

struct metered_job {
    struct meter meter;
    int64_t now_ms; /* since the boot */
    struct event event;
    struct kernel_process stepd;
    struct kernel_process task;
};

extern struct metered_job metered;

/* A new kernel, on which the step's task is about to run. A test may change `metered` now. */
void metered_prepare(enum source version, const char *step);
/* The step's first two events. */
void metered_start(void);
/* Both, for the batch step. */
void metered_begin(enum source version);

/* Gives the step's cgroup and the job's the same contents. */
void metered_set_cgroups(struct kernel_cgroup cgroup);
/* A process of the step that is born now. It is the caller's to set. */
struct kernel_process metered_child(pid_t pid, pid_t parent, const char *command_line);
/* Removes `child`, and adds its counters to its parent's. */
void metered_reap(struct kernel_process *parent, const struct kernel_process *child);

/* A second passes, and the meter takes a sample. */
void metered_tick(void);
/* A second passes, the task ends, and so does its step. */
struct node_usage metered_end(int wait_status);
struct node_usage metered_report(void);

/* Fails unless there is one of that name. */
const struct program_usage *program_named(const struct node_usage *usage, const char *name);

#endif
