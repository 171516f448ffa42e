/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding, in the end of a job's log, the line that says why the job failed.
 *
 * Logs of healthy jobs are full of errors that were caught, retried or merely named. So an error
 * counts only if the log ends with it. If the job's exit status does not already show a failure,
 * the less surely the line shows that a program stopped, the less may follow it. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_SCAN_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_SCAN_H

#include <stddef.h>
#include <stdint.h>

#include "shared/user/diagnose/log_lines.h"
#include "shared/user/diagnose/python.h"
#include "shared/user/diagnose/signatures.h"

/* What is known of the job apart from its log. */
struct log_context {
    int64_t job_id;
    bool failed;         /* its script, a step or its main program is known to have failed */
    int64_t exit_code;   /* of its script */
    bool program_failed; /* one exited with an error, which a complaint may explain */
    bool did_work;       /* some program ran for a while, so a missing one need not have mattered */
    bool worked_on;      /* and may have done so after the last line was written */
    bool cut_off;        /* Slurm ended it */
    bool programs_ended_well; /* the main one and all others that were seen */
    const char *script_path;  /* NULL if unknown */
    source_reader *read_source;
};

struct log_finding {
    enum cause cause;     /* CAUSE_NONE, with a line, for an error of no known kind */
    enum rank rank;       /* RANK_NONE if nothing was found */
    struct log_span line; /* the deciding one */
};

/* What one line says when taken alone. */
struct line_match log_line_match(const struct log_line *line);

/* `text` starts at the start of a line, and may hold any bytes. */
struct log_finding log_scan(const char *text, size_t length, const struct log_context *context);

#endif
