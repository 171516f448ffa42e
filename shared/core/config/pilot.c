/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/config/pilot.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_listed(const char *list, const char *item, size_t length)
{
    while (length && *list) {
        size_t listed_length = strcspn(list, ",");
        if (listed_length == length && memcmp(list, item, length) == 0)
            return true;
        list += listed_length + (list[listed_length] == ',');
    }
    return false;
}

bool pilot_has_user(const struct pilot *pilot, int64_t uid, const char *name)
{
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, uid);
    return !pilot->users || is_listed(pilot->users, number, strlen(number)) ||
           (name && is_listed(pilot->users, name, strlen(name)));
}

bool pilot_has_partitions(const struct pilot *pilot, const char *names)
{
    if (!pilot->partitions)
        return true;
    while (names) {
        size_t length = strcspn(names, ",");
        if (!is_listed(pilot->partitions, names, length))
            return false;
        if (!names[length])
            return true;
        names += length + 1;
    }
    return false;
}
