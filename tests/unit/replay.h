/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plays the hooks' part to a recorder in this process, on the stand-in site. */
#ifndef SRECEIPT_TEST_REPLAY_H
#define SRECEIPT_TEST_REPLAY_H

#include "plugin/root/recorder/closing.h"
#include "tests/unit/stand_in_kernel.h"
#include "tests/unit/stand_in_site.h"

#define BATCH_STEPD STAND_IN_PID
#define BATCH_TASK (STAND_IN_PID + 1)

struct node replay_node(const char *name);

/* An event of SITE_JOB, whose hook waits for long. A step's is of "batch". */
struct event replay_event(enum event_kind kind);

/* Starts a recorder if `recorder` is zeroed, has it take the event in, and lets it save. For the
 * job's end it goes on until the recorder is done, and leaves it zeroed. */
void replay_send(struct recorder *recorder, const char *node, struct event event);

/* The same, for a recorder that is about to die before it has answered. */
void replay_send_unsaved(struct recorder *recorder, const char *node, struct event event);

/* Lets time pass, with the work that falls due, and waits for the children that it starts. */
void replay_pass(struct recorder *recorder, int64_t milliseconds);

/* As SIGKILL would. Leaves `recorder` zeroed. */
void replay_crash(struct recorder *recorder);

/* One pass over the node's backlog. */
void replay_backlog(const char *name);

/* Sets what the script has used so far, in the stand-in kernel; then ends it, and its slurmstepd.
 */
void script_has_used(int64_t cpu_ms, int64_t heap_bytes, int64_t read_bytes);
void script_is_reaped(void);
void script_is_gone(void);

#endif
