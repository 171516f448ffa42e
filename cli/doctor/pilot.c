/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/checks.h"

#include <stdlib.h>
#include <string.h>

#include "cli/env/message.h"
#include "cli/env/pilot.h"
#include "cli/env/rights.h"
#include "cli/env/site.h"
#include "cli/env/users.h"

static void check_user(const char *name)
{
    if (!user_id(name).known) {
        finding_say(FINDING_FAULT, "pilot-user-unknown", "users= has \"%s\", who is no user here",
                    name);
        finding_fix("correct the line in %s", site()->line_file);
    }
}

struct search {
    const char *name;
    bool is_found;
};

static void note_partition(void *context, const struct conf_line *line)
{
    struct search *search = context;
    search->is_found |= text_is(conf_value(line, "PartitionName"), search->name);
}

/* scontrol can make a partition too, so this is only a note. */
static void check_partition(const char *name)
{
    struct search search = {name, false};
    conf_file_read(site()->slurm_conf.text, note_partition, &search);
    if (!search.is_found)
        finding_say(FINDING_NOTE, "pilot-partition-unknown",
                    "partitions= has \"%s\", which is not in slurm.conf", name);
}

static void check_each(const char *list, void (*check)(const char *name))
{
    char *copy = must(strdup(list ? list : "")), *rest = NULL;
    for (char *name = strtok_r(copy, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        check(name);
    free(copy);
}

void check_pilot(void)
{
    const struct pilot *pilot = &site()->settings.pilot;
    if (!pilot_in_words() || pilot->is_closed)
        return;
    bool is_left_out = caller_uid() != 0 && pilot_leaves_out_user(known_int(caller_uid()));
    finding_say(FINDING_NOTE, "pilot", "%s, so %s get no capture or receipt", pilot_in_words(),
                is_left_out ? "yours" : "others");
    check_each(pilot->users, check_user);
    check_each(pilot->partitions, check_partition);
    if (pilot->partitions && pilot_knows_no_partition()) {
        finding_say(FINDING_FAULT, "pilot-needs-users",
                    "under PrologFlags=RunInJob the plugin is told no partition, so every job is "
                    "left out");
        finding_fix("replace partitions= by users= in %s", site()->line_file);
    }
}
