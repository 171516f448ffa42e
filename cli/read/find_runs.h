/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding the selected runs in one user's folder, loose or packed. */
#ifndef SRECEIPT_CLI_READ_FIND_RUNS_H
#define SRECEIPT_CLI_READ_FIND_RUNS_H

#include "cli/read/user_scan.h"

void find_runs(struct user_scan *user);

/* All of one pack, wherever it is. */
void pack_scan_file(struct scan *scan, const char *path, size_t order);

#endif
