/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/kernel_log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/units.h"

/* This bounds the time of a call on a node that floods its log. */
#define MAX_MESSAGES 50000
/* A message's first number is 8 times its facility plus its level, and only the kernel itself can
 * write with facility 0. */
#define FIRST_USER_PRIORITY 8

void kernel_log_open(struct kernel_log *log, const char *path)
{
    log->fd = sysfile_open(path, O_RDONLY | O_NONBLOCK);
    log->is_open = log->fd >= 0;
    if (log->is_open)
        lseek(log->fd, 0, SEEK_END);
}

void kernel_log_close(struct kernel_log *log)
{
    if (log->is_open)
        close(log->fd);
    log->is_open = false;
}

/* Each read gives a message, such as "6,912,5512,-;text", or EPIPE where newer ones have
 * overwritten some. Any further lines of it start with a space. */
void kernel_log_each(const struct kernel_log *log, void (*each)(void *context, const char *text),
                     void *context)
{
    for (int i = 0; log->is_open && i < MAX_MESSAGES; i++) {
        struct sysfile message;
        ssize_t length = read(log->fd, message.text, sizeof message.text - 1);
        if (length < 0 && errno == EPIPE)
            continue;
        if (length <= 0)
            break;
        message.text[length] = '\0';
        char *rest = message.text;
        for (const char *line; (line = strsep(&rest, "\n"));) {
            const char *separator = strchr(line, ';');
            int64_t priority = int_or(units_take_count(&line), FIRST_USER_PRIORITY);
            if (separator && priority < FIRST_USER_PRIORITY)
                each(context, separator + 1);
        }
    }
}
