/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/read/possible.h"

#include "cli/read/totals.h"
#include "shared/core/config/policy.h"

#define HOUR_S 3600
/* Between the clocks of the reader, the controller and the nodes. */
#define SKEW_S (12 * HOUR_S)
/* A record of scontrol's does not say its time zone. */
#define ZONES_S (26 * HOUR_S)
/* Slurm counts whole seconds, and a node measures from the prolog to the epilog. */
#define MARGIN_S 600

#define MAX_RUN_S (1000 * SEC_PER_DAY)
#define MAX_WAIT_S (3 * MAX_RUN_S)
#define MAX_NODES 65536
#define MAX_NODE_CPUS 8192
#define MAX_NODE_GPUS 256
#define MAX_NODE_GIB 65536
#define MAX_NODE_KW 100
#define MAX_THREADS_PER_CORE 8
/* Without cgroups a job can use all of its node, which is taken to have this many if not known. */
#define USUAL_MAX_NODE_CPUS 1024
/* Swap adds to a node's memory. */
#define MAX_MEMORY_FACTOR 4

/* The largest machines hold less than this in a week. */
#define MAX_RUN_CPU_HOURS 4e8
#define MAX_RUN_GPU_HOURS 2e7
#define MAX_RUN_GIB_HOURS 2e9
#define MAX_RUNS_OF_THAT_SIZE 5
#define MAX_BILLING_WEIGHT 1e5
#define MAX_PRICE 1e6
#define MAX_CO2_KG_PER_KWH 10
#define MAX_RUNS_IN_A_MONTH 50000000
#define MAX_MONTH_S (33 * SEC_PER_DAY)

/* False for what is not a number, too. An index can hold any bytes. */
static bool is_within(double value, double most)
{
    return value >= 0 && value <= most;
}

static bool hours_are_within(const struct hours *hours, double most_held, double most_measured)
{
    return is_within(hours->allocated.value, most_held) &&
           is_within(hours->used.value, most_measured) &&
           is_within(hours->wasted.value, most_measured);
}

/* What `runs` add to a report. Each of a job's nodes gives it at least one CPU. */
static const char *sums_impossibility(int64_t runs, const struct waste *waste,
                                      const struct cost *cost)
{
    double largest_runs = (double)min(runs, MAX_RUNS_OF_THAT_SIZE), slack = (double)runs;
    double most_cpu = largest_runs * MAX_RUN_CPU_HOURS;
    double cpu = waste->cpu.allocated.known ? waste->cpu.allocated.value + slack : most_cpu;
    double gpu = waste->gpu.allocated.value, gib = waste->mem.allocated.value;
    double most_gpu = largest_runs * MAX_RUN_GPU_HOURS, most_gib = largest_runs * MAX_RUN_GIB_HOURS;
    most_gpu = most_gpu < cpu * MAX_NODE_GPUS ? most_gpu : cpu * MAX_NODE_GPUS;
    most_gib = most_gib < cpu * MAX_NODE_GIB ? most_gib : cpu * MAX_NODE_GIB;
    if (!hours_are_within(&waste->cpu, most_cpu, cpu * MAX_THREADS_PER_CORE) ||
        !hours_are_within(&waste->gpu, most_gpu, most_gpu) ||
        !hours_are_within(&waste->mem, most_gib, most_gib))
        return "it has more hours of CPUs, GPUs or memory than it could have held";
    double most_billed = (cpu + gpu + gib) * MAX_BILLING_WEIGHT;
    double billed = cost->billing_hours.value + slack;
    if (!is_within(cost->billing_hours.value, most_billed) ||
        !is_within(cost->wasted_billing_hours.value, billed * MAX_THREADS_PER_CORE) ||
        !is_within(cost->money.value, billed * MAX_PRICE) ||
        !is_within(cost->wasted_money.value, billed * MAX_PRICE))
        return "it is billed far more than it held";
    if (!is_within(cost->kwh.value, cpu * MAX_NODE_KW) ||
        !is_within(cost->co2_kg.value, (cost->kwh.value + slack) * MAX_CO2_KG_PER_KWH))
        return "it used more energy than its nodes could draw";
    return NULL;
}

static const char *times_impossibility(const struct run *run, time_t now)
{
    int64_t skew_s = SKEW_S + (run->cluster ? 0 : ZONES_S);
    const maybe_int moments[] = {run->submit_at, run->start_at, run->end_at, run->measured_at};
    if (!is_within((double)run->elapsed_s.value, MAX_RUN_S))
        return "it ran for more than 1,000 days";
    for (size_t i = 0; i < COUNT_OF(moments); i++)
        if (!is_within((double)moments[i].value, (double)(now + skew_s)))
            return "it is dated in the future";
    if (run->start_at.known &&
        run->start_at.value + run->elapsed_s.value > int_or(run->end_at, now) + skew_s)
        return "it ran for longer than from its start to its end";
    if (run->start_at.known && run_last_seen(run) - run->start_at.value > MAX_RUN_S)
        return "it ran for more than 1,000 days";
    if (!is_within((double)run->queue_s.value, MAX_WAIT_S))
        return "it waited for more than 3,000 days";
    return NULL;
}

/* A sum over processes counts shared pages many times, so only a cgroup's is held to the node's. */
static const char *node_impossibility(const struct run *run, const struct node_usage *node)
{
    int64_t measured_s = max(0, node->measured_at.value) - max(0, node->first_seen.value);
    double span_s = (double)max(run->elapsed_s.value, min(measured_s, MAX_RUN_S)) + MARGIN_S;
    int64_t online = int_or(node->energy.node_cpus, USUAL_MAX_NODE_CPUS);
    double cpus = (double)max(min(online, MAX_NODE_CPUS), node->cpus.value);
    if (!is_within((double)node->cpu_us.value, 2 * cpus * span_s * USEC_PER_SEC))
        return "it used more CPU time than its nodes could give";
    bool is_exact = node->mem_source == SOURCE_CGROUP_V1 || node->mem_source == SOURCE_CGROUP_V2;
    int64_t installed = is_exact && node->node_mem_bytes.known
                            ? max(node->node_mem_bytes.value, node->mem_alloc_bytes.value)
                            : MAX_NODE_GIB * GIB;
    if (!is_within((double)node->mem_peak_bytes.value, MAX_MEMORY_FACTOR * (double)installed))
        return "it used more memory than its nodes have";
    return NULL;
}

const char *run_impossibility(const struct run *run, time_t now)
{
    if (run->phase == PHASE_PENDING)
        return NULL;
    const char *reason = times_impossibility(run, now);
    double nodes = (double)max(int_or(run->nodes, MAX_NODES), (int64_t)run->per_node_count);
    if (!reason && !run_never_started(run) &&
        (!is_within(nodes, MAX_NODES) ||
         !is_within((double)run->cpus.value, nodes * MAX_NODE_CPUS) ||
         !is_within((double)run->gpus.value, nodes * MAX_NODE_GPUS) ||
         !is_within((double)run->mem_alloc_bytes.value, nodes * MAX_NODE_GIB * GIB)))
        return "no machine has so many nodes, or nodes so large";
    for (enum cpu_class each = 0; !reason && each < CLASS_COUNT; each++)
        if (run->class_ms[each] < 0 || run->class_ms[each] > UNITS_MAX)
            return "its profile makes no sense";
    /* A site's own captures have figures of no sure unit, which no share rests on. */
    for (size_t i = 0; !reason && !run->approximate && i < run->per_node_count; i++)
        reason = node_impossibility(run, &run->per_node[i].usage);
    if (reason)
        return reason;
    struct waste waste = waste_of(run);
    struct cost cost = cost_of(run, &(struct policy){0});
    return sums_impossibility(1, &waste, &cost);
}

const char *total_impossibility(const struct monthly_total *total, time_t now)
{
    if (total->last_end_at > now + SKEW_S)
        return "it is dated in the future";
    if (!is_within((double)(total->last_end_at - total->first_end_at), MAX_MONTH_S))
        return "its runs did not end in one month";
    if (total->runs > MAX_RUNS_IN_A_MONTH || total->failed > total->runs)
        return "it counts too many runs";
    const struct hours *cpu = &total->waste.cpu;
    if (!is_within(class_hours_placed(&total->classes), cpu->used.value + 1) ||
        !is_within(total->classes.profiled, cpu->used.value + cpu->wasted.value + 1) ||
        !is_within(total->classes.spun, class_hours_waiting(&total->classes) + 1) ||
        !is_within(total->classes.computing, total->classes.profiled + 1))
        return "its classes have more CPU-hours than it used";
    return sums_impossibility(total->runs, &total->waste, &total->cost);
}
