/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The line for memory. size_memory.c has the rule. */
#include <inttypes.h>

#include "shared/user/advice/adviser.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/text/human.h"

static struct sbatch_option memory_option(enum mem_form form, int64_t bytes)
{
    return text_option(mem_form_option(form), units_slurm_size(divide_up(bytes, MIB)).text);
}

/* How often a node must be able to grant the request: on the nodes that the user asked for, with
 * the tasks spread evenly. Where Slurm chose more nodes than that, it can do so again. */
static int64_t grants_on_a_node(const struct adviser *adviser, const struct memory_request *request)
{
    const struct run *model = adviser->model;
    int64_t nodes = adviser->nodes;
    int64_t tasks = int_or(model->request.nodes, nodes) < nodes
                        ? request->shape.min_tasks_per_node
                        : divide_up(request->shape.tasks, nodes);
    if (request->form == MEM_PER_CPU)
        return scale(tasks, request->shape.cpus_per_task, 1);
    if (request->form == MEM_PER_GPU)
        return max(request->shape.gpus_per_node,
                   divide_up(model->gpus.value, max(1, int_or(model->nodes, 1))));
    return 1;
}

/* What the script says, which is more than the run had if --fit lowered it. */
static int64_t typed_bytes(const struct run *model)
{
    return int_or(model->request.typed_mem_bytes, model->request.mem_bytes.value);
}

/* Where Java's heap was full, its size was at least about Java's peak. It was more if one
 * large array did not fit, or it died between two samples. 0 for any other run. */
static int64_t full_heap_bytes(const struct adviser *adviser)
{
    const struct memory_evidence *memory = &adviser->own->memory;
    if (adviser->model->cause != CAUSE_JAVA_HEAP)
        return 0;
    return round_up(int_or(memory->jvm_bytes, memory->working.node_bytes.value), 100 * MIB);
}

/* -Xmx may also come from a wrapper or a variable, which the script does not show. */
static void advise_heap(const struct adviser *adviser, struct suggestion *suggestion)
{
    int64_t bytes = 2 * full_heap_bytes(adviser);
    if (!bytes)
        return;
    bool may_be_default = adviser->own->memory.kill == KILL_OPEN;
    prose_add(&suggestion->remark,
              "%s: double -Xmx, to at least -Xmx%" PRId64 "m, and keep --mem above it.",
              may_be_default ? "If -Xmx is set anywhere, Java needs more there too"
                             : "Give Java a larger heap",
              bytes / MIB);
}

/* The request that gives the advised CPUs and GPUs no less memory than the job has now. */
static struct memory_request same_memory(const struct adviser *adviser)
{
    const struct run *model = adviser->model;
    struct memory_request request = {model->request.mem_form, typed_bytes(model), adviser->next,
                                     full_heap_bytes(adviser)};
    if (request.form == MEM_WHOLE_NODE) {
        request.form = MEM_PER_NODE;
        request.bytes = run_mean_node_limit(model).value;
    }
    int64_t now = grants_in_job(&(struct memory_request){request.form, .shape = adviser->now}, 1);
    int64_t next = grants_in_job(&request, 1);
    if (next == 0) {
        request.form = MEM_PER_NODE;
        next = 1;
    }
    if (next < now)
        request.bytes = round_up(scale(request.bytes, now, next), MIB);
    request.shape.gpus_per_node = max(1, request.shape.gpus_per_node);
    return request;
}

static struct proposal proposal_of(const struct adviser *adviser,
                                   const struct memory_request *request)
{
    /* Fewer CPUs would otherwise keep all the memory that came with the others. */
    bool cpus_go = suggestion_is_change(&adviser->advice->of[RESOURCE_CPUS]) &&
                   adviser->model->request.cpus_follow_memory;
    return (struct proposal){
        .job = &adviser->job,
        .resource = RESOURCE_MEMORY,
        .now = request->bytes,
        .times = grants_on_a_node(adviser, request),
        .job_times =
            grants_in_job(request, min(adviser->nodes, int_or(adviser->model->request.nodes, 1))),
        .follows = adviser->shares_node || cpus_go};
}

static struct sizing choose_memory(const struct adviser *adviser,
                                   const struct memory_request *request)
{
    struct proposal proposal = proposal_of(adviser, request);
    return adviser_choose(adviser, &proposal,
                          size_memory(adviser->evidence, request, adviser->job.margin),
                          size_memory(adviser->own, request, adviser->job.margin));
}

static void explain_peak(struct prose *reason, const struct adviser *adviser,
                         const struct memory_request *request)
{
    const struct memory_evidence *memory = &adviser->evidence->memory;
    int64_t peak = memory->working.node_bytes.value;
    prose_add(reason, "the peak on a node was %s%s%s", memory->approximate ? "about " : "",
              human_size(peak).text, memory->approximate ? ", perhaps with file cache" : "");
    if (memory->kill == KILL_SETTLED)
        prose_add(reason, ", and an earlier run had too little");
    else if (memory->resident.node_bytes.value - peak > peak / 10)
        prose_add(reason, ", or %s with its mapped files",
                  human_size(memory->resident.node_bytes.value).text);
    if (request->form == MEM_PER_CPU && adviser->now.tasks > 1)
        prose_add(reason, ", and its tasks averaged at most %s",
                  human_size(memory->working.task_bytes.value).text);
    else if (request->shape.max_tasks_per_node > usual_tasks_per_node(adviser->model))
        prose_add(reason, ", but Slurm may put %" PRId64 " tasks on one",
                  request->shape.max_tasks_per_node);
    if (request->form == MEM_PER_CPU && adviser->now.tasks > 1 && !memory->share_bytes.known &&
        memory->process_bytes.value >
            scale(memory->resident.task_bytes.value, 11 * request->shape.min_tasks_per_node, 10))
        prose_add(reason, "; the script or one task used %s, and may land on a node with few CPUs",
                  human_size(memory->process_bytes.value).text);
    if (request->form == MEM_PER_CPU && memory->share_bytes.known)
        prose_add(reason, "; a step gets only its own CPUs' memory, and one used %s for each",
                  human_size(memory->share_bytes.value).text);
    if (request->more_heap_bytes)
        prose_add(reason, "; the request must also hold a larger heap for Java");
    else if (memory->jvm_bytes.known)
        prose_add(reason, "; Java without -Xmx takes only a quarter of the limit as its heap");
}

static void explain(struct prose *reason, const struct adviser *adviser,
                    const struct memory_request *request, const struct sizing *sizing)
{
    enum basis basis = sizing->basis;
    bool has_success = adviser->evidence->memory.successes > 0;
    struct short_text limit = human_size(adviser->evidence->memory.killed_at.node_bytes.value);
    if (basis == BASIS_KILLED && adviser->model->cause == CAUSE_JAVA_HEAP)
        prose_add(reason, "Java's heap was full, and without -Xmx that is a quarter of the %s",
                  limit.text);
    else if (basis == BASIS_KILLED)
        prose_add(reason, "a run was killed with %s on a node, and how much it needs is not known",
                  limit.text);
    else if (basis == BASIS_THRASHED)
        prose_add(reason, "a run had only %s on a node, and was slowed by waiting for memory",
                  limit.text);
    else if (!has_success && trait_memory_kill(adviser->model).at_step_limit)
        prose_add(reason,
                  "a step was killed at its own limit of %s, so raise that on its srun line",
                  human_size(trait_memory_kill(adviser->model).limit_bytes.value).text);
    else if (basis != BASIS_NEAR_LIMIT && !has_success && adviser->model->source == FROM_SACCT)
        prose_add(reason, "sacct can miss a peak, so its figures never lower memory");
    else if (basis == BASIS_UNMEASURED)
        prose_add(reason, "its use was not measured");
    else {
        explain_peak(reason, adviser, request);
        explain_veto(reason, sizing);
    }
    if (basis == BASIS_KILLED && adviser->model->source != FROM_CAPTURE)
        prose_add(reason, "; if the script has --mem-per-cpu or --mem-per-gpu, remove that");
}

/* Under MaxMemPerCPU, Slurm adds CPUs until each has no more than that. To ask for fewer would
 * save nothing, so the line for CPUs says what the job will get. */
static void bring_cpus(struct adviser *adviser, struct memory_request *request)
{
    struct suggestion *cpus = &adviser->advice->of[RESOURCE_CPUS];
    int64_t cap = int_or(adviser->model->limits.max_mem_per_cpu_bytes, 0);
    if (cap <= 0 || request->form == MEM_PER_GPU || !adviser->cpus_by_task)
        return;
    bool per_cpu = request->form == MEM_PER_CPU;
    int64_t task_bytes = per_cpu ? scale(request->bytes, request->shape.cpus_per_task, 1)
                                 : request->bytes / usual_tasks_per_node(adviser->model);
    int64_t needed = divide_up(task_bytes, cap);
    if (needed <= request->shape.cpus_per_task && !adviser->model->request.cpus_follow_memory)
        return;
    prose_add(&cpus->reason,
              "; the memory request brings CPUs, as the partition gives at most %s with each",
              human_size(cap).text);
    if (needed <= request->shape.cpus_per_task)
        return;
    if (per_cpu) {
        needed = round_up(needed, trait_threads(adviser->model));
        request->bytes = divide_up(task_bytes, needed);
        request->shape.cpus_per_task = needed;
    } else {
        needed = min(needed, int_or(adviser->model->request.cpus_per_task, 1));
    }
    adviser->next.cpus_per_task = needed;
    cpus->next = count_option("cpus-per-task", needed);
}

/* Under --mem-per-cpu, every task gets as much as the largest needs. Where --mem would do with half
 * of that, it takes the option's place. */
static void pool_memory(const struct adviser *adviser, struct suggestion *suggestion,
                        struct memory_request *request, struct sizing *sizing)
{
    const struct run *model = adviser->model;
    if (request->form != MEM_PER_CPU || request->shape.tasks == 1 || sizing->value > request->bytes)
        return;
    struct memory_request pooled = *request;
    pooled.form = MEM_PER_NODE;
    pooled.bytes = scale(request->bytes, grants_on_a_node(adviser, request), 1);
    struct sizing per_node = choose_memory(adviser, &pooled);
    int64_t total = scale(sizing->value, grants_in_job(request, 1), 1);
    if (per_node.basis != BASIS_SPARE || scale(per_node.value, 2 * adviser->nodes, 1) > total)
        return;
    const char *obstacle = NULL;
    if (adviser->evidence->memory.share_bytes.known || most_srun_steps(model) > 1)
        obstacle = "srun steps might then wait for each other, as each takes all of it";
    else if (model->limits.max_mem_per_cpu_bytes.known)
        obstacle = "the partition limits the memory for each CPU";
    prose_add(&suggestion->remark, "Its tasks do not need equal shares of memory. ");
    if (obstacle) {
        prose_add(&suggestion->remark, "--mem would let them share it, but %s.", obstacle);
        return;
    }
    prose_add(&suggestion->remark, "With --mem in place of --mem-per-cpu, they share it.");
    *request = pooled;
    *sizing = per_node;
}

static void explain_total(struct prose *reason, const struct memory_request *request)
{
    int64_t count = grants_in_job(request, 1);
    struct short_text total = human_size(scale(round_up(request->bytes, MIB), count, 1));
    if (request->form == MEM_PER_CPU)
        prose_add(reason, "; this gives %" PRId64 " CPU%s %s in all", count, human_plural(count),
                  total.text);
    else if (request->form == MEM_PER_GPU)
        prose_add(reason, "; this gives %s to a node with %" PRId64 " GPU%s", total.text, count,
                  human_plural(count));
}

/* The user's own --mem may have sufficed only because of where the tasks landed. To spread them
 * costs less than to raise it on every node. sbatch refuses this option beside --ntasks-per-gpu. */
static void spread_tasks(const struct adviser *adviser, const struct memory_request *request)
{
    const struct run *model = adviser->model;
    const struct footprint *working = &adviser->evidence->memory.working;
    int64_t most = request->shape.max_tasks_per_node;
    int64_t even = divide_up(request->shape.tasks, adviser->nodes);
    int64_t crowded_bytes =
        min(scale(working->task_bytes.value, most, 1), working->total_bytes.value);
    if (adviser->input->policy || request->form != MEM_PER_NODE || model->request.whole_node ||
        model->request.tasks_per_node.known || int_or(model->gpus, 0) || even >= most ||
        crowded_bytes <= request->bytes)
        return;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_NODE];
    suggestion->next = count_option("ntasks-per-node", even);
    prose_add(&suggestion->reason, "%" PRId64 " tasks on one node would need %s, so spread them",
              most, human_size(crowded_bytes).text);
}

static void explain_cap(struct suggestion *suggestion, const char *why)
{
    prose_add(&suggestion->cap,
              "%s is the most it can have, because %s. For more memory, use larger nodes or "
              "another partition, or divide the work.",
              *suggestion->next.text ? suggestion->next.text : "Its memory", why);
}

static void size_for_one_node(const struct adviser *adviser)
{
    const struct run *model = adviser->model;
    struct memory_request request = {MEM_PER_NODE, int_or(run_mean_node_limit(model), 0),
                                     adviser->now, 0};
    if (int_or(model->request.mem_bytes, 0) > 0)
        request.bytes = scale(request.bytes, typed_bytes(model), model->request.mem_bytes.value);
    struct proposal proposal = proposal_of(adviser, &request);
    adviser->advice->node_cap_bytes = bounds_cap(&proposal);
    if (request.bytes > 0)
        adviser->advice->node_memory = choose_memory(adviser, &request);
}

/* Without --mem=0 written, all of a node's memory means that the site does not share it out. */
static bool is_settable(const struct adviser *adviser)
{
    const struct run *model = adviser->model;
    if (model->request.mem_form != MEM_WHOLE_NODE)
        return model->request.mem_form != MEM_UNSTATED;
    return (adviser->shares_node || int_or(model->limits.mem_given, 0)) &&
           int_or(run_mean_node_limit(model), 0) > 0;
}

void advise_memory(struct adviser *adviser)
{
    const struct request *asked = &adviser->model->request;
    struct suggestion *suggestion = &adviser->advice->of[RESOURCE_MEMORY];
    bool whole = asked->mem_form == MEM_WHOLE_NODE;
    size_for_one_node(adviser);
    advise_heap(adviser, suggestion);
    if (!is_settable(adviser)) {
        prose_add(&suggestion->reason, whole ? "the job gets all that its nodes have"
                                             : "Slurm does not say how much was asked for");
        if (whole && adviser->own->memory.kill == KILL_OPEN)
            explain_cap(suggestion, "its node has no more");
        return;
    }
    if (adviser->advice->of[RESOURCE_CPUS].origin == ORIGIN_CAP)
        suggestion->origin = ORIGIN_CAP;
    else if (asked->mem_is_default)
        suggestion->origin = ORIGIN_DEFAULT;
    suggestion->now = whole ? text_option("mem", "0")
                            : memory_option(asked->mem_form, typed_bytes(adviser->model));

    struct memory_request request = same_memory(adviser);
    struct sizing sizing = choose_memory(adviser, &request);
    pool_memory(adviser, suggestion, &request, &sizing);
    bool keeps_whole = whole && sizing.value == request.bytes;
    explain(&suggestion->reason, adviser, &request, &sizing);
    adviser->raises |= sizing.value > request.bytes;
    request.bytes = sizing.value;
    bring_cpus(adviser, &request);
    spread_tasks(adviser, &request);
    suggestion->next = keeps_whole ? suggestion->now : memory_option(request.form, request.bytes);
    if (asked->typed_mem_bytes.known && !whole)
        adviser_mention_fit(adviser, suggestion,
                            memory_option(asked->mem_form, asked->mem_bytes.value),
                            adviser->own->memory.kill == KILL_OPEN);
    if (advice_needs_line(adviser->advice, RESOURCE_MEMORY))
        explain_total(&suggestion->reason, &request);
    if (sizing.capped)
        explain_cap(suggestion, sizing.why);
}
