/* The files in a node's folder of the spool that `sreceipt doctor` looks at too. */
#ifndef SRECEIPT_SHARED_STORE_SPOOL_H
#define SRECEIPT_SHARED_STORE_SPOOL_H

/* Its bytes are locks, and its text is the number of captures dropped at the cap. */
#define SPOOL_LOCK "lock"
/* UID-GID-JOB-TIME.out is a finished capture that is not yet in the store. */
#define SPOOL_WAITING_SUFFIX ".out"

#endif
