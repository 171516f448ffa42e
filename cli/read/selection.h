/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which runs a scan of the store is after. Files' names alone say which to open. People type jobs
 * as 123, 123_4, 123_[1-3,7], 123+1, a step such as 123.batch, a SLUID, or several of those with
 * commas between. */
#ifndef SRECEIPT_CLI_READ_SELECTION_H
#define SRECEIPT_CLI_READ_SELECTION_H

#include "shared/user/run/run.h"
#include "shared/user/store/layout.h"

/* A zeroed one selects everything. */
struct selection {
    maybe_int job_id;    /* also all members of an array or heterogeneous job with that id */
    char member_mark;    /* '_' or '+': only `members` of it */
    const char *members; /* as in ranges.h: "4" or "1-3,7" */
    maybe_int since;     /* runs that overlap the period */
    maybe_int until;
    const char *sluid; /* only the run that has it, spelt as Slurm does */
};

extern const struct selection every_run;

bool selection_has_name(const struct selection *selection, const struct store_name *head);

/* Parts alone, whose head is lost, are read only if their job is asked for by its own id. */
bool selection_has_parts(const struct selection *selection, int64_t job_id);

/* A job's files are read together, and a reused id brings other runs along. This sorts them out. */
bool selection_has_run(const struct selection *selection, const struct run *run);

/* Whether any member from `first` to `last` may be selected. */
bool selection_has_members(const struct selection *selection, int64_t first, int64_t last);

#define JOB_ID_EXAMPLES "123, 123_4, 123_[1-3], 123+1, 123,124 or last"
#define JOB_LIST_MAX_JOBS 10000

struct job_id {
    struct selection selection;
    const char *label; /* as typed, without a step */
};

struct job_list {
    struct job_id *items;
    size_t count;
    size_t capacity;
};

/* Reads one id at the start of `text`, and returns what follows it; NULL if there is none. */
const char *job_id_take(struct job_id *job, struct arena *arena, const char *text);

/* False unless all of `text` is such a list. `error` then says what is wrong with it, or is empty
 * if it does not look like an attempt at one. */
bool job_list_parse(struct job_list *jobs, struct arena *arena, const char *text,
                    struct error *error);

/* The job of a file named like slurm-123.out. */
bool job_id_of_log_name(struct job_id *job, struct arena *arena, const char *path);

#endif
