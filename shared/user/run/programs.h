/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run's programs: like rows of all its nodes as one, and what kind of program each is. */
#ifndef SRECEIPT_SHARED_USER_RUN_PROGRAMS_H
#define SRECEIPT_SHARED_USER_RUN_PROGRAMS_H

#include "shared/user/run/run.h"

/* Fills the run's programs from its nodes', in the order in which they started. False when memory
 * runs out. */
bool run_merge_programs(struct run *run, struct arena *arena);

bool program_is_shell(const struct program_usage *program);
/* A shell, `sleep` or a launcher: it does none of the job's work. */
bool program_only_waits(const struct program_usage *program);
/* `mpirun` or its like, which starts ranks inside the step that it runs in. */
bool program_launches_ranks(const struct program_usage *program);

/* It can start work on another node without a step. */
bool program_reaches_nodes(const struct program_usage *program);

/* It only asks a daemon to do the work, which then runs outside the job. */
bool program_runs_containers(const struct program_usage *program);
/* It answers a question by its status, or does a chore that a script lets fail. */
bool program_is_utility(const struct program_usage *program);
/* It runs a command for each of many items, and fails if one of them does. */
bool program_runs_many(const struct program_usage *program);
/* It watches or serves the work, and is left behind when that is done. */
bool program_is_monitor(const struct program_usage *program);

/* By its name in a capture, such as "java Main". NULL is not. */
bool program_name_is_java(const char *name);

/* It was killed, or exited with a code other than 0. */
bool program_has_failed(const struct program_usage *program);

#endif
