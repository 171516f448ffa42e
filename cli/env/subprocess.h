/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SRECEIPT_CLI_ENV_SUBPROCESS_H
#define SRECEIPT_CLI_ENV_SUBPROCESS_H

/* Runs a program, found by PATH and with no shell, for at most `seconds`. `output` gets its
 * standard output and error, for good. Returns its exit status, or -1 if it was not run or did not
 * exit. */
int subprocess_run(char **output, const char *const arguments[], unsigned seconds);

#endif
