/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is asked of sacct and squeue about a job, and the record and usage that it makes. */
#ifndef SRECEIPT_CLI_SACCT_FIELDS_H
#define SRECEIPT_CLI_SACCT_FIELDS_H

#include "shared/user/run/run.h"

/* Our word for the part of a job before it changed its size, which sacct calls RESIZING for ever.
 */
#define STATE_RESIZED "RESIZED"

enum job_field {
    FIELD_LABEL, /* 123, 123_4, 123_[5-9] or 123+1 */
    FIELD_ID,    /* with ".batch" or the like in a step's row */
    FIELD_CLUSTER,
    FIELD_UID,
    FIELD_USER,
    FIELD_GROUP,
    FIELD_ACCOUNT,
    FIELD_PARTITION,
    FIELD_QOS,
    FIELD_STATE,
    FIELD_REASON,
    FIELD_DEPENDENCY,
    FIELD_EXIT,
    FIELD_DERIVED_EXIT,
    FIELD_RESTARTS,
    FIELD_SUBMIT,
    FIELD_ELIGIBLE,
    FIELD_START,
    FIELD_END,
    FIELD_ELAPSED,
    FIELD_TIME_LIMIT,
    FIELD_NODE_LIST,
    FIELD_REQUESTED,
    FIELD_ALLOCATED,
    FIELD_STEP_TASKS,
    FIELD_CPU_TIME,
    FIELD_USED_IN,
    FIELD_USED_IN_MAX,
    FIELD_USED_IN_MIN,
    FIELD_USED_OUT,
    FIELD_NAME,
    FIELD_COMMENT,
    FIELD_WORK_DIR,
    FIELD_COMMAND,
    FIELD_BATCH,
    FIELD_COUNT,
};

/* A field that the command does not have is empty. */
struct job_row {
    const char *of[FIELD_COUNT];
};

size_t fields_count(enum run_source source);
/* Their names with commas between, and `suffix` after each. */
const char *fields_list(struct arena *arena, enum run_source source, const char *suffix);
struct job_row fields_row(enum run_source source, char *const printed[]);

/* Fills a zeroed snapshot from a job's row, of which it keeps nothing. False if it names no job. */
bool fields_snapshot(struct snapshot *snapshot, struct arena *arena, const struct job_row *row);

/* The steps that are listed. The others still count in the totals. */
#define STEPS_LISTED 32

/* A job's usage, from the rows of its steps. docs/sacct.md has the method. */
struct step_totals {
    struct node_usage usage; /* of all the job's nodes together */
    struct step_usage listed[STEPS_LISTED];
};

/* `usage.first_seen` must be the job's start. */
void steps_add(struct step_totals *totals, const struct job_row *row);

#endif
