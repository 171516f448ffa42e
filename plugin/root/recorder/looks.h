/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's channel for looks; see shared/core/capture/look.h. Its socket is in the spool, so
 * only root can connect, as the plugin does for a step of the job. A connection, and whatever
 * comes over it, means "tell me your figures". Nothing waits for the other end. */
#ifndef SRECEIPT_PLUGIN_ROOT_RECORDER_LOOKS_H
#define SRECEIPT_PLUGIN_ROOT_RECORDER_LOOKS_H

#include <poll.h>

#include "plugin/root/job/job.h"

#define LOOKS_AT_ONCE 8
#define LOOKS_WATCHED (LOOKS_AT_ONCE + 1)
#define LOOK_MARKS 3

/* A zeroed one is closed. */
struct looks {
    bool is_open;
    int listener;
    int sockets[LOOKS_AT_ONCE];
    bool has_asked[LOOKS_AT_ONCE];
    size_t count;
    int64_t may_answer_at;
    /* Earlier captures, newest first, against which a reader works out the last minute. */
    struct look_mark {
        char *capture;
        int64_t at; /* by the meter's clock */
    } marks[LOOK_MARKS];
};

/* Starts afresh, for a new run. */
void looks_open(struct looks *looks, const struct job *job, const struct node *node);
void looks_close(struct looks *looks);

/* The steps then leave. */
void looks_hang_up(struct looks *looks);

/* What to poll, and what to do with the result. Each new look is counted in the job's facts. */
void looks_watch(const struct looks *looks, struct pollfd watched[LOOKS_WATCHED]);
void looks_take(struct looks *looks, struct job *job, const struct pollfd watched[LOOKS_WATCHED]);

/* After a sample: keeps a mark, if one is due. */
void looks_mark(struct looks *looks, const struct job *job, const struct node *node);

/* NEVER unless somebody waits for an answer. */
int64_t looks_due_at(const struct looks *looks);

/* `began_us` is the thread's CPU time from before the job was measured for this answer. */
void looks_answer(struct looks *looks, const struct job *job, const struct node *node,
                  int64_t began_us);

#endif
