/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gathers the evidence, and takes the steps of advice in turn. */
#include "shared/user/advice/advice.h"

#include <stdlib.h>

#include "shared/user/advice/adviser.h"
#include "shared/user/text/human.h"

/* With fewer successes than this, the margin is said to be wide. */
#define FEW_RUNS 5

const char *resource_label(enum resource resource)
{
    static const char *const labels[RESOURCE_COUNT] = {
        [RESOURCE_MEMORY] = "Memory", [RESOURCE_TIME] = "Time",  [RESOURCE_CPUS] = "CPUs",
        [RESOURCE_GPUS] = "GPUs",     [RESOURCE_NODE] = "Nodes", [RESOURCE_TASKS] = "Tasks"};
    return labels[resource];
}

/* Slurm rounds CPUs up to whole cores or nodes, and usually grants memory for each of those too;
 * with --hint=nomultithread it does not. The allocated memory shows which. */
static int64_t cpus_counted_for_memory(const struct run *model)
{
    const struct request *request = &model->request;
    int64_t cpus = int_or(model->cpus, 1), each = int_or(request->mem_bytes, 0);
    if (request->mem_form == MEM_PER_CPU && each > 0 && model->mem_alloc_bytes.known)
        return min(cpus, (model->mem_alloc_bytes.value + each / 2) / each);
    return cpus;
}

static struct shape shape_of_model(const struct run *model)
{
    const struct request *request = &model->request;
    int64_t nodes = max(1, int_or(model->nodes, 1));
    int64_t tasks = max(nodes, tasks_with_cpus(model));
    int64_t cpus = cpus_counted_for_memory(model);
    int64_t asked_per_task = max(1, int_or(request->cpus_per_task, 1));
    /* Where MaxMemPerCPU has raised --cpus-per-task, Slurm can leave a node's task short of it. */
    int64_t cpus_per_task = max(cpus / tasks, min(asked_per_task, divide_up(cpus, tasks)));
    struct shape shape = shape_of(tasks, cpus_per_task, int_or(request->tasks_per_node, 0),
                                  int_or(request->nodes, 1));
    /* Nodes of its own give each task more CPUs than it asked for, or could count on. */
    int64_t room = int_or(max_cpus_on_a_node(&model->limits), INT64_MAX) / asked_per_task;
    shape.max_tasks_per_node = min(shape.max_tasks_per_node, max(room, divide_up(tasks, nodes)));
    shape.min_tasks_per_node = min(shape.min_tasks_per_node, shape.max_tasks_per_node);
    /* GPUs that are asked for by the job or by the task follow the tasks to their nodes. */
    if (request->gpu_form == GPUS_PER_NODE || tasks == 1)
        shape.gpus_per_node = max(1, int_or(model->gpus, 0) / nodes);
    else if (request->gpu_form == GPUS_PER_TASK)
        shape.gpus_per_node = max(1, scale(request->gpus.value, shape.max_tasks_per_node, 1));
    return shape;
}

static bool repeats(const struct sample *sample, const struct sample own[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (own[i].job_id.value == sample->job_id.value &&
            own[i].start_at.value == sample->start_at.value)
            return true;
    return false;
}

static void gather_evidence(struct evidence *all, struct evidence *own,
                            const struct advice_input *input)
{
    struct sample *samples = calloc(input->run_count + input->earlier.count + 1, sizeof *samples);
    if (!samples)
        return;
    size_t own_count = 0;
    for (size_t i = 0; i < input->run_count; i++) {
        const struct run *run = input->runs ? input->runs[i] : input->run_at(input->list, i);
        if (run->phase != PHASE_PENDING)
            samples[own_count++] = sample_of(run);
    }
    size_t count = own_count;
    for (size_t i = 0; i < input->earlier.count; i++)
        if (!repeats(&input->earlier.samples[i], samples, own_count))
            samples[count++] = input->earlier.samples[i];
    *own = evidence_of(samples, own_count);
    *all = count > own_count ? evidence_of(samples, count) : *own;
    free(samples);
}

/* A step that asked for all that its job had looks like one that asked for nothing. Every job has
 * the QOS "normal" on a site that has made none. */
static void add_cautions(const struct adviser *adviser)
{
    struct advice *advice = adviser->advice;
    const struct run *model = adviser->model;
    bool reshapes = false;
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
        reshapes |= resource != RESOURCE_TIME && *advice->of[resource].now.text &&
                    advice_needs_line(advice, resource);
    if (reshapes && model->batch && most_srun_steps(model))
        prose_add(&advice->caution, "If an srun line repeats an old value, change it there too.");
    if (advice->frozen)
        prose_add(&advice->caution, "No #SBATCH lines are advised, because %s.", advice->frozen);
    bool knows_qos = model->script.text.known && !model->limits.qos_unread.known;
    if (adviser->raises && model->qos && !text_is(model->qos, "normal") && !knows_qos)
        prose_add(&advice->caution, "%sIts QOS may allow less: see sacctmgr show qos.",
                  *advice->caution.text ? " " : "");
}

static struct next_job next_job_of(const struct advice_input *input,
                                   const struct evidence *evidence)
{
    const struct run *model = input->model;
    bool was_fitted = model->request.typed_mem_bytes.known || model->request.typed_time_s.known;
    return (struct next_job){
        .evidence = evidence,
        .limits = model->limits,
        .margin = input->margin,
        .has_partial_history = input->earlier.is_partial,
        .whole_nodes = model->request.whole_node,
        .fit_failed = was_fitted && run_went_wrong(model),
        .model = model,
        .policy = input->policy,
        .raise_only = input->raise_only,
    };
}

void advice_from(struct advice *advice, const struct advice_input *input)
{
    *advice =
        (struct advice){.margin = input->margin, .has_partial_history = input->earlier.is_partial};
    struct evidence own = {0};
    gather_evidence(&advice->evidence, &own, input);
    struct adviser adviser = {
        .advice = advice,
        .input = input,
        .model = input->model,
        .evidence = &advice->evidence,
        .own = &own,
        .job = next_job_of(input, &advice->evidence),
        .now = shape_of_model(input->model),
        .nodes = max(1, int_or(input->model->nodes, 1)),
    };
    adviser.next = adviser.now;
    advice->frozen = bounds_freeze(&adviser.job);
    advise_gpus(&adviser);
    advise_nodes(&adviser);
    advise_exclusive(&adviser);
    advise_cpus(&adviser);
    advise_memory(&adviser);
    advise_time(&adviser);
    add_cautions(&adviser);
}

void advice_describe_basis(struct prose *prose, const struct advice *advice)
{
    const struct evidence *evidence = &advice->evidence;
    size_t runs = evidence->runs, successes = evidence->successes;
    prose_add(prose, "Based on %zu run%s", runs, human_plural((int64_t)runs));
    if (successes && successes < runs)
        prose_add(prose, " (%zu successful)", successes);
    prose_add(prose, ".");
    if (advice->has_partial_history)
        prose_add(prose, " Other runs may be missing, so nothing is lowered.");
    else if (advice->margin == MARGIN_TIGHT)
        prose_add(prose, " These values leave little room, and are safe only for the same input.");
    else if (successes < FEW_RUNS &&
             (advice->node_memory.basis == BASIS_SPARE || advice->time.basis == BASIS_SPARE))
        prose_add(prose, " Until more have succeeded, the advice leaves extra room.");
}

static void grow(int64_t attempts[ATTEMPT_COUNT], int64_t first, maybe_int max_given, maybe_int cap,
                 int64_t unit)
{
    for (size_t i = 0; i < ATTEMPT_COUNT; i++) {
        int64_t wanted = scale(first, INT64_C(1) << i, 1);
        if (i + 1 == ATTEMPT_COUNT)
            wanted = max(wanted, int_or(max_given, 0));
        attempts[i] =
            divide_up(max(first, min(wanted, int_or(cap, UNITS_MAX) / unit * unit)), unit);
    }
}

/* Without evidence, the workflow's own setting is better than a copy of its last value. */
static bool is_worth_setting(const struct sizing *sizing, size_t successes)
{
    return sizing->value > 0 && sizing->value != TIME_UNLIMITED &&
           sizing->basis != BASIS_UNMEASURED &&
           (successes || (sizing->basis != BASIS_HELD && sizing->basis != BASIS_FITS));
}

struct attempts attempts_of(const struct advice *advice, const struct run *model)
{
    struct attempts attempts = {{0}, {0}};
    const struct evidence *evidence = &advice->evidence;
    const struct request *request = &model->request;
    maybe_int typed_bytes =
        request->mem_form == MEM_PER_NODE ? request->typed_mem_bytes : UNKNOWN_INT;
    if (is_worth_setting(&advice->node_memory, evidence->memory.successes))
        grow(attempts.node_mib, advice->node_memory.value,
             maybe_max(evidence->memory.node_limit_bytes, typed_bytes), advice->node_cap_bytes,
             MIB);
    if (is_worth_setting(&advice->time, evidence->time.successes))
        grow(attempts.minutes, advice->time.value,
             maybe_max(evidence->time.limit_s, request->typed_time_s), advice->cap_s, 60);
    return attempts;
}
