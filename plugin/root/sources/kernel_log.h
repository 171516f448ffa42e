/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's log of messages. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_KERNEL_LOG_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_KERNEL_LOG_H

#include "shared/core/util/base.h"

/* A zeroed one has no messages. */
struct kernel_log {
    bool is_open;
    int fd;
};

/* Follows /dev/kmsg at `path` from now on. It stays closed if this process may not read it. */
void kernel_log_open(struct kernel_log *log, const char *path);
void kernel_log_close(struct kernel_log *log);

/* Calls `each` with the text of every message that the kernel itself has written since the last
 * call. It never blocks. */
void kernel_log_each(const struct kernel_log *log, void (*each)(void *context, const char *text),
                     void *context);

#endif
