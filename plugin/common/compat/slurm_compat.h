/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's headers, and the differences between its versions, from 22.05 to 26.05, that must be
 * settled when compiling. Those that show only on a running node, such as the names of cgroups, are
 * met where they are read. */
#ifndef SRECEIPT_PLUGIN_COMMON_COMPAT_SLURM_COMPAT_H
#define SRECEIPT_PLUGIN_COMMON_COMPAT_SLURM_COMPAT_H

/* From 26.05, slurm_load_job takes a plain job id only with this. */
#define SLURM_BACKWARD_COMPAT

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/spank.h>

/* Exported by every version, and declared by none. */
extern slurm_conf_t slurm_conf;
char *slurm_job_state_string(uint32_t state);

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
const char *slurm_job_state_reason_string(enum job_state_reason reason);
#define reason_string slurm_job_state_reason_string
#define PROLOG_RUNS_IN_JOB ((slurm_conf.prolog_flags & PROLOG_FLAG_RUN_IN_JOB) != 0)
#else
char *slurm_job_reason_string(enum job_state_reason reason);
#define reason_string slurm_job_reason_string
#define PROLOG_RUNS_IN_JOB 0
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
#define SLUID_OF(job) ((job)->step_id.sluid)
#define LOAD_JOB_BY_SLUID(reply, sluid, flags) slurm_load_job_sluid(reply, sluid, flags)
#else
#define SLUID_OF(job) UINT64_C(0)
#define LOAD_JOB_BY_SLUID(reply, sluid, flags) (errno = ESLURM_INVALID_JOB_ID, SLURM_ERROR)
#endif

/* From 26.05, whether a job has its nodes to itself is a key of its own. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
char *slurm_job_oversubscribe_string(uint16_t oversubscribe);
char *slurm_job_exclusive_display_string(uint16_t exclusive);
#define OVERSUBSCRIBE_OF(job) slurm_job_oversubscribe_string((job)->oversubscribe)
#define EXCLUSIVE_OF(job) slurm_job_exclusive_display_string((job)->exclusive)
#else
char *slurm_job_share_string(uint16_t shared);
#define OVERSUBSCRIBE_OF(job) slurm_job_share_string((job)->shared)
#define EXCLUSIVE_OF(job) NULL
#endif

#define COMMAND_HAS_ARGUMENTS (SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(23, 2, 0))

/* With --mem-per-gpu, newer versions hold that figure in pn_min_memory. */
#define HAS_MIN_MEMORY_TRES (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 11, 0))

#endif
