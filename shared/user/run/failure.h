/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a run's steps and programs show of work that failed, or was cut off, under its script. */
#ifndef SRECEIPT_SHARED_USER_RUN_FAILURE_H
#define SRECEIPT_SHARED_USER_RUN_FAILURE_H

#include "shared/user/run/programs.h"

bool termination_is_crash(struct termination status);

/* What failed under the script, whatever became of the script. */
struct inner_failure {
    bool found;
    bool is_fatal; /* it was the job's main work */
    struct termination status;
    const struct program_usage *program; /* if it was a program */
    const struct step_usage *step;       /* if it was a step, and the capture lists it */
    bool has_fallback; /* the script has a "||", and another program then ended well */
};
struct inner_failure run_inner_failure(const struct run *run);

/* The same would be found if the log held an error. */
bool run_may_have_failed_inside(const struct run *run);

/* How many steps failed, and were made good by a later one with the same command line. */
size_t run_retried_steps(const struct run *run);

/* Work that was still running when the script ended, and that Slurm then killed. It may be NULL. */
const struct program_usage *run_cut_off_program(const struct run *run);

/* The program that used most of the job's CPU time or, where that was next to none, the only one
 * that ran for most of its length. It may be NULL, and is never a shell. */
const struct program_usage *run_main_program(const struct run *run);

/* For run_judge. All others go by the cause that it sets. */
bool run_shows_memory_kill(const struct run *run);
/* Without a cgroup's limit, Slurm can poll a job's memory, and kill the whole job itself. */
bool run_was_killed_by_polling(const struct run *run);

/* What the extern step's own `sleep` may cost a node. */
#define UNUSED_NODE_MAX_CPU_US (USEC_PER_SEC / 10)

/* An allocation that ended without a process having run on any of its nodes. */
bool run_ran_nothing(const struct run *run);

#endif
