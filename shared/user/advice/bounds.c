/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/advice/bounds.h"

#include "shared/user/advice/rounding.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/run/outcome.h"

/* One run does not show how much the time varies. */
#define MIN_TIMED_SUCCESSES 2

maybe_int max_cpus_on_a_node(const struct limits *limits)
{
    int64_t cpus =
        min(int_or(limits->node_cpus, INT64_MAX), int_or(limits->max_cpus_per_node, INT64_MAX));
    return cpus > 0 && cpus < INT64_MAX ? known_int(cpus) : UNKNOWN_INT;
}

bool slows_bursts(const struct evidence *evidence, int64_t cpus)
{
    return evidence->cpus.burst.value > scale(cpus, 1000 + BUSY_SLACK, 1);
}

/* Jobs for which an #SBATCH line is not the way to change anything */

static bool has_ignored_lines(const struct next_job *job)
{
    return job->model && job->model->script.ignored_line.known;
}

static bool is_dask_worker(const struct next_job *job)
{
    return job->model && run_is_dask_worker(job->model);
}

/* Vetoes */

static bool only_raises(const struct proposal *proposal)
{
    return proposal->job->raise_only;
}

static bool may_have_missed_a_run(const struct proposal *proposal)
{
    return proposal->job->has_partial_history;
}

static bool ran_out_of_memory(const struct proposal *proposal)
{
    return proposal->job->evidence->memory.kill == KILL_OPEN;
}

static bool ran_out_of_time(const struct proposal *proposal)
{
    return proposal->job->evidence->time.kill == KILL_OPEN;
}

static bool failed_after_a_fit(const struct proposal *proposal)
{
    return proposal->job->fit_failed;
}

static size_t successes_of(const struct proposal *proposal)
{
    const struct evidence *evidence = proposal->job->evidence;
    const size_t successes[RESOURCE_COUNT] = {
        [RESOURCE_MEMORY] = evidence->memory.successes,
        [RESOURCE_TIME] = evidence->time.successes,
        [RESOURCE_CPUS] = evidence->cpus.successes,
        [RESOURCE_GPUS] = evidence->gpus.successes,
        [RESOURCE_NODE] = evidence->memory.successes ? evidence->cpus.successes : 0,
        [RESOURCE_TASKS] = evidence->cpus.successes,
    };
    return successes[proposal->resource];
}

static bool has_too_few_for_a_fit(const struct proposal *proposal)
{
    return !proposal->job->model && successes_of(proposal) < FIT_MIN_SUCCESSES;
}

static bool has_not_succeeded(const struct proposal *proposal)
{
    return !proposal->job->evidence->successes;
}

static bool was_not_measured(const struct proposal *proposal)
{
    return !successes_of(proposal);
}

static bool was_timed_once(const struct proposal *proposal)
{
    return proposal->job->margin == MARGIN_SAFE && successes_of(proposal) < MIN_TIMED_SUCCESSES;
}

static bool asks_more_memory_than_tried(const struct proposal *proposal)
{
    const struct run *model = proposal->job->model;
    return model && !run_succeeded(model) &&
           int_or(run_mean_node_limit(model), 0) >
               int_or(proposal->job->evidence->memory.max_limit_bytes, INT64_MAX);
}

static bool has_fewer_cpus_than_tried(const struct proposal *proposal)
{
    const struct run *model = proposal->job->model;
    return model && !run_succeeded(model) &&
           int_or(proposal->job->evidence->cpus.max_held, 0) > int_or(model->cpus, INT64_MAX);
}

static bool has_more_cpus_than_tried(const struct proposal *proposal)
{
    const struct run *model = proposal->job->model;
    int64_t tasks = tasks_with_cpus(model);
    return int_or(proposal->job->evidence->cpus.max_held, INT64_MAX) <
           int_or(model->cpus, 0) / tasks * tasks;
}

/* Slower bursts are made up for with more time, which a job at the cap cannot have. */
static bool has_no_time_to_slow_down(const struct proposal *proposal)
{
    const struct next_job *job = proposal->job;
    maybe_int cap_s = bounds_cap(&(struct proposal){.job = job, .resource = RESOURCE_TIME});
    return slows_bursts(job->evidence, proposal->node_cpus) &&
           (ran_out_of_time(proposal) ||
            scale(job->evidence->time.longest_s.value, 5, 2) > int_or(cap_s, UNITS_MAX));
}

static bool has_whole_nodes(const struct proposal *proposal)
{
    return proposal->job->whole_nodes;
}

static bool uses_cpus_of_its_memory(const struct proposal *proposal)
{
    return proposal->job->uses_cpus_of_its_memory;
}

static bool may_use_unasked_gpus(const struct proposal *proposal)
{
    const struct gpu_evidence *gpus = &proposal->job->evidence->gpus;
    int64_t asked = int_or(proposal->job->model->request.gpus, 0);
    return int_or(proposal->job->model->gpus, 0) > asked &&
           (!gpus->successes || gpus->used.value > asked);
}

static bool is_waste(const struct run *run, const struct policy *policy, enum resource resource)
{
    if (resource == RESOURCE_MEMORY)
        return trait_wastes_memory(run, policy);
    if (resource == RESOURCE_TIME)
        return trait_wastes_time(run, policy);
    if (resource == RESOURCE_GPUS)
        return run_succeeded(run) && trait_is_long(run, policy) && policy->gpu_low_percent > 0;
    if (resource == RESOURCE_TASKS)
        return run_succeeded(run) && trait_is_long(run, policy) && policy->cpu_low_percent > 0;
    return (run_succeeded(run) && trait_wastes_cpus(run, policy)) ||
           (run->request.cpus_follow_memory && trait_wastes_memory(run, policy));
}

static bool is_no_waste(const struct proposal *proposal)
{
    const struct next_job *job = proposal->job;
    return job->policy && !proposal->follows &&
           !is_waste(job->model, job->policy, proposal->resource);
}

/* A run that was captured without a fingerprint is advised on by its name alone. */
static bool has_untried_script(const struct proposal *proposal)
{
    const struct next_job *job = proposal->job;
    maybe_int script = job->model ? job->model->script.text : job->script;
    return script.known && !evidence_covers_script(job->evidence, script);
}

static bool has_unread_script(const struct proposal *proposal)
{
    const struct next_job *job = proposal->job;
    return !job->model && !job->script.known && !evidence_covers_script(job->evidence, UNKNOWN_INT);
}

static bool has_unknown_floor(const struct proposal *proposal)
{
    return proposal->job->floor_is_unknown || proposal->job->limits.qos_unread.known;
}

/* Where a floor is on what follows from this request, no figure for the request is surely safe. */
static bool may_fall_below_qos(const struct proposal *proposal)
{
    const struct qos_limits *qos = &proposal->job->limits.qos;
    const struct run *model = proposal->job->model;
    bool floors_cpus = qos->min_cpus.known || proposal->job->limits.site.cpus.known;
    if (qos->min_billing.known)
        return true;
    if (proposal->resource == RESOURCE_NODE || proposal->resource == RESOURCE_TASKS)
        return floors_cpus || qos->min_mem_bytes.known || int_or(qos->min_gpus, 1) > 1 ||
               int_or(qos->min_nodes, 1) > 1;
    if (proposal->resource == RESOURCE_GPUS)
        return (floors_cpus && model->request.cpus_per_gpu.known) ||
               (qos->min_mem_bytes.known && model->request.mem_form == MEM_PER_GPU);
    return false;
}

/* Floors */

static maybe_int twice_what_failed(const struct proposal *proposal)
{
    return known_int(scale(proposal->job->failed_bytes, 2, 1));
}

static maybe_int time_min(const struct proposal *proposal)
{
    return known_int(proposal->job->time_min_s);
}

/* How often the whole job is granted the request. */
static int64_t job_times(const struct proposal *proposal)
{
    const struct run *model = proposal->job->model;
    if (proposal->resource == RESOURCE_MEMORY)
        return max(1, proposal->job_times);
    maybe_int total = proposal->resource == RESOURCE_GPUS ? model->gpus : model->request.cpus;
    return max(1, int_or(total, 0) / max(1, proposal->now));
}

static maybe_int qos_floor(const struct proposal *proposal)
{
    const struct qos_limits *qos = &proposal->job->limits.qos;
    int64_t least = int_or(qos->min_mem_bytes, 0);
    if (proposal->resource == RESOURCE_GPUS) {
        least = int_or(qos->min_gpus, 0);
    } else if (proposal->resource == RESOURCE_CPUS) {
        /* Memory that goes by the CPU falls with the CPUs. */
        const struct request *request = &proposal->job->model->request;
        int64_t each = request->mem_form == MEM_PER_CPU ? int_or(request->mem_bytes, 0) : 0;
        least = max(int_or(qos->min_cpus, 0), each > 0 ? divide_up(least, each) : 0);
    }
    return known_int(divide_up(least, job_times(proposal)));
}

static maybe_int site_floor(const struct proposal *proposal)
{
    const struct site_floors *site = &proposal->job->limits.site;
    if (proposal->resource == RESOURCE_CPUS)
        return known_int(divide_up(int_or(site->cpus, 0), job_times(proposal)));
    return proposal->resource == RESOURCE_TIME ? site->time_s : site->mem_bytes;
}

/* Caps */

static maybe_int share_of_node(const struct proposal *proposal, maybe_int amount)
{
    return int_or(amount, 0) > 0 ? known_int(amount.value / max(1, proposal->times)) : UNKNOWN_INT;
}

static maybe_int max_mem_per_node(const struct proposal *proposal)
{
    return share_of_node(proposal, proposal->job->limits.max_mem_per_node_bytes);
}

static maybe_int max_mem_per_cpu(const struct proposal *proposal)
{
    const struct limits *limits = &proposal->job->limits;
    return share_of_node(proposal, known_int(scale(int_or(limits->max_mem_per_cpu_bytes, 0),
                                                   int_or(max_cpus_on_a_node(limits), 0), 1)));
}

static maybe_int memory_of_node(const struct proposal *proposal)
{
    const struct run *model = proposal->job->model;
    maybe_int bytes = proposal->job->limits.node_mem_bytes;
    if (model && model->request.mem_form == MEM_WHOLE_NODE)
        bytes = run_mean_node_limit(model);
    else if (!bytes.known && model && model->fullest)
        bytes = model->fullest->usage.node_mem_bytes;
    return share_of_node(proposal, bytes);
}

static maybe_int max_time(const struct proposal *proposal)
{
    return proposal->job->limits.max_time_s;
}

static maybe_int cpus_of_node(const struct proposal *proposal)
{
    return share_of_node(proposal, max_cpus_on_a_node(&proposal->job->limits));
}

static maybe_int qos_cap_of_job(const struct proposal *proposal)
{
    const struct qos_limits *qos = &proposal->job->limits.qos;
    const struct run *model = proposal->job->model;
    maybe_int cap = proposal->resource == RESOURCE_CPUS ? qos->max_cpus : qos->max_mem_bytes;
    cap.value /= max(job_times(proposal), model ? int_or(model->nodes, 1) : 1);
    return cap;
}

static maybe_int qos_cap_of_node(const struct proposal *proposal)
{
    const struct qos_limits *qos = &proposal->job->limits.qos;
    return share_of_node(proposal, proposal->resource == RESOURCE_CPUS ? qos->max_node_cpus
                                                                       : qos->max_node_mem_bytes);
}

static maybe_int qos_max_wall(const struct proposal *proposal)
{
    return proposal->job->limits.qos.max_time_s;
}

static maybe_int qos_max_cpu_time(const struct proposal *proposal)
{
    const struct run *model = proposal->job->model;
    maybe_int cap = proposal->job->limits.qos.max_cpu_s;
    cap.value /= max(1, model ? int_or(model->cpus, 1) : 1);
    return cap;
}

/* Only memory and time are sized at submission, so a row for the others may rely on a model. */
enum {
    MEMORY = 1 << RESOURCE_MEMORY,
    TIME = 1 << RESOURCE_TIME,
    CPUS = 1 << RESOURCE_CPUS,
    GPUS = 1 << RESOURCE_GPUS,
    NODE = 1 << RESOURCE_NODE,
    ALL = (1 << RESOURCE_COUNT) - 1,
};

/* A row has one of the four functions. The first veto that holds gives the reason; of floors and
 * caps, the tightest does. */
static const struct bound {
    unsigned resources;
    const char *why; /* it follows "because"; NULL where nobody is told */
    bool (*freeze)(const struct next_job *job);          /* no request is changed at all */
    bool (*veto)(const struct proposal *proposal);       /* it is not lowered */
    maybe_int (*floor)(const struct proposal *proposal); /* it is not lowered below this */
    maybe_int (*cap)(const struct proposal *proposal);   /* it is not raised to more than this */
} bounds[] = {
    {ALL, "Slurm ignores the #SBATCH lines below the script's first command; move those up first",
     .freeze = has_ignored_lines},
    {ALL, "Dask writes this job's script; set memory=, cores= and walltime= in SLURMCluster()",
     .freeze = is_dask_worker},

    {ALL, NULL, .veto = only_raises},
    /* A run that one limit cut short did not show its need for the other either. */
    {MEMORY | TIME | NODE, "a run had too little memory, and none has succeeded with more since",
     .veto = ran_out_of_memory},
    {MEMORY | TIME | NODE, "a run ran out of time, and none has succeeded with more since",
     .veto = ran_out_of_time},
    {MEMORY | TIME, "a run failed after --fit had lowered it, and none has succeeded since",
     .veto = failed_after_a_fit},
    {ALL, "some earlier runs could not be read", .veto = may_have_missed_a_run},
    {MEMORY | TIME, "--fit needs 3 successful runs from the last 30 days",
     .veto = has_too_few_for_a_fit},
    {ALL, "no run has succeeded yet", .veto = has_not_succeeded},
    {ALL, "no successful run was measured from start to end", .veto = was_not_measured},
    {ALL, "the script has not yet succeeded as it is now", .veto = has_untried_script},
    {MEMORY | TIME, "a script on standard input cannot be compared with those that succeeded",
     .veto = has_unread_script},
    {TIME, "one run does not show how much the time varies", .veto = was_timed_once},
    {MEMORY | NODE, "this run asked for more than any that succeeded, so its input may be larger",
     .veto = asks_more_memory_than_tried},
    {TIME, "the runs that succeeded had more CPUs than this one",
     .veto = has_fewer_cpus_than_tried},
    {CPUS | NODE, "no run has succeeded with this many CPUs", .veto = has_more_cpus_than_tried},
    {CPUS | NODE, "with fewer CPUs it might run out of time", .veto = has_no_time_to_slow_down},
    {MEMORY | CPUS, "the job has its nodes to itself, so asking for less would free nothing",
     .veto = has_whole_nodes},
    {MEMORY, "less memory would bring fewer CPUs here (MaxMemPerCPU), and the job may use them",
     .veto = uses_cpus_of_its_memory},
    {ALL & ~TIME, "the minimum request of this partition and QOS is not known yet",
     .veto = has_unknown_floor},
    {ALL & ~TIME, "the QOS or the site has a minimum that the job might then miss",
     .veto = may_fall_below_qos},
    {ALL, NULL, .veto = is_no_waste},
    {NODE, "it may use GPUs that came with the node; ask for those, and --exclusive can go",
     .veto = may_use_unasked_gpus},

    {MEMORY, "a run failed after --fit had lowered its memory", .floor = twice_what_failed},
    {TIME, "--time-min allows no less", .floor = time_min},
    {MEMORY | CPUS | GPUS, "the QOS allows no less (MinTRESPerJob)", .floor = qos_floor},
    {MEMORY | TIME | CPUS, "this site allows no less", .floor = site_floor},

    {MEMORY, "the partition allows no more (MaxMemPerNode)", .cap = max_mem_per_node},
    {MEMORY, "the partition allows no more (MaxMemPerCPU)", .cap = max_mem_per_cpu},
    {MEMORY, "its node has no more", .cap = memory_of_node},
    {TIME, "the partition allows no more (MaxTime)", .cap = max_time},
    {CPUS, "its node has no more", .cap = cpus_of_node},
    {MEMORY | CPUS, "the QOS or account allows no more (MaxTRES)", .cap = qos_cap_of_job},
    {MEMORY | CPUS, "the QOS or account allows no more (MaxTRESPerNode)", .cap = qos_cap_of_node},
    {TIME, "the QOS or account allows no more (MaxWall)", .cap = qos_max_wall},
    {TIME, "the QOS or account allows no more (MaxTRESMins)", .cap = qos_max_cpu_time},
};

_Static_assert(FIT_MIN_SUCCESSES == 3, "a row's words have the number");

static bool concerns(const struct bound *bound, const struct proposal *proposal)
{
    return bound->resources >> proposal->resource & 1;
}

/* sbatch takes whole MiB and whole minutes. */
static int64_t unit_of(const struct proposal *proposal)
{
    if (proposal->resource == RESOURCE_MEMORY)
        return MIB;
    return proposal->resource == RESOURCE_TIME ? 60 : 1;
}

static maybe_int lowest_cap(const struct proposal *proposal, const char **why)
{
    maybe_int lowest = UNKNOWN_INT;
    for (const struct bound *bound = bounds; bound < bounds + COUNT_OF(bounds); bound++) {
        maybe_int cap =
            bound->cap && concerns(bound, proposal) ? bound->cap(proposal) : UNKNOWN_INT;
        if (cap.known && cap.value < int_or(lowest, INT64_MAX)) {
            lowest = cap;
            *why = bound->why;
        }
    }
    lowest.value -= lowest.value % unit_of(proposal);
    return lowest;
}

maybe_int bounds_cap(const struct proposal *proposal)
{
    const char *why;
    return lowest_cap(proposal, &why);
}

static void hold_up(struct sizing *sizing, const struct proposal *proposal)
{
    bool lowers = sizing->value < proposal->now;
    for (const struct bound *bound = bounds; bound < bounds + COUNT_OF(bounds); bound++) {
        if (!concerns(bound, proposal))
            continue;
        if (bound->veto && bound->veto(proposal)) {
            sizing->value = proposal->now;
            sizing->why = bound->why;
            break;
        }
        int64_t least = bound->floor ? int_or(bound->floor(proposal), 0) : 0;
        if (lowers && least > sizing->value) {
            sizing->value = round_up(least, unit_of(proposal));
            sizing->why = bound->why;
        }
    }
    if (lowers && sizing->value >= proposal->now) {
        sizing->value = proposal->now;
        sizing->basis = BASIS_HELD;
    }
}

const char *bounds_freeze(const struct next_job *job)
{
    for (const struct bound *bound = bounds; bound < bounds + COUNT_OF(bounds); bound++)
        if (bound->freeze && bound->freeze(job))
            return bound->why;
    return NULL;
}

void bounds_apply(struct sizing *sizing, const struct proposal *proposal)
{
    if (bounds_freeze(proposal->job)) {
        sizing->value = proposal->now;
        sizing->basis = sizing->basis == BASIS_SPARE ? BASIS_HELD : sizing->basis;
        return;
    }
    const char *why = NULL;
    int64_t cap = int_or(lowest_cap(proposal, &why), UNITS_MAX);
    if (sizing->value > proposal->now) {
        sizing->capped = sizing->value > cap;
        sizing->why = sizing->capped ? why : NULL;
        sizing->value = max(proposal->now, min(sizing->value, cap));
        return;
    }
    /* A request above a cap shows that the cap has been lifted, or does not hold for this job. */
    hold_up(sizing, proposal);
}
