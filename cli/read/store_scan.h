/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding runs in the store, without looking at more of it than the question needs. */
#ifndef SRECEIPT_CLI_READ_STORE_SCAN_H
#define SRECEIPT_CLI_READ_STORE_SCAN_H

#include "cli/read/scan.h"
#include "cli/read/store.h"

/* A user who has no folder has no runs. One whose folder is closed to the caller is counted. */
void store_scan(struct scan *scan, const struct store *store, const struct uids *users,
                const struct selection *selection);

#endif
