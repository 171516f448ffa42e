/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A kind of work: the runs that advice pools. It is a user's runs of one name on one cluster, less
 * what a workflow engine or a counter adds to the name. docs/fit.md has the rules. */
#ifndef SRECEIPT_SHARED_USER_RUN_WORK_H
#define SRECEIPT_SHARED_USER_RUN_WORK_H

#include "shared/user/run/run.h"

enum work_source {
    WORK_ONE_JOB,   /* nothing tells it from other work: only its own tasks and reruns are pooled */
    WORK_NAMED,     /* by a name that the user chose */
    WORK_SCRIPT,    /* by its script, since the name is a default or says nothing */
    WORK_SERIES,    /* by a name that has a counter, and by its script */
    WORK_NEXTFLOW,  /* a process */
    WORK_SNAKEMAKE, /* a rule, or a group of rules */
    WORK_CROMWELL,  /* a call */
};

struct work {
    enum work_source source;
    /* Equal for two jobs of one user if they are the same kind of work. It names folders in the
     * store, so a change in how it is made starts every history afresh. */
    uint64_t key;
    /* The process, the rule, a series as "sim_*", or else the job's name. It holds users' bytes,
     * and is cut if it is longer. A process is spelt as in a job's name, with "_" for ":". */
    char name[256];
};

/* What is known of a job both when it is submitted and in its record. Any text may be NULL. */
struct work_clues {
    const char *cluster;
    const char *name;
    const char *comment;
    const char *command; /* the script's path; before Slurm 23.02, arguments follow */
    const char *work_dir;
    const char *output; /* the file of standard output */
    bool batch;
    int64_t het_offset; /* 0 outside a heterogeneous job */
    int64_t job_id;     /* of its array, if it has one; 0 before it is submitted */
};

void work_identify(struct work *work, const struct work_clues *clues);
void work_of_run(struct work *work, const struct run *run);

/* Part of its work's key, or 0 if no other job can be of its kind. Working that out takes as long
 * as reading a summary, so a pack's index keeps it. */
int64_t work_key_of(const struct run *run);

/* How much of the run's command is the script's path, and not its arguments. */
size_t work_script_length(const struct run *run);

static inline bool work_is_of_an_engine(const struct work *work)
{
    return work->source == WORK_NEXTFLOW || work->source == WORK_SNAKEMAKE ||
           work->source == WORK_CROMWELL;
}

/* Later jobs can be of this kind, so that it is worth a history. */
static inline bool work_recurs(const struct work *work)
{
    return work->source != WORK_ONE_JOB;
}

#endif
