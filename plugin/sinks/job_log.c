#include "plugin/sinks/job_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/os/clock.h"
#include "plugin/spool/locks.h"
#include "shared/receipt/receipt.h"
#include "shared/util/files.h"
#include "shared/util/privilege.h"

#define SLOT_WAIT_MS 3000
#define OPEN_FLAGS (O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

struct order {
    const struct job_facts *facts;
    const struct node *node;
    const char *captures;
};

bool job_log_wants_receipt(const struct job_facts *facts)
{
    return facts->is_head && *facts->log.path && facts->log.report != REPORT_OFF;
}

static bool become_user(const struct job_facts *facts)
{
    static gid_t groups[sizeof facts->log.groups / 2];
    size_t count = 0;
    for (const char *at = facts->log.groups; *at && count < COUNT_OF(groups); at += *at != '\0') {
        maybe_int group = units_take_count(&at);
        if (group.known)
            groups[count++] = (gid_t)group.value;
    }
    return privilege_drop(&(struct identity){facts->uid, facts->gid, groups, count});
}

static bool is_the_log(const struct job_log *log, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_dev == log->device &&
           status->st_ino == log->inode;
}

/* Fails with ENOENT where something else has taken the place of the file that is meant. */
static int open_target(const struct job_log *log)
{
    struct stat status;
    if (lstat(log->path, &status) < 0)
        return -1;
    errno = ENOENT;
    if (!is_the_log(log, &status))
        return -1;
    bool beside = log->report == REPORT_FILE;
    char path[sizeof log->path + 16];
    snprintf(path, sizeof path, "%s%s", log->path, beside ? ".receipt" : "");
    umask(0);
    int fd = open(path, OPEN_FLAGS | (beside ? O_CREAT : 0), status.st_mode & 0666);
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) == 0 &&
        (beside ? S_ISREG(status.st_mode) && status.st_nlink == 1 && status.st_uid == geteuid()
                : is_the_log(log, &status)))
        return fd;
    close(fd);
    errno = ENOENT;
    return -1;
}

/* The job's last line may lack its newline. One write keeps the receipt in one piece where several
 * jobs share a log. */
static bool append_receipt(int fd, const struct order *order)
{
    struct arena arena = {0};
    struct capture capture = {0};
    struct runs runs = {0};
    capture_parse(&capture, &arena, order->captures, strlen(order->captures), "capture", NULL);
    runs_summarise(&runs, &arena, &capture, now_epoch(), NULL);
    char *text = NULL;
    size_t length = 0;
    FILE *out = runs.count ? open_memstream(&text, &length) : NULL;
    if (!out)
        return false;
    const struct run *run = runs.items;
    for (size_t i = 1; i < runs.count; i++)
        run = runs.items[i].ending != ENDING_NONE ? &runs.items[i] : run;
    fputs(order->facts->log.report == REPORT_STDERR ? "\n" : "", out);
    receipt_write_for_log(out, run, &order->node->settings.policy);
    bool written = fclose(out) == 0 && file_write(fd, text, length);
    free(text);
    return written;
}

static bool write_receipt(const void *argument)
{
    const struct order *order = argument;
    const struct job_facts *facts = order->facts;
    if (lock_slot(order->node->spool, SLOT_USERS_LOG, facts->uid, now_ms() + SLOT_WAIT_MS) < 0 &&
        errno == EAGAIN) {
        fputs("too many of this user's receipts are stuck", stdout);
        return false;
    }
    close(order->node->spool);
    int fd = become_user(facts) ? open_target(&facts->log) : -1;
    if (fd < 0 ? errno == ENOENT : append_receipt(fd, order) && close(fd) == 0)
        return true;
    fputs(strerror(errno), stdout);
    return false;
}

void job_log_start(struct child *child, const struct job_facts *facts, const struct node *node,
                   const char *captures)
{
    if (captures)
        child_start(child, write_receipt, &(struct order){facts, node, captures}, node->spool);
}
