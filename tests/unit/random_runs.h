/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Captures of jobs of every shape, the same in every run of the tests. */
#ifndef SRECEIPT_TESTS_UNIT_RANDOM_RUNS_H
#define SRECEIPT_TESTS_UNIT_RANDOM_RUNS_H

#include <stdint.h>

/* One job: any state, one to three nodes, with and without GPUs, programs, gaps, nodes that are
 * missing or stop early, and figures that are unknown. */
const char *random_job(int64_t job_id);

#endif
