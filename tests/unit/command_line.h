/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the built `sreceipt` on captures that a test has made. */
#ifndef SRECEIPT_TESTS_UNIT_COMMAND_LINE_H
#define SRECEIPT_TESTS_UNIT_COMMAND_LINE_H

#include <jansson.h>

/* The output of `sreceipt ARGUMENTS` with `captures` as its standard input, in the test's arena.
 * The site's only setting is a link for help, TEST_HELP. Fails unless it exits with 0. */
const char *sreceipt(const char *arguments, const char *captures);

/* The same on a terminal of that width. */
const char *sreceipt_on_terminal(int columns, const char *arguments, const char *captures);

/* The same, parsed. The caller releases it. */
json_t *sreceipt_json(const char *arguments, const char *captures);

#define TEST_HELP "https://example.org/hpc"

#endif
