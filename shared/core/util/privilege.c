/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/util/privilege.h"

#include <errno.h>
#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

bool die_with_parent(pid_t parent)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

bool privilege_drop(const struct identity *user)
{
    if (geteuid() != 0) {
        errno = EPERM;
        return geteuid() == user->uid;
    }
    pid_t parent = getppid();
    if (setgroups(user->group_count, user->groups) < 0 ||
        setresgid(user->gid, user->gid, user->gid) < 0 ||
        setresuid(user->uid, user->uid, user->uid) < 0)
        return false;
    /* This process still holds root's memory and descriptors, and fs.suid_dumpable could let the
     * user read them. A change of uid also clears the death signal, so that comes last. */
    return prctl(PR_SET_DUMPABLE, 0) == 0 && die_with_parent(parent);
}

static bool lower_limit(int resource, int64_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return false;
    limit.rlim_cur = limit.rlim_max = limit.rlim_max < (rlim_t)most ? limit.rlim_max : (rlim_t)most;
    return setrlimit(resource, &limit) == 0;
}

bool privilege_confine(int64_t memory_bytes, int64_t cpu_seconds)
{
#ifdef __SANITIZE_ADDRESS__
    memory_bytes = INT64_MAX; /* its shadow counts as terabytes */
#endif
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && lower_limit(RLIMIT_CORE, 0) &&
           lower_limit(RLIMIT_DATA, memory_bytes) && lower_limit(RLIMIT_CPU, cpu_seconds);
}
