/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each fills in a wait of one kind, with as much as the controller shows. */
#ifndef SRECEIPT_CLI_QUEUE_EXPLAINERS_H
#define SRECEIPT_CLI_QUEUE_EXPLAINERS_H

#include "cli/queue/wait.h"

/* resources.c */
void explain_partition_time(struct wait *wait);
void explain_partition_nodes(struct wait *wait);
void explain_partition_size(struct wait *wait);
void explain_partition_memory(struct wait *wait);
void explain_maintenance(struct wait *wait); /* says nothing unless that is in the job's way */
void explain_nodes(struct wait *wait);
void explain_reservation(struct wait *wait);
void explain_licences(struct wait *wait);

/* limits.c */
void explain_qos_or_account(struct wait *wait);

#endif
