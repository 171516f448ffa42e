/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What passes between sbatch and sreceipt-fit, the program that reads the store for it.
 *
 * The program's arguments are the plugin's settings. Its environment is the question: sbatch's
 * options by their long names, and the keys below. Its answer is a keyed message. */
#ifndef SRECEIPT_PLUGIN_SLURM_SUBMIT_PROTOCOL_H
#define SRECEIPT_PLUGIN_SLURM_SUBMIT_PROTOCOL_H

#include "shared/core/encoding/keyed.h"

#define FIT_PROGRAM "sreceipt-fit"

#define QUESTION_MODE "fit-mode" /* an enum fit_mode */
#define QUESTION_CLUSTER "this-cluster"
#define QUESTION_SCRIPT "script" /* sbatch's first operand, if it has one */

#define ANSWER_MAX_BYTES 2048

/* An option of sbatch to set. A zeroed one sets none. */
struct change {
    char option[16];
    struct short_text value;
    maybe_int typed; /* for the variables below */
};

struct answer {
    struct change memory;
    struct change time;
    char line[1024]; /* to say on a terminal */
};

static const struct member answer_members[] = {
    MEMBER(struct answer, memory.option),
    MEMBER(struct answer, memory.value.text),
    MEMBER(struct answer, memory.typed),
    MEMBER(struct answer, time.option),
    MEMBER(struct answer, time.value.text),
    MEMBER(struct answer, time.typed),
    MEMBER(struct answer, line),
};

/* In a fitted job's environment: what the user typed, in bytes and seconds. Whatever --export
 * says, sbatch passes on the variables that start with SLURM_. */
#define TYPED_MEM_VARIABLE "SLURM_SRECEIPT_TYPED_MEM"
#define TYPED_TIME_VARIABLE "SLURM_SRECEIPT_TYPED_TIME"
/* The seconds of --signal, which Slurm's record of a job lacks. */
#define WARNING_VARIABLE "SLURM_SRECEIPT_WARNING"
/* A fingerprint of the options that choose a job's limits. A site's job_submit may change those,
 * so the record does not tell which submissions are alike. It is part of the question too. */
#define QUEUE_VARIABLE "SLURM_SRECEIPT_QUEUE"

#endif
