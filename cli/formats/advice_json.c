/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>

#include "cli/formats/advice_format.h"
#include "cli/formats/json.h"
#include "cli/view/rerun.h"

static json_t *json_unless_empty(const char *text)
{
    return json_of_text(*text ? text : NULL);
}

static json_t *json_of_suggestion(const struct advice *advice, enum resource resource)
{
    static const char *const resources[RESOURCE_COUNT] = {
        [RESOURCE_MEMORY] = "memory", [RESOURCE_TIME] = "time", [RESOURCE_CPUS] = "cpus",
        [RESOURCE_GPUS] = "gpus",     [RESOURCE_NODE] = "node", [RESOURCE_TASKS] = "tasks"};
    static const char *const origins[] = {
        [ORIGIN_WRITTEN] = "written", [ORIGIN_DEFAULT] = "default", [ORIGIN_CAP] = "cap"};
    const struct suggestion *suggestion = &advice->of[resource];
    json_t *object = json_object();
    json_put(object, "resource", json_of_text(resources[resource]));
    json_put(object, "was", json_unless_empty(suggestion->now.text));
    json_put(object, "origin", json_of_text(origins[suggestion->origin]));
    json_put(object, "option", json_unless_empty(suggestion->next.text));
    json_put(object, "changed", json_boolean(advice_needs_line(advice, resource)));
    json_put(object, "at_cap", json_boolean(*suggestion->cap.text));
    json_put(object, "remark", json_unless_empty(suggestion->remark.text));
    json_put(object, "reason", json_of_text(suggestion->reason.text));
    return object;
}

static void put_lines(json_t *object, const struct advice *advice)
{
    json_t *options = json_array(), *remove = json_array(), *requests = json_array();
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct suggestion *suggestion = &advice->of[resource];
        if (advice_prints_line(advice, resource))
            json_push(options, json_of_text(suggestion->next.text));
        else if (advice_needs_line(advice, resource))
            json_push(remove, json_of_text(suggestion->now.text));
        if (*suggestion->reason.text)
            json_push(requests, json_of_suggestion(advice, resource));
    }
    json_put(object, "options", options);
    json_put(object, "remove", remove);
    json_put(object, "requests", requests);
}

static void print(const struct advised_work *advised)
{
    const struct run *model = advised->model;
    json_t *object = json_object();
    json_put(object, "work", json_unless_empty(advised->work.name));
    json_put(object, "cluster", json_of_text(model->cluster));
    json_put(object, "user", json_of_text(model->user));
    json_put(object, "job_id", json_of_int(model->job_id));
    json_put(object, "runs", json_integer((json_int_t)advised->advice.evidence.runs));
    json_put(object, "successes", json_integer((json_int_t)advised->advice.evidence.successes));
    put_lines(object, &advised->advice);
    json_put(object, "caution", json_unless_empty(advised->advice.caution.text));
    struct rerun rerun = rerun_of(advised->runs, model->array_job_id);
    json_put(object, "rerun", json_of_text(rerun.command));
    free(rerun.command);
    json_output_add(advised->index, object);
}

const struct advice_format advice_as_json = {.print = print, .close = json_output_end};
