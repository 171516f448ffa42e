/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/queue/wait.h"

#include <inttypes.h>

#include "cli/env/message.h"
#include "shared/core/util/text.h"
#include "shared/user/advice/sizing.h"

#define NAME_COLUMNS 40

const char *wait_value(struct wait *wait, const char *line, const char *key)
{
    return controller_value(wait->controller, line, key);
}

maybe_int wait_number(struct wait *wait, const char *line, const char *key)
{
    const char *value = wait_value(wait, line, key);
    return units_take_count(&value);
}

struct inert_text wait_name(const char *text)
{
    return human_text(text, CHARSET_ASCII, NAME_COLUMNS);
}

struct lines wait_users_jobs(struct wait *wait)
{
    struct short_text option;
    snprintf(option.text, sizeof option.text, "--user=%" PRId64, wait->run->uid.value);
    return controller_jobs(wait->controller, option.text);
}

const char *wait_own_line(struct wait *wait)
{
    struct short_text id;
    snprintf(id.text, sizeof id.text, "%" PRId64, wait->run->job_id.value);
    return controller_find(wait->controller, wait_users_jobs(wait), "Id", id.text);
}

const char *wait_partition(struct wait *wait, const char *key, maybe_int (*parse)(const char *))
{
    struct lines partitions = controller_show(wait->controller, "partition");
    const char *widest = NULL;
    int64_t largest = -1;
    for (size_t i = 0; i < partitions.count; i++) {
        const char *line = partitions.items[i];
        int64_t size = int_or(parse(wait_value(wait, line, key)), INT64_MAX);
        if (size > largest &&
            list_has(wait->run->partition, wait_value(wait, line, "PartitionName"))) {
            widest = line;
            largest = size;
        }
    }
    return widest;
}

void wait_offer(struct wait *wait, const char *words, const char *key, const char *value)
{
    prose_add(&wait->detail, " %s:", words);
    wait->command = must(arena_printf(&wait->controller->arena, "scontrol update JobId=%s %s=%s",
                                      wait->id, key, value));
}

static const struct evidence *needs_of(struct wait *wait)
{
    struct waiting *waiting = wait->waiting;
    if (!waiting->has_needs)
        waiting->needs = waiting->needs_of(wait->run);
    waiting->has_needs = true;
    return &waiting->needs;
}

/* A request that advice would raise is too small. `in_words` is for its unit. */
static bool is_enough(struct wait *wait, int64_t request, struct sizing sizing,
                      struct short_text (*in_words)(int64_t))
{
    if (sizing.value <= request)
        return true;
    prose_add(&wait->detail, " Do not ask for only %s:", in_words(request).text);
    if (sizing.basis == BASIS_NEAR_LIMIT)
        prose_add(&wait->detail, " a run of this work took %s.", in_words(sizing.used).text);
    else
        prose_add(&wait->detail, " a run of this work ran out, and it needs about %s.",
                  in_words(sizing.value).text);
    return false;
}

static void offer_time(struct wait *wait, int64_t seconds, const char *key, const char *how)
{
    seconds -= seconds % 60;
    if (seconds <= 0 || seconds >= int_or(wait->run->time_limit_s, INT64_MAX))
        return;
    struct time_request request = {.limit_s = known_int(seconds)};
    if (!is_enough(wait, seconds, size_time(needs_of(wait), &request, MARGIN_TIGHT),
                   human_duration))
        return;
    struct prose words = {""};
    prose_add(&words, "If it is sure to finish in %s, %s", human_duration(seconds).text, how);
    wait_offer(wait, words.text, key, units_slurm_duration(seconds).text);
}

void wait_offer_time_limit(struct wait *wait, int64_t seconds)
{
    offer_time(wait, seconds, "TimeLimit", "lower its time limit, which you cannot raise again");
}

/* It keeps its limit unless a shorter one starts it sooner, and the user can take this back. */
void wait_offer_time_min(struct wait *wait, int64_t seconds)
{
    offer_time(wait, seconds, "TimeMin", "let Slurm cut its time limit to that to start it sooner");
}

void wait_offer_memory(struct wait *wait, int64_t mib_per_node)
{
    if (mib_per_node <= 0 || mib_per_node > UNITS_MAX / MIB)
        return;
    /* With one task in the shape, a node needs the most that any node has. */
    struct memory_request request = {
        .form = MEM_PER_NODE, .bytes = mib_per_node * MIB, .shape = shape_of(1, 1, 0, 1)};
    if (!is_enough(wait, request.bytes, size_memory(needs_of(wait), &request, MARGIN_TIGHT),
                   human_size))
        return;
    struct prose words = {""};
    struct short_text value;
    prose_add(&words, "If it is sure to fit in %s on each node, ask for that",
              human_size(request.bytes).text);
    snprintf(value.text, sizeof value.text, "%" PRId64, mib_per_node);
    wait_offer(wait, words.text, "MinMemoryNode", value.text);
}
