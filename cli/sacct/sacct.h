/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs from Slurm's accounting and controller, for jobs that have no capture. They show what Slurm
 * lets the caller see. */
#ifndef SRECEIPT_CLI_SACCT_SACCT_H
#define SRECEIPT_CLI_SACCT_SACCT_H

#include "cli/sacct/rows.h"
#include "shared/user/run/run.h"

struct run_sink {
    void (*visit)(void *context, const struct run *run); /* the run lasts only for the call */
    void *context;
    bool has_bad_values;   /* a value made no sense, which was said on stderr */
    int64_t resized[1024]; /* the ids of the jobs that were seen to change their size */
    size_t resized_count;
};

/* `id` is 123, 123_4 or 123+1. */
enum answer sacct_read_job(struct run_sink *sink, const char *id, struct error *error);
enum answer squeue_read_job(struct run_sink *sink, const char *id, struct error *error);

struct sacct_period {
    maybe_int since;
    maybe_int until;
    const char *users;                           /* names or uids with commas; NULL for all */
    const char *clusters;                        /* NULL for this one */
    void (*progress)(size_t done, size_t total); /* may be NULL */
};

/* Each run that was eligible or running in the period, once. */
enum answer sacct_read_period(struct run_sink *sink, const struct sacct_period *period,
                              struct error *error);

#endif
