/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one thread is doing at this moment, from /proc. Nothing here waits for a job's filesystem.
 */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_THREAD_STATE_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_THREAD_STATE_H

#include <sys/types.h>

#include "shared/core/capture/profile.h"

struct thread_state {
    maybe_int cpu;   /* known if it runs, or is ready to */
    bool is_waiting; /* for one of the kinds; not for a child or a signal */
    enum wait_kind kind;
    struct mount_wait filesystem; /* only its name, which is empty if unknown */
};

/* `index` is among the threads of the process, whose first has 0. Without `with_wait`, only its
 * CPU is read. */
struct thread_state thread_state_read(pid_t pid, int64_t index, bool with_wait);

#endif
