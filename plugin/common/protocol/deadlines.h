/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How long anything waits for anything else.
 *
 * The setting deadline= is the most that a fault may add to a job. A job has any number of hooks,
 * so they cannot each have a share. Instead, the first to wait in vain leaves a marker, and after
 * that only the last hook waits. Those two waits together are shorter than deadline=. */
#ifndef SRECEIPT_PLUGIN_COMMON_PROTOCOL_DEADLINES_H
#define SRECEIPT_PLUGIN_COMMON_PROTOCOL_DEADLINES_H

#include "plugin/common/protocol/event.h"
#include "shared/core/config/settings.h"
#include "shared/core/util/clock.h"

/* These pass while no hook waits, so they hold up no job. */

/* For a slow store, log or controller. */
#define LINGER_MS (20 * MS_PER_SEC)
/* For the history that a receipt rests on, after which it is written without. */
#define HISTORY_MS (3 * MS_PER_SEC)
/* For the lock of a recorder that has just been killed. */
#define SUCCESSION_MS (10 * MS_PER_SEC)
/* For the other nodes' parts, where a slow store has put off the receipt. */
#define LATE_PARTS_MS (5 * MS_PER_SEC)
/* For the pass of another recorder over the backlog to end. */
#define HANDOVER_MS MS_PER_SEC
/* For one pass over the backlog. */
#define BACKLOG_PASS_MS (300 * MS_PER_SEC)
/* For how long the controller is asked for an ending, and a recorder stays for the backlog. */
#define ASK_AGAIN_S SEC_PER_DAY
#define RETRY_LIMIT_MS (7 * SEC_PER_DAY * MS_PER_SEC)
/* An alarm ends a recorder that hangs in starting, or later. The next hook starts another. */
#define STARTUP_LIMIT_S 30
#define WATCHDOG_S 120
#define DELIVERY_LIMIT_S 120
#define CLOSING_LIMIT_S ((2 * BACKLOG_PASS_MS + 8 * LINGER_MS) / MS_PER_SEC)

/* When the hook that sends an event of this kind, now, stops waiting. */
int64_t deadline_for_hook(const struct settings *settings, enum event_kind kind);

/* The most that a delivery waits for the job's programs and libraries to be read. */
int64_t deadline_naming_ms(const struct settings *settings);

/* False if the hook has given up, or never meant to wait. */
bool deadline_is_awaited(const struct event *event);

/* The instants by which each stage of a run's end must be over, earliest first. A stage that ends
 * early leaves its time to the next. */
struct closing_deadlines {
    int64_t start_answer;        /* the controller has answered a first query that is still open */
    int64_t end_answer;          /* it has told the ending */
    int64_t log_end;             /* the end of the log has been read */
    int64_t parts;               /* the other nodes' parts are gathered */
    int64_t receipt;             /* the receipt no longer waits for the store */
    int64_t reply;               /* all is written, the GPUs are closed, and the hook is answered */
    int64_t log_end_patience_ms; /* the most for the log, however early its turn comes */
};

/* Divides the time that is left until `deadline`. */
struct closing_deadlines deadlines_for_closing(int64_t deadline);

/* The pause before the backlog is tried again, when it has waited for `waited_ms`. */
int64_t deadline_retry_pause_ms(int64_t waited_ms);

#endif
