/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files besides its log in which a job may have told of its failure. Only for a process of the
 * job's user. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_LOG_OTHERS_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_LOG_OTHERS_H

#include <sys/stat.h>

#include "shared/user/run/run.h"

/* -1 unless it is a plain file. Does not wait for a FIFO, or open a device. */
int log_open_plain(const char *path, struct stat *status);

/* The text of a script or a program, for the caller to free. NULL unless the path is absolute. */
char *log_read_source(const char *path);

/* As a capture holds it, to tell which file it means. */
int64_t log_inode(const struct stat *status);

struct other_log {
    const char *path;
    int fd;
    struct stat status;
    bool may_be_data; /* it is neither standard output, nor a .log or .err with the job's id */
};

/* Returns false to stop. */
typedef bool other_log_visitor(const struct other_log *log, void *data);

/* Visits the job's standard output. With `by_name` it goes on to a few logs that its script names,
 * and those beside the log or in the job's folder that have its id in their names.
 * Each is its user's, is not empty, and was written after the run began. */
void log_visit_others(const struct run *run, bool by_name, other_log_visitor *visit, void *data);

#endif
