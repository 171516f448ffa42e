/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CPUs and GPUs that no run kept busy are given up, and with them nodes that it left idle or had to
 * itself. */
#include <inttypes.h>

#include "shared/user/advice/adviser.h"
#include "shared/user/diagnose/bottlenecks.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/text/human.h"

#define MAX_TYPE_LENGTH 47

/* The option that sets how many CPUs a node gives, and how many times the node grants it. */
struct cpu_form {
    enum {
        CPUS_PER_TASK,
        CPUS_PER_GPU,
        TASKS_PER_NODE,
        TASKS_PER_JOB,
    } kind;
    int64_t value;
    int64_t times;
};

static struct sbatch_option cpu_option(const struct cpu_form *form, int64_t value)
{
    static const char *const names[] = {[CPUS_PER_TASK] = "cpus-per-task",
                                        [CPUS_PER_GPU] = "cpus-per-gpu",
                                        [TASKS_PER_NODE] = "ntasks-per-node",
                                        [TASKS_PER_JOB] = "ntasks"};
    return count_option(names[form->kind], value);
}

static struct cpu_form cpu_form_of(const struct adviser *adviser)
{
    const struct request *request = &adviser->model->request;
    int64_t per_task = max(1, int_or(request->cpus_per_task, 1));
    int64_t tasks = usual_tasks_per_node(adviser->model);
    if (int_or(request->cpus_per_gpu, 0) > 0)
        return (struct cpu_form){CPUS_PER_GPU, request->cpus_per_gpu.value,
                                 adviser->now.gpus_per_node};
    if (per_task > 1 || tasks == 1 || adviser->shares_node)
        return (struct cpu_form){CPUS_PER_TASK, per_task, tasks};
    if (request->tasks_per_node.known)
        return (struct cpu_form){TASKS_PER_NODE, tasks, 1};
    return (struct cpu_form){TASKS_PER_JOB, request->tasks.value, 1};
}

static bool sets_tasks(const struct cpu_form *form)
{
    return form->kind == TASKS_PER_NODE || form->kind == TASKS_PER_JOB;
}

/* The CPUs on a node that give each busy one a core of its own. */
static int64_t cpus_for_busy(const struct adviser *adviser)
{
    int64_t busy = max(0, adviser->evidence->cpus.busy.value - BUSY_SLACK);
    return scale(max(1, divide_up(busy, 1000)), trait_threads(adviser->model), 1);
}

/* Workers that mostly wait keep a CPU each too. A pool takes its size from the job's CPUs, srun
 * runs no more steps at once than there are, and mpirun refuses to start more ranks. */
static int64_t cpus_needed(const struct adviser *adviser)
{
    return max(cpus_for_busy(adviser), adviser->evidence->cpus.workers.value);
}

/* A node is worth sharing if the job needs at most half its CPUs, and can leave memory too. */
static bool leaves_room_on_node(const struct adviser *adviser, int64_t needed)
{
    const struct run *model = adviser->model;
    int64_t resident = adviser->evidence->memory.resident.node_bytes.value;
    bool leaves_memory = model->request.mem_form != MEM_WHOLE_NODE ||
                         scale(resident, 4, 1) < int_or(model->mem_alloc_bytes, 0);
    return needed <= int_or(model->cpus, 0) / 2 && leaves_memory;
}

/* Holds a count to the table, and ends `reason` with what keeps it from being lowered. */
static int64_t bounded(int64_t wanted, const struct proposal *proposal, struct prose *reason)
{
    struct sizing sizing = {.value = wanted};
    bounds_apply(&sizing, proposal);
    explain_veto(reason, &sizing);
    return sizing.value;
}

/* A script that starts nothing on its other nodes has only the first one's tasks to work with. */
void advise_nodes(struct adviser *adviser)
{
    const struct run *model = adviser->model;
    const struct request *request = &model->request;
    const struct cpu_evidence *cpus = &adviser->evidence->cpus;
    struct suggestion *nodes = &adviser->advice->of[RESOURCE_NODE];
    struct suggestion *tasks = &adviser->advice->of[RESOURCE_TASKS];
    int64_t kept = tasks_on_only_used_node(model);
    /* GPUs that were asked for by the job would all have to be on that node. */
    if (adviser->nodes == 1 || !kept || cpus->spans_nodes || request->gpu_form == GPUS_PER_JOB)
        return;
    struct proposal proposal = {
        .job = &adviser->job, .resource = RESOURCE_TASKS, .now = adviser->now.tasks};
    prose_add(&nodes->reason,
              "only the first of its %" PRId64 " nodes ran anything; a program reaches the others "
              "only through srun or mpirun",
              adviser->nodes);
    if (bounded(kept, &proposal, &nodes->reason) >= proposal.now)
        return;
    int64_t gpus = adviser->next.gpus_per_node;
    adviser->nodes = 1;
    adviser->now.tasks = adviser->now.min_tasks_per_node = adviser->now.max_tasks_per_node = kept;
    if (adviser->now.cpus_per_task == 1 && cpus_needed(adviser) == 1)
        kept = 1;
    adviser->next = shape_of(kept, adviser->now.cpus_per_task, kept, 1);
    adviser->next.gpus_per_node = gpus;
    if (int_or(request->nodes, 1) > 1)
        nodes->now = count_option("nodes", request->nodes.value);
    nodes->next = count_option("nodes", 1);
    tasks->now = count_option("ntasks", proposal.now);
    tasks->next = count_option("ntasks", kept);
    prose_add(&tasks->reason, "the script can use only the tasks of its own node");
}

void advise_exclusive(struct adviser *adviser)
{
    const struct run *model = adviser->model;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_NODE];
    if (!model->request.whole_node || int_or(model->limits.exclusive, 0) || *suggestion->next.text)
        return;
    suggestion->next = suggestion->now = (struct sbatch_option){"--exclusive"};
    int64_t needed = max(cpus_needed(adviser), adviser->now.tasks);
    if (int_or(model->nodes, 0) != 1 || !adviser->evidence->cpus.busy.known ||
        model->request.cpus_per_gpu.known || !leaves_room_on_node(adviser, needed))
        return;
    struct proposal proposal = {
        .job = &adviser->job, .resource = RESOURCE_NODE, .now = 1, .node_cpus = needed};
    prose_add(&suggestion->reason, "it held all %" PRId64 " CPUs of its node, and needs %" PRId64,
              model->cpus.value, needed);
    adviser->shares_node = bounded(0, &proposal, &suggestion->reason) == 0;
    if (!adviser->shares_node)
        return;
    prose_add(&suggestion->reason, "; keep a whole node only for timing a program");
    suggestion->next = (struct sbatch_option){""};
    adviser->job.whole_nodes = false;
}

/* Fewer tasks can break a program that expects them, so only a serial one loses any. A program
 * that the script runs alone sizes itself by one task's CPUs, and cannot use the others'. */
static int64_t fewer_cpus(const struct adviser *adviser, const struct cpu_form *form)
{
    const struct cpu_evidence *cpus = &adviser->evidence->cpus;
    if (sets_tasks(form))
        return cpus->serial && !cpus->workers.known ? 1 : form->value;
    int64_t each = divide_up(cpus_needed(adviser), form->times);
    if (cpus->few_tasks && form->kind == CPUS_PER_TASK)
        each = max(each, min(cpus_needed(adviser), form->value));
    return round_up(each, trait_threads(adviser->model));
}

static bool should_feed_gpus(const struct adviser *adviser, const struct cpu_form *form)
{
    const struct advice_input *input = adviser->input;
    return adviser->evidence->cpus.starved_gpus && !sets_tasks(form) &&
           !input->model->request.whole_node &&
           (!input->policy || trait_is_long(input->model, input->policy));
}

static int64_t choose_cpus(const struct adviser *adviser, const struct cpu_form *form,
                           struct prose *reason)
{
    /* Under --overcommit, the option does not say how many CPUs the job gets. */
    if (tasks_with_cpus(adviser->model) < int_or(adviser->model->request.tasks, 1))
        return form->value;
    int64_t wanted = fewer_cpus(adviser, form);
    /* Without --exclusive it gets only the CPUs that it asks for. */
    if (!adviser->shares_node)
        wanted = min(wanted, form->value);
    if (should_feed_gpus(adviser, form)) {
        /* A data loader that leaves CPUs idle needs more workers, and keeps the CPUs for them. */
        bool has_room = (double)adviser->evidence->cpus.busy.value <
                        LOADER_FULL_SHARE * 1000 * (double)scale(form->value, form->times, 1);
        prose_add(reason, has_room ? ", but the data loader needs the others for more workers"
                                   : ", while the GPUs seem to have waited for them");
        wanted = has_room ? form->value : 2 * form->value;
    }
    struct proposal proposal = {.job = &adviser->job,
                                .resource = RESOURCE_CPUS,
                                .now = form->value,
                                .times = form->times,
                                .node_cpus = scale(wanted, form->times, 1),
                                .follows = adviser->shares_node};
    return bounded(wanted, &proposal, reason);
}

static void reshape(struct adviser *adviser, const struct cpu_form *form, int64_t value)
{
    struct shape *next = &adviser->next;
    if (sets_tasks(form)) {
        int64_t gpus = next->gpus_per_node;
        *next = shape_of(value, 1, 0, 1);
        next->gpus_per_node = gpus;
    } else {
        next->cpus_per_task =
            max(1, scale(value, form->times, usual_tasks_per_node(adviser->model)));
    }
}

static enum origin origin_of(const struct run *model, const struct cpu_form *form)
{
    if (form->kind == CPUS_PER_GPU)
        return model->request.cpus_per_gpu_is_default ? ORIGIN_DEFAULT : ORIGIN_WRITTEN;
    if (form->kind != CPUS_PER_TASK)
        return ORIGIN_WRITTEN;
    if (model->request.cpus_follow_memory && model->request.mem_form == MEM_PER_CPU)
        return ORIGIN_CAP;
    return int_or(model->limits.cpus_given, 1) ? ORIGIN_WRITTEN : ORIGIN_DEFAULT;
}

void advise_cpus(struct adviser *adviser)
{
    const struct cpu_evidence *cpus = &adviser->evidence->cpus;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_CPUS];
    struct cpu_form form = cpu_form_of(adviser);
    if (sets_tasks(&form) && *adviser->advice->of[RESOURCE_TASKS].next.text)
        return;
    adviser->cpus_by_task = form.kind == CPUS_PER_TASK;
    suggestion->origin = origin_of(adviser->model, &form);
    suggestion->next = suggestion->now = cpu_option(&form, form.value);
    if (!cpus->successes) {
        if (adviser->model->source == FROM_SACCT)
            prose_add(&suggestion->reason, "sacct does not show how many were busy at once");
        else if (adviser->evidence->successes && adviser->model->cpu_us.known)
            prose_add(&suggestion->reason, "the runs were too short to show how many it can use");
        else
            prose_add(&suggestion->reason, adviser->model->cpu_us.known
                                               ? "no successful run shows how many it can use"
                                               : "their use was not measured");
        return;
    }
    prose_add(&suggestion->reason, "the most in use%s at once on a node was %s",
              cpus->waited ? " or waited for" : "",
              human_amount((double)cpus->busy.value / 1000).text);
    if (cpus->spun)
        prose_add(&suggestion->reason, ", besides threads that only spun");
    if (cpus->few_tasks && form.kind == CPUS_PER_TASK && form.times > 1)
        prose_add(&suggestion->reason, ", perhaps all by one task");
    if (cpus->workers.value > cpus_for_busy(adviser))
        prose_add(&suggestion->reason,
                  ", but up to %" PRId64 " processes or threads ran side by side, and with fewer "
                  "CPUs a pool or srun may start fewer",
                  cpus->workers.value);
    int64_t value = choose_cpus(adviser, &form, &suggestion->reason);
    suggestion->next = cpu_option(&form, value);
    if (value != form.value || adviser->shares_node)
        reshape(adviser, &form, value);
}

/* A type is kept only if a shell would take it for part of one word. */
static bool is_plain_type(const char *type)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-+";
    return type && *type && strlen(type) <= MAX_TYPE_LENGTH && !type[strspn(type, plain)];
}

static struct sbatch_option gpu_option(const struct request *request, int64_t count)
{
    static const char *const names[] = {[GPUS_PER_NODE] = "gres=gpu:",
                                        [GPUS_PER_JOB] = "gpus=",
                                        [GPUS_PER_TASK] = "gpus-per-task=",
                                        [GPUS_PER_SOCKET] = "gpus-per-socket="};
    bool typed = is_plain_type(request->gpu_type);
    struct sbatch_option option = {""};
    if (count)
        snprintf(option.text, sizeof option.text, "--%s%s%s%" PRId64, names[request->gpu_form],
                 typed ? request->gpu_type : "", typed ? ":" : "", count);
    return option;
}

/* The evidence is for a node, and CPUs that come with each GPU would go with it. */
static bool can_change_count(const struct run *model)
{
    const struct request *request = &model->request;
    bool per_node = request->gpu_form == GPUS_PER_NODE ||
                    (request->gpu_form == GPUS_PER_JOB && int_or(model->nodes, 0) == 1);
    return per_node && !request->cpus_per_gpu.known;
}

void advise_gpus(struct adviser *adviser)
{
    const struct request *request = &adviser->model->request;
    const struct gpu_evidence *gpus = &adviser->evidence->gpus;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_GPUS];
    if (!int_or(request->gpus, 0))
        return;
    suggestion->next = suggestion->now = gpu_option(request, request->gpus.value);
    if (!gpus->used.known || (adviser->evidence->successes && !gpus->successes)) {
        prose_add(&suggestion->reason, "their use was not measured");
        return;
    }
    int64_t used = gpus->used.value;
    if (used)
        prose_add(&suggestion->reason, "at most %" PRId64 " worked or held memory on a node", used);
    else
        prose_add(&suggestion->reason,
                  "none did any work; if one should have, fix the program instead");
    if (used >= request->gpus.value || !can_change_count(adviser->model))
        return;
    struct proposal proposal = {
        .job = &adviser->job, .resource = RESOURCE_GPUS, .now = request->gpus.value};
    int64_t count = bounded(used, &proposal, &suggestion->reason);
    suggestion->next = gpu_option(request, count);
    if (count != proposal.now)
        adviser->next.gpus_per_node = count;
}
