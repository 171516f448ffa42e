/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the CLI, the plugin and the recorder agree on for a look into a running job.
 *
 * A look is a step whose command is LOOK_COMMAND and one of two words. The plugin does not run that
 * command, but relays the recorder's answers to the step's output: one at once, and for LOOK_ON
 * another whenever input comes. An answer is the node's capture of about a minute ago, if there is
 * one, and then that of this moment. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_LOOK_H
#define SRECEIPT_SHARED_CORE_CAPTURE_LOOK_H

#include "shared/core/util/base.h"
#include "shared/core/util/maybe.h"

/* On a node without the plugin, this does no harm. */
#define LOOK_COMMAND "/bin/true"
#define LOOK_ONCE "--sreceipt-look"
#define LOOK_ON "--sreceipt-watch"

/* srun mixes the nodes' output, and keeps only short lines whole. So an answer comes in lines of
 * LOOK_MARK, the task's number, a space and a piece of it, whose newlines have become LOOK_NEWLINE.
 * An empty piece ends it, and an empty answer says that the task is leaving. */
#define LOOK_MARK '\x1e'
#define LOOK_NEWLINE '\x1f'
#define LOOK_PIECE_BYTES 900
#define LOOK_MAX_BYTES ((size_t)192 * 1024)

/* A step that hears nothing for this long leaves. That is less than srun waits for a dead node,
 * before it kills the tasks on the others. */
#define LOOK_IDLE_MS 8000

#define LOOK_ROOM_BYTES (16 * MIB)

/* The step counts against the job's memory, so it keeps away from a node that has little left. A
 * peak may come again between two samples, with no time for the step to leave. */
static inline bool look_lacks_room(maybe_int used_bytes, maybe_int peak_bytes,
                                   maybe_int limit_bytes)
{
    return limit_bytes.known &&
           (limit_bytes.value - int_or(used_bytes, 0) < limit_bytes.value / 50 ||
            limit_bytes.value - int_or(peak_bytes, 0) < LOOK_ROOM_BYTES);
}

#endif
