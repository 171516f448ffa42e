/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The line for the time limit. size_time.c has the rule. */
#include "shared/user/advice/adviser.h"
#include "shared/user/diagnose/forecast.h"
#include "shared/user/diagnose/phases.h"
#include "shared/user/text/human.h"

static struct sbatch_option time_option(int64_t seconds)
{
    if (seconds == TIME_UNLIMITED)
        return (struct sbatch_option){""};
    return text_option("time", units_slurm_duration(seconds).text);
}

static bool has_fewer_cpus_than_bursts(const struct adviser *adviser)
{
    const struct shape *now = &adviser->now, *next = &adviser->next;
    int64_t tasks = min(usual_tasks_per_node(adviser->model), next->tasks);
    return scale(next->tasks, next->cpus_per_task, 1) < scale(now->tasks, now->cpus_per_task, 1) &&
           slows_bursts(adviser->evidence, scale(tasks, next->cpus_per_task, 1));
}

static struct sizing choose_time(const struct adviser *adviser, const struct proposal *proposal,
                                 const struct time_request *request)
{
    return adviser_choose(adviser, proposal,
                          size_time(adviser->evidence, request, adviser->job.margin),
                          size_time(adviser->own, request, adviser->job.margin));
}

static void explain(struct prose *reason, const struct adviser *adviser,
                    const struct sizing *sizing)
{
    if (sizing->basis == BASIS_KILLED && adviser->evidence->time.needed_s.known)
        prose_add(reason, "a run met its limit of %s, and its log shows work for %s or more",
                  human_duration(adviser->evidence->time.killed_at_s.value).text,
                  forecast_duration(adviser->evidence->time.needed_s.value).text);
    else if (sizing->basis == BASIS_KILLED)
        prose_add(reason, "a run met its limit of %s, and how long it needs is not known",
                  human_duration(adviser->evidence->time.killed_at_s.value).text);
    else if (sizing->basis == BASIS_UNMEASURED && adviser->evidence->runs)
        prose_add(reason, "no run shows how long the work takes, as each hung, stood idle, was "
                          "slowed by a lack of memory or gave up nodes");
    else if (sizing->basis == BASIS_UNMEASURED)
        prose_add(reason, "no run shows how long the work takes");
    else
        prose_add(reason, "the longest run took %s", human_duration(sizing->used).text);
}

void advise_time(struct adviser *adviser)
{
    const struct run *model = adviser->model;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_TIME];
    int64_t limit =
        int_or(model->request.typed_time_s, int_or(model->time_limit_s, TIME_UNLIMITED));
    struct time_request request = {.limit_s =
                                       limit == TIME_UNLIMITED ? UNKNOWN_INT : known_int(limit),
                                   .warning_s = int_or(model->script.warning_s, 0)};
    struct proposal proposal = {.job = &adviser->job, .resource = RESOURCE_TIME, .now = limit};
    adviser->advice->cap_s = bounds_cap(&proposal);
    adviser->advice->time = choose_time(adviser, &proposal, &request);
    request.fewer_cpus = has_fewer_cpus_than_bursts(adviser);
    struct sizing sizing = choose_time(adviser, &proposal, &request);

    /* The record does not say whether a limit was written, so one that equals the default is
     * called the default, which is true either way. */
    if (limit == int_or(model->limits.default_time_s, 0))
        suggestion->origin = ORIGIN_DEFAULT;
    adviser->raises |= sizing.value > limit;
    suggestion->now = time_option(limit);
    suggestion->next = time_option(sizing.value);
    if (model->request.typed_time_s.known)
        adviser_mention_fit(adviser, suggestion, time_option(model->time_limit_s.value),
                            adviser->own->time.kill == KILL_OPEN);
    explain(&suggestion->reason, adviser, &sizing);
    if (request.fewer_cpus)
        prose_add(&suggestion->reason, ", and its busiest moments will be slower on fewer CPUs");
    /* An endless loop, or a wait in a library that is not known, cannot be told from work. */
    int64_t silent_s = trait_silence(model).length_s;
    if (sizing.basis == BASIS_KILLED && run_is(model, "TIMEOUT") &&
        2 * silent_s > model->elapsed_s.value)
        prose_add(&suggestion->reason,
                  "; it printed, read and wrote nothing in its last %s, so first check that it was "
                  "not stuck",
                  human_duration(silent_s).text);
    explain_veto(&suggestion->reason, &sizing);
    if (sizing.capped || (run_is(model, "TIMEOUT") && limit == int_or(adviser->advice->cap_s, 0)))
        prose_add(&suggestion->cap,
                  "%s is the most it can have, because %s. For longer, use another partition, or "
                  "have the job save its work and resume.",
                  suggestion->next.text, sizing.capped ? sizing.why : "Slurm allows no more here");
}
