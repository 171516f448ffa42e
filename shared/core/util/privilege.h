/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way in which root's programs give up root. */
#ifndef SRECEIPT_SHARED_CORE_UTIL_PRIVILEGE_H
#define SRECEIPT_SHARED_CORE_UTIL_PRIVILEGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct identity {
    uid_t uid;
    gid_t gid;
    const gid_t *groups; /* the supplementary ones */
    size_t group_count;
};

/* In a forked child: becomes the user for good, beyond the reach of their debuggers, and dies with
 * its parent. A process that is not root changes nothing, and succeeds if it is that user already.
 * False, with errno set, if the child must not go on. */
bool privilege_drop(const struct identity *user);

/* From now on this process and its children gain no rights by running a program, leave no core
 * file, and each have at most this much memory to write in and CPU time. */
bool privilege_confine(int64_t memory_bytes, int64_t cpu_seconds);

/* Has the kernel kill this process when `parent` ends. False if it has ended already. */
bool die_with_parent(pid_t parent);

#endif
