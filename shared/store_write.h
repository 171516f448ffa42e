/* Putting captures into the store. docs/format.md has the layout. These calls can hang with the
 * store's filesystem, so the recorder makes them in a process that it can abandon. */
#ifndef SRECEIPT_STORE_WRITE_H
#define SRECEIPT_STORE_WRITE_H

#include <stddef.h>
#include <sys/types.h>

#include "shared/problem.h"

/* As root: makes the user's folder if it is missing and root may. Follows no link that a user
 * could have made. Returns a descriptor of the store, or -1 if root cannot open it. */
int store_prepare(const char *store, uid_t uid);

/* As the user: publishes the capture of one node for one run, under the name that its last
 * snapshot calls for. `store_fd` is store_prepare's result; for -1, `store` is opened here. An
 * end snapshot is synced to disk, and replaces the run's unfinished file. Safe to repeat. */
bool store_publish(const char *store, int store_fd, const char *text, size_t length,
                   struct problem *problem);

#endif
