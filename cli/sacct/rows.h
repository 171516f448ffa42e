/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running sacct or squeue, and splitting what it prints into rows. Slurm escapes nothing, so a
 * job's name can hold a newline and any fixed delimiter. Each query therefore has a random one,
 * which was not known when the job was named. */
#ifndef SRECEIPT_CLI_SACCT_ROWS_H
#define SRECEIPT_CLI_SACCT_ROWS_H

#include <stddef.h>

#include "shared/core/util/error.h"

#define ROW_MAX_FIELDS 40
#define ROW_MAX_BYTES ((size_t)MIB)

struct delimiter {
    char text[14];
};

struct delimiter delimiter_new(void);

enum answer {
    ANSWER_WHOLE,
    ANSWER_REFUSED, /* the command is not installed, or it failed before its first row */
    ANSWER_BROKEN,  /* it was too slow, stopped early, or printed something else than rows */
};

struct row_query {
    const char *const *arguments; /* they must make it end every field with the delimiter */
    const char *delimiter;        /* NULL makes all that it prints one field */
    size_t field_count;
    int64_t deadline_s; /* the longest that the command is waited for, in all */
    /* The fields last only for the call. False means that they make no sense, and ends the query.
     */
    bool (*visit)(void *context, char *const fields[]);
    void *context;
};

/* SRECEIPT_TIMEOUT, if that is set. */
int64_t rows_deadline_or(int64_t usual_s);

/* The command prints times as epochs, and reads them as UTC. Sets `error` unless all is whole. */
enum answer rows_read(const struct row_query *query, struct error *error);

/* For root_grant: runs sacct, squeue or scontrol, if the words are a plain query. */
void rows_become_command(char *const words[]);

#endif
