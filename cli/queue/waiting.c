/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/queue/waiting.h"

#include <inttypes.h>

#include "cli/env/message.h"
#include "cli/queue/explainers.h"
#include "shared/user/diagnose/pending.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"
/* Each costs a pass over the queue, and an array can have a row for every task. */
#define MAX_EXPLAINED 100
/* The default of bf_resolution, to which an estimate may be rounded. */
#define BACKFILL_STEP_S 60

/* With PrivateData=jobs, the caller sees only their own. */
static struct lines jobs_of_partition(struct wait *wait)
{
    return controller_jobs(
        wait->controller,
        must(arena_printf(&wait->controller->arena, "--partition=%s", wait->run->partition)));
}

static void explain_resources(struct wait *wait)
{
    explain_maintenance(wait);
    maybe_int start = wait->run->expected_start_at;
    if (*wait->detail.text || !wait->run->partition || !start.known)
        return;
    struct lines jobs = jobs_of_partition(wait);
    for (size_t i = 0; i < jobs.count; i++) {
        const char *job = jobs.items[i];
        int64_t end = units_parse_time(wait_value(wait, job, "End")).value;
        if (text_is(wait_value(wait, job, "State"), "RUNNING") &&
            end > start.value - BACKFILL_STEP_S && end < start.value + BACKFILL_STEP_S) {
            prose_add(&wait->detail,
                      " That is when job %s reaches its time limit, and jobs often end sooner.",
                      wait_name(wait_value(wait, job, "Label")).text);
            return;
        }
    }
}

static void explain_priority(struct wait *wait)
{
    explain_maintenance(wait);
    if (*wait->detail.text || !wait->run->partition)
        return;
    struct arena *arena = &wait->controller->arena;
    struct lines jobs = jobs_of_partition(wait);
    const char *own =
        controller_find(wait->controller, jobs, "Id",
                        must(arena_printf(arena, "%" PRId64, wait->run->job_id.value)));
    int64_t priority = int_or(wait_number(wait, own, "Priority"), INT64_MAX), ahead = 0;
    for (size_t i = 0; i < jobs.count; i++) {
        const char *job = jobs.items[i];
        int order = compare_numbers(wait_number(wait, job, "Priority").value, priority);
        if (!order)
            order = compare_numbers(wait->run->job_id.value, wait_number(wait, job, "Id").value);
        ahead += order > 0 && text_is(wait_value(wait, job, "State"), "PENDING");
    }
    if (ahead)
        prose_add(&wait->detail,
                  " Of the pending jobs and arrays that you can see in %s, %s %s ahead of it.",
                  wait_name(wait->run->partition).text, human_count(ahead).text,
                  ahead == 1 ? "is" : "are");
    prose_add(&wait->detail,
              " A shorter time limit or a smaller request may fit into a gap sooner.");
}

/* "afterok:7(failed),afterany:8_*(unfulfilled)". With "?" between them, any one would do, so all
 * have failed. */
static void offer_to_drop_failed(struct wait *wait)
{
    struct arena *arena = &wait->controller->arena;
    const char *kept = "";
    char *rest = must(arena_printf(arena, "%s", wait->run->dependency));
    for (char *item; (item = strsep(&rest, ",?"));) {
        if (strstr(item, "(failed)"))
            continue;
        int length = (int)strspn(item, LETTERS DIGITS ":+_");
        length -= item[length] == '*' && length;
        kept = must(arena_printf(arena, "%s%s%.*s", kept, *kept ? "," : "", length, item));
    }
    wait_offer(wait, "Cancel it with scancel, or if it can do without that job's results",
               "Dependency", kept);
}

static void explain_dependency_wait(struct wait *wait)
{
    const char *dependency = wait->run->dependency;
    if (!dependency)
        return;
    bool has_another_way = strchr(dependency, '?') && strstr(dependency, "(unfulfilled)");
    if (strstr(dependency, "(failed)") && !has_another_way) {
        offer_to_drop_failed(wait);
        return;
    }
    if (after_prefix(dependency, "singleton"))
        prose_add(&wait->detail, " It waits for your earlier jobs of the same name to end.");
    const char *digits = dependency + strcspn(dependency, DIGITS);
    int length = (int)strspn(digits, DIGITS "_");
    length -= digits[length] == '*' && length;
    const char *id = must(arena_printf(&wait->controller->arena, "%.*s", length, digits));
    const char *other =
        length ? controller_find(wait->controller, wait_users_jobs(wait), "Label", id) : NULL;
    maybe_int end = units_parse_time(wait_value(wait, other, "End"));
    if (text_is(wait_value(wait, other, "State"), "RUNNING") && end.known)
        prose_add(&wait->detail, " Job %s is running, until %s at the latest.", wait_name(id).text,
                  human_moment(end.value).text);
    else if (text_is(wait_value(wait, other, "State"), "PENDING"))
        prose_add(&wait->detail, " Job %s is pending too, and \"sreceipt %s\" says why.",
                  wait_name(id).text, wait_name(id).text);
}

static void explain_hold(struct wait *wait)
{
    prose_add(&wait->detail, " To release it:");
    wait->command = must(arena_printf(&wait->controller->arena, "scontrol release %s", wait->id));
}

static void explain_begin(struct wait *wait)
{
    wait_offer(wait, "To let it start now", "StartTime", "now");
}

static void explain_throttle(struct wait *wait)
{
    const char *mark = wait->run->array_range ? strchr(wait->run->array_range, '%') : NULL;
    maybe_int most = units_parse_count(mark ? mark + 1 : NULL);
    if (most.known)
        prose_add(&wait->detail, " That is %" PRId64 ", from the %% in its --array.", most.value);
    wait->id =
        must(arena_printf(&wait->controller->arena, "%" PRId64, wait->run->array_job_id.value));
    wait_offer(wait, "If all its tasks may run at once, lift that limit", "ArrayTaskThrottle", "0");
}

static void (*const explainers[REASON_KIND_COUNT])(struct wait *) = {
    [REASON_PRIORITY] = explain_priority,
    [REASON_RESOURCES] = explain_resources,
    [REASON_DEPENDENCY] = explain_dependency_wait,
    [REASON_OWN_HOLD] = explain_hold,
    [REASON_BEGIN] = explain_begin,
    [REASON_THROTTLE] = explain_throttle,
    [REASON_PARTITION_TIME] = explain_partition_time,
    [REASON_PARTITION_NODES] = explain_partition_nodes,
    [REASON_PARTITION_SIZE] = explain_partition_size,
    [REASON_PARTITION_MEMORY] = explain_partition_memory,
    [REASON_NODES] = explain_nodes,
    [REASON_RESERVATION] = explain_reservation,
    [REASON_LICENCES] = explain_licences,
    [REASON_LIMIT] = explain_qos_or_account,
};

/* A lower time limit for a whole array would also kill its tasks that run. */
static const char *id_for_scontrol(struct arena *arena, const struct run *run)
{
    if (!run->array_range)
        return must(arena_printf(arena, "%s", run_label(run).text));
    return must(arena_printf(arena, "'%" PRId64 "_[%.*s]'", run->array_job_id.value,
                             (int)strspn(run->array_range, DIGITS ",-:"), run->array_range));
}

void waiting_explain(struct run *run, struct waiting *waiting)
{
    struct controller *controller = &waiting->controller;
    void (*explain)(struct wait *) = explainers[reason_kind_of(run)];
    if (run->source != FROM_SQUEUE || run->phase != PHASE_PENDING)
        return;
    /* Slurm gives the present for an estimate that has passed, also where a job can never start. */
    if (run->expected_start_at.value <= time(NULL))
        run->expected_start_at = UNKNOWN_INT;
    if (!explain || waiting->explained++ >= MAX_EXPLAINED)
        return;
    struct wait wait = {waiting, controller, run, .id = id_for_scontrol(&controller->arena, run)};
    explain(&wait);
    run->wait_detail = must(arena_printf(&controller->arena, "%s", wait.detail.text));
    run->start_command = wait.command;
}
