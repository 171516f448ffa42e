/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whom the kernel killed for memory. Only its log names a victim that no scan has seen. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_OOM_LOG_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_OOM_LOG_H

#include "plugin/root/sources/kernel_log.h"
#include "plugin/root/sources/process.h"

/* Gives the name of the first victim, since the last call, in or below the cgroup `folder`. The
 * kernel limits these messages to a few a second, so there may be none for a kill. */
bool oom_log_find_victim(const struct kernel_log *log, const char *folder,
                         char name[PROCESS_NAME_SIZE]);

#endif
