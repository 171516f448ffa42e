/* SPDX-License-Identifier: GPL-2.0-or-later */
/* On a network filesystem each call is a round trip, so reading overlaps in more threads than
 * there are CPUs. */
#ifndef SRECEIPT_CLI_ENV_PARALLEL_H
#define SRECEIPT_CLI_ENV_PARALLEL_H

#include <stddef.h>

#define PARALLEL_THREADS 16

/* Calls `work` once for each index below `count`; `thread` is below PARALLEL_THREADS, and no two
 * calls have the same one at once. Calls may nest, and share that many threads. */
void parallel_for(size_t count, void (*work)(void *context, size_t index, size_t thread),
                  void *context);

#endif
