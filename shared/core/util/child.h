/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Work that can hang, crash or must not be root's runs in a child process, which its parent can
 * abandon at a deadline. A child dies with the thread that started it. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_CHILD_H
#define SRECEIPT_SHARED_CORE_UTIL_CHILD_H

#include <sys/socket.h>

#include "shared/core/util/clock.h"
#include "shared/core/util/files.h"
#include "shared/core/util/privilege.h"

/* The exit status of a child that could not be set up, or could not run its program. */
#define CHILD_NOT_RUN 125

/* Where a child's standard error goes. With any but the first, a child that is stuck in the kernel
 * holds none of the pipes of whoever started its parent. */
enum child_errors {
    CHILD_ERRORS_SHARED,
    CHILD_ERRORS_IN_OUTPUT,
    CHILD_ERRORS_DROPPED,
    CHILD_ERRORS_PASSED_ON, /* by child_discard */
};

struct child_work {
    bool (*run)(const void *argument); /* true exits with 0, false with 1 */
    const void *argument;
    const char *input; /* its standard input; NULL for the parent's */
    enum child_errors errors;
    bool shares_stdout;      /* its output is then what it writes to child_output_fd() */
    size_t max_output_bytes; /* past these it is killed; 0 for 16 MiB */
    bool keeps_descriptors;  /* otherwise it has only 0, 1, 2 and `keep` */
    int keep[3];
};

/* A zeroed child is one that was never started. */
struct child {
    pid_t pid;       /* 0 unless it is running */
    int fd;          /* its output; non-blocking */
    int errors_fd;   /* 0 unless they are passed on */
    bool is_exiting; /* it has closed its output, so `fd` no longer tells when it ends */
    size_t max_output_bytes;
    bool succeeded;
    int exit_status;      /* once it has ended: -1 unless it exited */
    int signal;           /* that ended it, or 0 */
    struct buffer output; /* so far; the caller may shorten it */
};

/* False, with errno set, if there is no child. It then counts as one that has failed. */
bool child_start(struct child *child, const struct child_work *work);

/* Waits for more output, or for the end. False if `deadline` comes first. */
bool child_listen(struct child *child, int64_t deadline);

/* Gathers output until the child has ended, or until `deadline`. True if it is not running. */
bool child_wait(struct child *child, int64_t deadline);

/* Kills it if it is running, without waiting, frees its output and leaves `child` zeroed. */
void child_discard(struct child *child);

enum child_end {
    CHILD_SUCCEEDED,
    CHILD_FAILED,
    CHILD_LATE, /* it has been killed, and may have done any part of its work */
};

/* All of the above in one. `output` is the caller's to free, and may be NULL. */
enum child_end child_run(const struct child_work *work, struct buffer *output, int64_t deadline);

/* In a child: the pipe to its parent. */
int child_output_fd(void);

/* In a child: makes these bytes its standard input. */
bool child_set_input(const char *bytes, size_t length);

/* One packet on a Unix socket, with descriptors. `flags` are recvmsg's, and so is the result. */
#define PACKET_MAX_FDS 4
bool packet_send(int socket, const void *bytes, size_t length, const int fds[], size_t fd_count);
ssize_t packet_receive(int socket, struct iovec into, int fds[PACKET_MAX_FDS], size_t *fd_count,
                       int flags);

/* Closes every descriptor above 2 but those in `keep`. Safe after a fork with threads. */
void close_other_descriptors(const int keep[], size_t count);

#endif
