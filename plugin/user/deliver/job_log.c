/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/user/deliver/job_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/user/deliver/data_file.h"
#include "shared/core/util/files.h"

#define OPEN_FLAGS (O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
#define BESIDE_SUFFIX ".receipt"

static bool is_the_log(const struct job_log *log, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_dev == log->device &&
           status->st_ino == log->inode;
}

static bool is_own_plain_file(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_nlink == 1 && status->st_uid == geteuid();
}

static int refuse(int fd)
{
    close(fd);
    errno = ENOENT;
    return -1;
}

/* These two fail with ENOENT where something else has taken the place of the file that is meant. */
static int open_log(const struct job_log *log, int access)
{
    struct stat status;
    int fd = open(log->path, access | OPEN_FLAGS);
    if (fd >= 0 && (fstat(fd, &status) < 0 || !is_the_log(log, &status)))
        return refuse(fd);
    return fd;
}

int job_log_open_to_read(const struct job_log *log)
{
    struct stat status;
    return lstat(log->path, &status) == 0 && is_the_log(log, &status) ? open_log(log, O_RDONLY)
                                                                      : -1;
}

static int open_beside(const struct job_log *log, mode_t mode)
{
    char path[sizeof log->path + sizeof BESIDE_SUFFIX];
    snprintf(path, sizeof path, "%s" BESIDE_SUFFIX, log->path);
    struct stat status;
    umask(0);
    int fd = open(path, O_RDWR | O_CREAT | OPEN_FLAGS, mode & 0666);
    if (fd >= 0 && (fstat(fd, &status) < 0 || !is_own_plain_file(&status)))
        return refuse(fd);
    return fd;
}

/* Without -e, a job's stderr is its output file, which another program may be meant to parse. */
static bool goes_beside(const struct order *order)
{
    const struct job_log *log = &order->log;
    if (log->report == REPORT_FILE || log->user_chose)
        return log->report == REPORT_FILE;
    if (!log->is_not_stdout &&
        !is_named_as_log(log->path, order->job_id, order->array_job_id, order->array_task_id))
        return true;
    int fd = open_log(log, O_RDONLY);
    bool is_data = fd >= 0 && data_file_by_content(fd);
    if (fd >= 0)
        close(fd);
    return is_data;
}

static int open_target(const struct job_log *log, bool beside, mode_t mode)
{
    if (beside)
        return open_beside(log, mode);
    int fd = open_log(log, O_RDWR);
    return fd < 0 && errno == EACCES ? open_log(log, O_WRONLY) : fd;
}

static bool file_ends_with(int fd, const char *text)
{
    size_t length = strlen(text);
    off_t offset = lseek(fd, 0, SEEK_END) - (off_t)length;
    char *tail = offset >= 0 ? malloc(length) : NULL;
    bool same = tail && pread(fd, tail, length, offset) == (ssize_t)length &&
                memcmp(tail, text, length) == 0;
    free(tail);
    return same;
}

/* A recorder that died may have written it already. One write keeps the receipt in one piece where
 * several jobs share a log. */
static bool append_once(int fd, const char *text)
{
    return file_ends_with(fd, text) || file_write(fd, text, strlen(text));
}

bool job_log_write(const struct order *order, const char *receipt)
{
    const struct job_log *log = &order->log;
    struct stat status;
    if (lstat(log->path, &status) < 0)
        return errno == ENOENT;
    if (!is_the_log(log, &status))
        return true;
    bool beside = goes_beside(order);
    int fd = open_target(log, beside, status.st_mode);
    if (fd < 0)
        return errno == ENOENT;

    /* The job's last line may lack its newline. */
    char *text = NULL;
    if (asprintf(&text, "%s%s", beside ? "" : "\n", receipt) < 0)
        text = NULL;
    bool written = text && append_once(fd, text);
    free(text);
    /* NFS reports a full quota only now. */
    written &= close(fd) == 0;
    return written;
}
