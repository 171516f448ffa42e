/* Jobs as people type them: 123, 123_4, 123_[1-3,7], 123+1, a step such as 123.batch, a SLUID, or
 * several of those with commas between. */
#ifndef SRECEIPT_CLI_READ_JOB_ID_H
#define SRECEIPT_CLI_READ_JOB_ID_H

#include "cli/read/selection.h"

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
