/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/queue/wait.h"

#include <inttypes.h>

#include "cli/env/message.h"
#include "shared/core/util/text.h"
#include "shared/user/advice/bounds.h"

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
    return &waiting->needs.evidence;
}

/* `tight` is what tight advice would make of a far larger request. The vetoes of advice hold too.
 */
static bool is_enough(struct wait *wait, enum resource resource, int64_t request,
                      struct sizing tight)
{
    struct short_text (*in_words)(int64_t) =
        resource == RESOURCE_TIME ? human_duration : human_size;
    struct next_job job = {.evidence = needs_of(wait), .model = wait->run};
    job.has_partial_history = wait->waiting->needs.is_partial;
    struct sizing lowered = {.value = request};
    bounds_apply(&lowered, &(struct proposal){.job = &job, .resource = resource, .now = UNITS_MAX});
    bool is_warned = resource == RESOURCE_TIME && job.evidence->time.warning_s.value;
    if (tight.basis == BASIS_SPARE && tight.value > request)
        prose_add(&wait->detail, " Do not ask for only %s: a run of this work took %s%s.",
                  in_words(request).text, in_words(tight.used).text,
                  is_warned ? ", and --signal stops it before its limit" : "");
    else if (lowered.why)
        prose_add(&wait->detail, " It is not known whether %s is enough, because %s.",
                  in_words(request).text, lowered.why);
    return tight.value <= request && lowered.value == request;
}

static void offer_time(struct wait *wait, int64_t seconds, const char *key, const char *how)
{
    seconds -= seconds % 60;
    if (seconds <= 0 || seconds >= int_or(wait->run->time_limit_s, INT64_MAX))
        return;
    /* The controller does not tell of a pending job's --signal, so that of earlier runs counts. */
    struct time_request request = {.warning_s = int_or(needs_of(wait)->time.warning_s, 0)};
    if (!is_enough(wait, RESOURCE_TIME, seconds, size_time(needs_of(wait), &request, MARGIN_TIGHT)))
        return;
    struct prose words = {""};
    prose_add(&words, "Earlier runs finished well within %s. If its input is like theirs, %s",
              human_duration(seconds).text, how);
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
        .form = MEM_PER_NODE, .bytes = UNITS_MAX, .shape = shape_of(1, 1, 0, 1)};
    if (!is_enough(wait, RESOURCE_MEMORY, mib_per_node * MIB,
                   size_memory(needs_of(wait), &request, MARGIN_TIGHT)))
        return;
    struct prose words = {""};
    struct short_text value;
    prose_add(
        &words,
        "Earlier runs fitted well in %s on each node. If its input is like theirs, ask for that",
        human_size(mib_per_node * MIB).text);
    snprintf(value.text, sizeof value.text, "%" PRId64, mib_per_node);
    wait_offer(wait, words.text, "MinMemoryNode", value.text);
}
