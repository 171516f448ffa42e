/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the plugin and `sreceipt doctor` both know of a node's folder in the spool. */
#ifndef SRECEIPT_SHARED_CORE_STORE_SPOOL_H
#define SRECEIPT_SHARED_CORE_STORE_SPOOL_H

#include <sys/types.h>

#include "shared/core/util/error.h"

/* Its bytes are locks, and its text is the number of captures dropped at the cap. */
#define SPOOL_LOCK "lock"
/* Its length is the number of captures that neither the store nor the spool took. A length can
 * grow on a disk that is full. */
#define SPOOL_LOST "lost"
/* UID-GID-JOB-TIME.out is a finished capture that is not yet in the store. */
#define SPOOL_WAITING_SUFFIX ".out"
/* UID-GID-JOB-TIME.torn was one, and is set aside because it does not parse. */
#define SPOOL_TORN_SUFFIX ".torn"
/* JOB.TIME.ask is the state of a run whose ending the controller has yet to tell. */
#define SPOOL_UNANSWERED_SUFFIX ".ask"

/* Whoever can rename a folder above the spool can have root write elsewhere. So each, on the path
 * as written and where its links lead, must belong to root, `slurm_uid` or the caller, and be
 * sticky or writable by no other user. The error names the first that is not, with errno EPERM. */
bool spool_check_ancestors(const char *spool, uid_t slurm_uid, struct error *error);

#endif
