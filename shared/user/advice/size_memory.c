/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for memory. It reckons in bytes on one node, and converts to the request's unit last. */
#include "shared/user/advice/rounding.h"
#include "shared/user/advice/sizing.h"

/* Small peaks vary by far more than their own size, so a share of the peak is not enough. */
#define SAFE_ALLOWANCE (256 * MIB)
#define TIGHT_ALLOWANCE (32 * MIB)
/* A request is left alone unless this much of it would go. */
#define MIN_SAVING_PERCENT 5

struct shape shape_of(int64_t tasks, int64_t cpus_per_task, int64_t tasks_per_node, int64_t nodes)
{
    nodes = max(1, nodes);
    if (tasks <= 0)
        tasks = scale(nodes, max(1, tasks_per_node), 1);
    struct shape shape = {.tasks = tasks,
                          .cpus_per_task = max(1, cpus_per_task),
                          .min_tasks_per_node = 1,
                          .max_tasks_per_node = max(1, tasks - (nodes - 1)),
                          .gpus_per_node = 1};
    /* Beside --ntasks, --ntasks-per-node is only a maximum: the last node gets what is left. */
    if (tasks_per_node > 0) {
        shape.max_tasks_per_node = min(shape.max_tasks_per_node, tasks_per_node);
        if (tasks == scale(nodes, tasks_per_node, 1))
            shape.min_tasks_per_node = tasks_per_node;
    }
    return shape;
}

/* Memory for each CPU is scarcest on a node with few tasks, and any other on one with many. */
static int64_t tasks_on_tightest_node(const struct memory_request *request)
{
    return request->form == MEM_PER_CPU ? request->shape.min_tasks_per_node
                                        : request->shape.max_tasks_per_node;
}

/* How many times that node grants the request. */
static int64_t units_on_tightest_node(const struct memory_request *request)
{
    if (request->form == MEM_PER_CPU)
        return scale(request->shape.min_tasks_per_node, request->shape.cpus_per_task, 1);
    return request->form == MEM_PER_GPU ? request->shape.gpus_per_node : 1;
}

int64_t grants_in_job(const struct memory_request *request, int64_t nodes)
{
    if (request->form == MEM_PER_CPU)
        return scale(request->shape.tasks, request->shape.cpus_per_task, 1);
    return scale(max(1, nodes), units_on_tightest_node(request), 1);
}

/* What that node needs if the tasks are placed as they were. */
static int64_t as_placed(const struct footprint *footprint, const struct memory_request *request)
{
    if (request->form != MEM_PER_CPU)
        return footprint->node_bytes.value;
    /* Fewer tasks than before must hold all the data between them. */
    int64_t task_bytes =
        max(footprint->task_bytes.value, footprint->total_bytes.value / request->shape.tasks);
    return scale(task_bytes, request->shape.min_tasks_per_node, 1);
}

/* What it needs under the worst placement that Slurm may choose. */
static int64_t at_worst(const struct footprint *footprint, const struct memory_evidence *memory,
                        const struct memory_request *request)
{
    int64_t task_bytes =
        max(footprint->task_bytes.value, footprint->total_bytes.value / request->shape.tasks);
    int64_t bytes = scale(task_bytes, tasks_on_tightest_node(request), 1);
    if (request->shape.tasks <= memory->min_tasks.value)
        bytes = min(bytes, footprint->total_bytes.value);
    return max(bytes, as_placed(footprint, request));
}

/* All that the work was seen to need there. Each further thread may bring its own buffers, and each
 * further GPU its own process. */
static int64_t worst_need(const struct memory_evidence *memory,
                          const struct memory_request *request)
{
    int64_t bytes = max(at_worst(&memory->resident, memory, request), memory->process_bytes.value);
    if (request->form == MEM_PER_CPU)
        bytes = max(bytes, scale(memory->share_bytes.value, units_on_tightest_node(request), 1));
    int64_t known_cpus = int_or(memory->max_cpus_per_task, 0);
    int64_t known_gpus = max(1, int_or(memory->max_used_gpus, 1));
    int64_t need = bytes;
    if (known_cpus > 0)
        need = max(need, scale(bytes, request->shape.cpus_per_task, known_cpus));
    if (request->form == MEM_PER_GPU)
        need = max(need, scale(bytes, request->shape.gpus_per_node, known_gpus));
    return need;
}

/* A node's tasks share one allowance, whichever way the memory is asked for. */
static int64_t share_of(int64_t allowance, const struct memory_request *request)
{
    return scale(allowance, tasks_on_tightest_node(request), request->shape.max_tasks_per_node);
}

static int64_t with_tight_margin(int64_t bytes, const struct memory_request *request)
{
    return scale(bytes, 6, 5) + share_of(TIGHT_ALLOWANCE, request);
}

/* The chance that the next run sets a new record falls as 1/n, and so does the margin. */
static int64_t with_margin(int64_t bytes, size_t successes, const struct memory_request *request,
                           enum margin margin)
{
    int64_t runs = max(1, (int64_t)successes);
    int64_t safe =
        scale(bytes, runs + 2, runs) + max(share_of(SAFE_ALLOWANCE, request), TIGHT_ALLOWANCE);
    return margin == MARGIN_TIGHT ? min(safe, with_tight_margin(bytes, request)) : safe;
}

/* A capture does not say whether Java had -Xmx, so its heap must fit in the share that it would
 * take without. */
static int64_t room_for_jvm(const struct memory_evidence *memory, enum margin margin)
{
    int64_t runs = max(1, (int64_t)memory->successes);
    int64_t bytes = scale(memory->jvm_bytes.value, JVM_HEAP_DIVISOR, 1);
    return margin == MARGIN_TIGHT ? bytes : scale(bytes, runs + 2, runs);
}

/* A round number, such as 420M, 1150M, 2G, 2500M or 37G. That adds at most a twentieth. */
static int64_t in_request_unit(int64_t node_bytes, const struct memory_request *request)
{
    static const struct {
        int64_t up_to, step;
    } mebibytes[] = {{100, 1},    {200, 5},     {1000, 10},       {2000, 50},
                     {4000, 100}, {20000, 200}, {INT64_MAX, 1024}};
    int64_t bytes = divide_up(node_bytes, units_on_tightest_node(request));
    size_t row = 0;
    while (divide_up(bytes, MIB) > mebibytes[row].up_to)
        row++;
    return min(round_up(bytes, mebibytes[row].step * MIB), round_up(bytes, GIB));
}

static void raise_to(struct sizing *sizing, int64_t node_bytes,
                     const struct memory_request *request)
{
    if (node_bytes > scale(request->bytes, units_on_tightest_node(request), 1))
        sizing->value = in_request_unit(node_bytes, request);
}

/* How much a killed run needed is unknown. Where the size of a node is unknown too, the worst
 * placement may be one that no node could hold, so it can at most double the answer again. */
static int64_t after_a_kill(const struct memory_evidence *memory,
                            const struct memory_request *request)
{
    int64_t placed = as_placed(&memory->killed_at, request);
    int64_t doubled = 2 * min(at_worst(&memory->killed_at, memory, request), 2 * placed);
    return max(doubled, with_tight_margin(as_placed(&memory->resident, request), request));
}

struct sizing size_memory(const struct evidence *evidence, const struct memory_request *request,
                          enum margin margin)
{
    const struct memory_evidence *memory = &evidence->memory;
    int64_t units = units_on_tightest_node(request);
    int64_t has = scale(request->bytes, units, 1);
    int64_t peak = as_placed(&memory->working, request);
    int64_t with_heap = with_tight_margin(peak + request->more_heap_bytes, request);
    struct sizing sizing = {.value = request->bytes, .used = divide_up(peak, units)};
    int64_t wanted = with_margin(worst_need(memory, request), memory->successes, request, margin);
    /* srun refuses a step that asks for more than the job has, however little it uses. */
    wanted = max(wanted, as_placed(&memory->steps, request));
    wanted = max(wanted, room_for_jvm(memory, margin));

    if (memory->kill == KILL_OPEN) {
        sizing.basis = memory->thrashed ? BASIS_THRASHED : BASIS_KILLED;
        raise_to(&sizing, after_a_kill(memory, request), request);
    } else if (!memory->working.node_bytes.known) {
        sizing.basis = BASIS_UNMEASURED;
    } else if (request->more_heap_bytes && with_heap > has) {
        sizing.basis = BASIS_NEAR_LIMIT;
        raise_to(&sizing, with_heap, request);
    } else if (peak >= scale(has, 9, 10) && !memory->approximate) {
        int64_t resident = as_placed(&memory->resident, request);
        raise_to(&sizing, min(wanted, with_tight_margin(resident, request)), request);
        sizing.basis = sizing.value > request->bytes ? BASIS_NEAR_LIMIT : BASIS_FITS;
    } else if (in_request_unit(wanted, request) <=
               scale(request->bytes, 100 - MIN_SAVING_PERCENT, 100)) {
        sizing.basis = BASIS_SPARE;
        sizing.value = in_request_unit(wanted, request);
    } else {
        sizing.basis = BASIS_FITS;
    }
    return sizing;
}
