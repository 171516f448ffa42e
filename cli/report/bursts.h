/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When a filesystem or a licence server is down, the few free nodes fail many users' runs, just as
 * a broken node does. But meanwhile a broken node's victims see the same work succeed elsewhere. */
#ifndef SRECEIPT_CLI_REPORT_BURSTS_H
#define SRECEIPT_CLI_REPORT_BURSTS_H

#include "cli/report/placements.h"

/* Sets `is_excused` where several users' runs went wrong on a node at a time when their work is
 * not known to have succeeded. The placements must be sorted. */
void bursts_excuse(struct placements *placements);

#endif
