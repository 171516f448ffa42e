/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's job states, and what each means for a run. */
#ifndef SRECEIPT_SHARED_CORE_SLURM_STATES_H
#define SRECEIPT_SHARED_CORE_SLURM_STATES_H

#include <stddef.h>

enum phase {
    PHASE_PENDING, /* never started; the allocation figures are the request */
    PHASE_RUNNING, /* as of measured_at */
    PHASE_ENDED,
    PHASE_SILENT, /* it started, no end was captured, and a checkpoint is long overdue */
};

enum tone {
    TONE_GOOD,
    TONE_NEUTRAL, /* also a run that was cancelled or requeued */
    TONE_BAD,     /* it failed */
};

struct job_state {
    const char *word; /* as scontrol and sacct spell it */
    const char *code; /* as squeue abbreviates it */
    enum phase phase;
    enum tone tone;
};

/* NULL past the last. */
const struct job_state *job_state_at(size_t index);

/* By its word or code, in any case. NULL if there is none. */
const struct job_state *job_state_named(const char *name);

/* Of a record's JobState. A word that we do not know is taken for an ending, and NULL, which is
 * what a record without the controller's answer has, for a run that goes on. */
enum phase phase_of_state(const char *word);
enum tone tone_of_state(const char *word);

#endif
