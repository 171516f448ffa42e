/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pilot limits the plugin to some users' jobs, or to some partitions. */
#ifndef SRECEIPT_SHARED_CORE_CONFIG_PILOT_H
#define SRECEIPT_SHARED_CORE_CONFIG_PILOT_H

#include <stdbool.h>
#include <stdint.h>

/* Lists with commas. NULL sets no limit. */
struct pilot {
    const char *users; /* names and uids */
    const char *partitions;
    bool is_closed; /* by a mistake on the plugin's line; it then has no user */
};

/* `name` is NULL where it is not known. Nothing is looked up. */
bool pilot_has_user(const struct pilot *pilot, int64_t uid, const char *name);

/* A job that has not started may name several, and all must be listed. NULL is in no list. */
bool pilot_has_partitions(const struct pilot *pilot, const char *names);

#endif
