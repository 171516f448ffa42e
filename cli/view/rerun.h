/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sbatch command that runs an array's failed tasks again, with what they need. */
#ifndef SRECEIPT_CLI_VIEW_RERUN_H
#define SRECEIPT_CLI_VIEW_RERUN_H

#include <stdio.h>

#include "cli/read/collection.h"

struct rerun {
    char *command; /* one line of ASCII, quoted for bash, for the caller to free */
    size_t tasks;  /* 0 if none failed, and there is no command */
    bool has_script;
};

/* Of `runs`, in any order, only those of that array count, and of each task only its last. */
struct rerun rerun_of(const struct run_list *runs, maybe_int array_job_id);

/* An empty line, a sentence and the command, each after `prefix`; nothing if no task failed. So
 * that the command can be copied, it is continued with backslashes where there is no prefix, and
 * left on one line where there is. */
void rerun_write(FILE *out, const char *prefix, const struct run_list *runs,
                 maybe_int array_job_id);

#endif
