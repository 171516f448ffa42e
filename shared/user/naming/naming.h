/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a recorder's spots into the profile that is stored. It opens the job's programs and
 * libraries, so it must run as the job's user. Link with -lelf -liberty. */
#ifndef SRECEIPT_SHARED_USER_NAMING_NAMING_H
#define SRECEIPT_SHARED_USER_NAMING_NAMING_H

#include "shared/core/capture/profile.h"

struct naming_limits {
    int64_t deadline; /* by now_ms; a file that has not been read by then gives no names */
    /* If set, a child calls this before any file is opened, and gives up if it returns false. The
     * children that read the files keep `locks` open. */
    bool (*take_slot)(int locks);
    int locks;
};

/* Adds the hottest functions and the kernel's kinds of work, moves the time of statically linked
 * libraries to their classes, and clears `raw`. Does nothing if that is NULL. Each file is read by
 * a child, so one that is damaged or hangs costs only its own names. */
void profile_name(struct profile_text *text, struct arena *arena, struct naming_limits limits);

#endif
