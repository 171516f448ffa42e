/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/users.h"

#include <pwd.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "shared/core/util/units.h"

struct user {
    uid_t uid;
    const char *name;
    char number[sizeof "4294967295"];
};

static int by_uid(const void *left, const void *right)
{
    return compare_numbers(((const struct user *)left)->uid, ((const struct user *)right)->uid);
}

static const struct user *look_up(uid_t uid)
{
    static void *known;
    struct user *const *found = tfind(&(struct user){.uid = uid}, &known, by_uid);
    if (found)
        return *found;
    const struct passwd *entry = getpwuid(uid);
    struct user *user = must(malloc(sizeof *user));
    *user = (struct user){uid, entry ? must(strdup(entry->pw_name)) : NULL, ""};
    snprintf(user->number, sizeof user->number, "%u", uid);
    must(tsearch(user, &known, by_uid));
    return user;
}

const char *user_name(uid_t uid)
{
    return look_up(uid)->name;
}

const char *user_label(uid_t uid)
{
    const struct user *user = look_up(uid);
    return user->name ? user->name : user->number;
}

maybe_int user_id(const char *name)
{
    const struct passwd *entry = getpwnam(name);
    return entry ? known_int(entry->pw_uid) : units_parse_count(name);
}
