/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/pilot.h"

#include <stdio.h>
#include <string.h>

#include "cli/env/site.h"
#include "cli/env/users.h"

bool pilot_knows_no_partition(void)
{
    return site()->prolog_flags && strcasestr(site()->prolog_flags, "RunInJob");
}

bool pilot_leaves_out_user(maybe_int uid)
{
    const struct pilot *pilot = &site()->settings.pilot;
    if (!uid.known || pilot_has_user(pilot, uid.value, NULL))
        return false;
    return !pilot_has_user(pilot, uid.value, user_name((uid_t)uid.value));
}

bool pilot_leaves_out(maybe_int uid, const char *partition)
{
    return !pilot_has_partitions(&site()->settings.pilot,
                                 pilot_knows_no_partition() ? NULL : partition) ||
           pilot_leaves_out_user(uid);
}

bool pilot_leaves_out_named(int64_t uid, const char *name, const char *partition)
{
    const struct pilot *pilot = &site()->settings.pilot;
    if (pilot_knows_no_partition())
        partition = NULL;
    return !pilot_has_user(pilot, uid, name) || !pilot_has_partitions(pilot, partition);
}

const char *pilot_in_words(void)
{
    static char words[512];
    const char *users = site()->settings.pilot.users;
    const char *partitions = site()->settings.pilot.partitions;
    if (site()->settings.pilot.is_closed)
        return "a mistake in the plugin's settings limits sreceipt to no job at all";
    if (!users && !partitions)
        return NULL;
    snprintf(words, sizeof words, "a pilot limits sreceipt to jobs%s%.200s%s%.200s",
             users ? " of users=" : "", users ? users : "", partitions ? " in partitions=" : "",
             partitions ? partitions : "");
    return words;
}
