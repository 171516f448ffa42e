/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What passes between a recorder and sreceipt-deliver, which may be of different releases.
 *
 *     sreceipt-deliver UID GID GROUPS [SETTING...]
 *
 * is started as root, with the order on standard input. Its processes answer on standard output as
 * they get on. By then they are the user's, so an answer holds only numbers. */
#ifndef SRECEIPT_PLUGIN_COMMON_PROTOCOL_ORDER_H
#define SRECEIPT_PLUGIN_COMMON_PROTOCOL_ORDER_H

#include <limits.h>

#include "shared/core/capture/cause.h"
#include "shared/core/config/settings.h"
#include "shared/core/encoding/keyed.h"

#define DELIVER_PROGRAM "sreceipt-deliver"

/* The file that the batch script had as its stderr. */
struct job_log {
    char path[PATH_MAX]; /* empty if it had none */
    dev_t device;
    ino_t inode;
    enum report_mode report;
    bool user_chose; /* for this very job, with --receipt */
    bool is_not_stdout;
    int64_t size_at_start;     /* what lies before that is not this run's */
    struct logged_cause cause; /* once the run has ended */
};

/* A recorder also saves its state by these. A cause is part of an answer, so its rows are numbers,
 * each with a limit. */
static const struct member cause_members[] = {
    MEMBER_UP_TO(struct logged_cause, cause, CAUSE_COUNT - 1),
    MEMBER_UP_TO(struct logged_cause, line_offset, UNITS_MAX - 1),
    MEMBER_UP_TO(struct logged_cause, line_bytes, UNITS_MAX - 1),
    MEMBER_UP_TO(struct logged_cause, last_offset, UNITS_MAX - 1),
    MEMBER_UP_TO(struct logged_cause, last_bytes, UNITS_MAX - 1),
    MEMBER_UP_TO(struct logged_cause, file_inode, INT32_MAX),
    MEMBER_UP_TO(struct logged_cause, progress.kind, PROGRESS_KIND_COUNT - 1),
    MEMBER_UP_TO(struct logged_cause, progress.done, UNITS_MAX - 1),
    MEMBER_UP_TO(struct logged_cause, progress.total, UNITS_MAX - 1),
    MEMBER_UP_TO(struct logged_cause, progress.needed_s, INT32_MAX),
    MEMBER_UP_TO(struct logged_cause, copies, INT32_MAX),
};

static const struct member job_log_members[] = {
    MEMBER(struct job_log, path),          MEMBER(struct job_log, device),
    MEMBER(struct job_log, inode),         MEMBER(struct job_log, user_chose),
    MEMBER(struct job_log, is_not_stdout), MEMBER(struct job_log, report),
    MEMBER(struct job_log, size_at_start), MEMBER_STRUCT(struct job_log, cause, cause_members),
};

struct order {
    const char *capture;    /* this node's, which is to be published */
    int64_t naming_wait_ms; /* from the program's start, for the names of its functions */

    /* The rest of the job is told only at a run's end, on the node that has its log. */
    const char *node;
    uint32_t job_id;
    maybe_int array_job_id;
    maybe_int array_task_id;
    time_t first_seen;
    struct job_log log;
    /* From the program's start, in milliseconds. */
    int64_t log_wait_ms;     /* for what the log tells, after which the capture goes ahead */
    int64_t parts_wait_ms;   /* for the other nodes' parts */
    int64_t receipt_wait_ms; /* for the store, after which the receipt goes without */

    /* Inherited descriptors. Those of the spool's locks are 0 where there is no spool. */
    int store_socket; /* see order_grant_store */
    int store_locks;  /* hold the publisher's slots once the store is granted */
    int log_locks;
    int gather_locks;
    int naming_locks;
};

extern const struct members order_members;

/* Add, never renumber. */
enum result_kind {
    RESULT_PENDING,
    RESULT_DONE,
    RESULT_NO_SLOT,
    RESULT_NO_FOLDER, /* the user's, in the store */
    RESULT_FAILED,
};

struct result {
    enum result_kind outcome;
    int error; /* an errno */
};

struct answer {
    struct result store;
    struct result receipt;
    bool receipt_awaits_store;
    bool has_cause;
    struct logged_cause cause;
};

/* Sends the members that are set, in one write. */
void answer_send(int fd, const struct answer *news);

/* Adds all that was sent to `answer`. Any bytes are safe to read. */
void answer_read(struct answer *answer, const struct buffer *sent);

/* Root says that the user's folder is ready, and hands over the store unless `store` is -1. */
bool order_grant_store(int socket, int store);

/* Waits for that, as any number of processes may. False if it will not come. */
bool order_await_store(int socket, int *store);

#endif
