/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/groupings.h"

#include "cli/env/message.h"
#include "shared/user/run/work.h"

static const char *copy_of(struct arena *arena, const char *text)
{
    return *text ? must(arena_copy(arena, text, strlen(text))) : NULL;
}

static bool identify_cause(struct group_key *key, struct arena *arena, const struct run *run)
{
    (void)arena;
    enum cause cause = run->cause;
    key->name = cause == CAUSE_NONE ? NULL : cause_words[cause];
    return run_has_failed(run);
}

/* Jobs that are each a kind of their own share a row, or there would be a row for every job. */
static bool identify_work(struct group_key *key, struct arena *arena, const struct run *run)
{
    struct work work;
    work_of_run(&work, run);
    key->name = copy_of(arena, work.name);
    key->id = work_recurs(&work) ? work.key : 0;
    return true;
}

#define TEXT(member) .text_offset = {offsetof(struct run, member), true}
#define DATE(format) .date_format = (format), .order = ORDER_BY_NAME

static const struct grouping groupings[] = {
    {{"user", "USER", CELL_TEXT}, "User", TEXT(user), .is_in_totals = true},
    {{"account", "ACCOUNT", CELL_TEXT}, "Account", TEXT(account), .is_in_totals = true},
    {{"partition", "PARTITION", CELL_TEXT}, "Partition", TEXT(partition), .is_in_totals = true},
    {{"name", "NAME", CELL_TEXT}, "Name", TEXT(name)},
    {{"work", "WORK", CELL_TEXT}, "Similar jobs", .identify = identify_work, .per_user = true},
    {{"program", "PROGRAM", CELL_TEXT},
     "Program",
     .divide = parts_by_program,
     .scope = "A run is divided among its programs."},
    {{"cause", "CAUSE", CELL_ID},
     "Cause",
     .identify = identify_cause,
     .order = ORDER_MOST_RUNS,
     .scope = "Only those that failed count."},
    {{"cluster", "CLUSTER", CELL_TEXT}, "Cluster", TEXT(cluster), .is_in_totals = true},
    {{"qos", "QOS", CELL_TEXT}, "QOS", TEXT(qos), .is_in_totals = true},
    {{"node", "NODE", CELL_TEXT},
     "Node",
     .divide = parts_by_node,
     .scope = "A run is divided among its nodes."},
    {{"gpu", "GPU", CELL_TEXT},
     "Model",
     .divide = parts_by_gpu_model,
     .scope = "Only those with GPUs count."},
    {{"day", "DAY", CELL_ID}, "Day", DATE("%Y-%m-%d")},
    {{"week", "WEEK", CELL_ID}, "Week", DATE("%G-W%V")},
    {{"month", "MONTH", CELL_ID}, "Month", DATE("%Y-%m"), .is_in_totals = true},
};

const struct grouping *grouping_at(size_t index)
{
    return index < COUNT_OF(groupings) ? &groupings[index] : NULL;
}

const struct grouping *grouping_named(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(groupings); i++)
        if (text_is(word, groupings[i].heading.key))
            return &groupings[i];
    return NULL;
}

bool grouping_key(struct group_key *key, struct arena *arena, const struct grouping *grouping,
                  const struct run *run)
{
    *key = (struct group_key){.user = grouping->per_user ? run->user : NULL};
    if (grouping->identify)
        return grouping->identify(key, arena, run);
    if (grouping->text_offset.known)
        key->name = *(const char *const *)((const char *)run + grouping->text_offset.value);
    else if (run_last_seen(run) > 0)
        key->name =
            copy_of(arena, units_local_time(run_last_seen(run), grouping->date_format, "").text);
    return true;
}
