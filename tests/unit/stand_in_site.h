/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A folder with a store, a spool, a job's log and a stand-in for sreceipt-query, so that a recorder
 * can run without Slurm or root. Its job is SITE_JOB, and is the caller's. */
#ifndef SRECEIPT_TEST_STAND_IN_SITE_H
#define SRECEIPT_TEST_STAND_IN_SITE_H

#include "tests/unit/support.h"

#define SITE_JOB 42

/* As cmocka's setup and teardown. The controller begins by saying that the job is running. */
int site_begin(void **state);
int site_end(void **state);
#define SITE_CASE(name) cmocka_unit_test_setup_teardown(name, site_begin, site_end)

/* "store", "spool", "log", or a name of the test's own. */
const char *site_path(const char *name);
void site_write(const char *name, const char *text);

/* The job's record in this state, to be changed with set_key before the controller gives it. */
struct snapshot site_record(const char *state);
void controller_gives(struct snapshot record);
void controller_refuses(const char *reason);
size_t controller_queries(void);

/* What a reader finds in the store. The last fails unless that is one run. */
const char *site_captures(void);
const struct runs *site_runs(void);
const struct run *site_only_run(void);

/* The names in a node's folder of the spool, but for "lock", each followed by a space. */
const char *site_spooled(const char *node);

/* Moves every clock of this process, and of its children from now on, until site_end. */
void site_skip_ms(int64_t milliseconds);

#endif
