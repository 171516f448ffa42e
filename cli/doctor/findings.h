/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a check of `sreceipt doctor` finds. A store or a driver can hang, so each check runs in a
 * process of its own, which sends its findings down a pipe and has a deadline. */
#ifndef SRECEIPT_CLI_DOCTOR_FINDINGS_H
#define SRECEIPT_CLI_DOCTOR_FINDINGS_H

#include "shared/core/util/arena.h"

enum finding_level {
    FINDING_OK,
    FINDING_NOTE,  /* worth knowing, or could not be checked here */
    FINDING_FAULT, /* makes the exit status 1 */
};

struct check {
    const char *name;
    void (*run)(void);
    const char *if_silent; /* the fix, if it says nothing for `seconds` */
    int seconds;
    bool reads_store;
};

/* Runs the checks in turn, and prints their findings as they come, or in the end as JSON. Returns
 * the number of faults. A check that does not get to its end is one too. */
int64_t checks_run(const struct check checks[], size_t count, bool as_json);

/* For what a check keeps. It goes with the check's process. */
extern struct arena check_arena;

/* For the checks. The fix belongs to the finding before it. */
void finding_say(enum finding_level level, const char *id, const char *format, ...)
    PRINTF_LIKE(3, 4);
void finding_fix(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
