/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The job that Slurm's mail is about, and the wait for its captures. */
#ifndef SRECEIPT_CLI_MAIL_ENDED_JOB_H
#define SRECEIPT_CLI_MAIL_ENDED_JOB_H

#include "cli/read/collection.h"

struct ended_job {
    int64_t uid;
    int64_t job_id;
    const char *cluster; /* NULL if Slurm does not say */
    maybe_int restart;
    maybe_int start_at; /* older versions of Slurm do not say */
    bool has_started;
    bool is_array;        /* the mail sums up all tasks, and job_id is the array's */
    maybe_int task_count; /* with those that never started */
    bool has_requeued_tasks;

    /* Known if the mail is about one task of an array, which is then read without the others. */
    maybe_int array_job_id;
    int64_t task_id;
};

/* From the variables that slurmctld sets, which a user cannot. Of the subject it reads only the
 * words before and after the job's name. False if the mail is not about the end of a job. */
bool ended_job_from_slurm(struct ended_job *job, const char *subject);

/* Slurm 22.05 sends the summary twice if an array is cancelled while some tasks run and others
 * wait. True for the second call. `store` tells one site from another. */
bool ended_job_is_repeat(const struct ended_job *job, const char *subject, const char *store);

enum arrival {
    ARRIVAL_FOUND,      /* at least one of its runs has ended */
    ARRIVAL_NONE,       /* or what has come shows a failure that a missing rerun may have mended */
    ARRIVAL_UNREADABLE, /* which has been explained on stderr */
};

/* Slurm mails before the epilog has run. This looks in the folder of the job's user until all of
 * the job is there, or for `seconds`. It leaves the job's runs in `runs`, by id. */
enum arrival ended_job_await(struct collection *runs, const struct ended_job *job, int64_t seconds);

#endif
