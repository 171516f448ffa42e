/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's messages. They go to slurmd's log with the next reply to a hook, and to syslog if
 * no hook is left. A job gets at most one on each topic. */
#ifndef SRECEIPT_PLUGIN_ROOT_JOB_LOG_H
#define SRECEIPT_PLUGIN_ROOT_JOB_LOG_H

#include "shared/core/util/error.h"

enum topic {
    TOPIC_SETTINGS,
    TOPIC_RECORDER,
    TOPIC_CONTROLLER,
    TOPIC_STORE,
    TOPIC_SPOOL,
    TOPIC_DROPPED,
    TOPIC_BACKLOG,
    TOPIC_GPU,
    TOPIC_RECEIPT,
    TOPIC_COUNT,
};

void log_error(enum topic topic, const char *format, ...) PRINTF_LIKE(2, 3);
const struct warnings *log_warnings(enum topic topic);

/* Tells a hook that its event is done. The messages are kept if it is no longer `waiting`. */
void log_reply(int socket, bool waiting);

/* Sends the messages that no hook has taken to syslog. */
void log_flush(uint32_t job_id);

/* In a child: forgets the parent's messages. log_take then gives the child's own, a line each. */
void log_reset(void);
const char *log_take(void);

#endif
