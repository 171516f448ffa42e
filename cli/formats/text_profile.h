/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run's profile in full, for a terminal. Each writes a blank line and a table, or nothing. */
#ifndef SRECEIPT_CLI_FORMATS_TEXT_PROFILE_H
#define SRECEIPT_CLI_FORMATS_TEXT_PROFILE_H

#include <stdio.h>

#include "shared/user/run/run.h"

void text_print_functions(FILE *out, const struct run *run, bool all);

/* The classes, the kernel's kinds of work, the ranks and the waits. */
void text_print_profile(FILE *out, const struct run *run);

#endif
