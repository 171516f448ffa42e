/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/config/pilot.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "shared/core/util/text.h"

bool pilot_has_user(const struct pilot *pilot, int64_t uid, const char *name)
{
    if (pilot->is_closed)
        return false;
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, uid);
    return !pilot->users || list_has(pilot->users, number) || list_has(pilot->users, name);
}

bool pilot_has_partitions(const struct pilot *pilot, const char *names)
{
    if (!pilot->partitions)
        return true;
    while (names) {
        size_t length = strcspn(names, ",");
        if (!list_has_by(pilot->partitions, names, length, strncmp))
            return false;
        if (!names[length])
            return true;
        names += length + 1;
    }
    return false;
}
