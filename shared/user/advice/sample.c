/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/advice/sample.h"

#include "shared/user/advice/rounding.h"
#include "shared/user/diagnose/bottlenecks.h"
#include "shared/user/diagnose/gpu_traits.h"
#include "shared/user/diagnose/phases.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/gpus.h"
#include "shared/user/run/outcome.h"
#include "shared/user/run/programs.h"

/* A shorter run's timeline shows only how it started up. */
#define MIN_CPU_SAMPLE_S 3
/* Of the run, spent waiting for memory. */
#define THROTTLED_MIN_SHARE 0.25

int64_t tasks_with_cpus(const struct run *run)
{
    int64_t tasks = max(1, int_or(run->request.tasks, 1));
    return int_or(run->cpus, 0) > 0 ? min(tasks, run->cpus.value) : tasks;
}

/* The record does not say where tasks went, but each has the same share of the job's CPUs. */
static int64_t tasks_on(const struct run *run, const struct node_usage *node)
{
    int64_t tasks = tasks_with_cpus(run);
    int64_t cpus = int_or(run->cpus, 0);
    if (!node->cpus.known || cpus <= 0)
        return max(1, tasks / max(1, int_or(run->nodes, 1)));
    return max(1, tasks * min(node->cpus.value, cpus) / cpus);
}

static void add_node(struct footprint *footprint, maybe_int bytes, int64_t tasks)
{
    if (!bytes.known)
        return;
    bytes.value = min(bytes.value, UNITS_MAX);
    footprint->node_bytes = maybe_max(footprint->node_bytes, bytes);
    footprint->task_bytes = maybe_max(footprint->task_bytes, known_int(bytes.value / tasks));
    footprint->total_bytes =
        known_int(min(UNITS_MAX, int_or(footprint->total_bytes, 0) + bytes.value));
}

static int64_t own_limit_of(const struct run *run, const struct step_usage *step)
{
    return trait_limit_is_share(run, step) ? 0 : int_or(step->mem_limit_bytes, 0);
}

static bool was_running_at(const struct step_usage *step, int64_t moment)
{
    return step->start_s.value == moment ||
           (step->start_s.value < moment && moment < step->start_s.value + step->elapsed_s.value);
}

static maybe_int step_limits_at_once(const struct run *run, const struct node_usage *node)
{
    int64_t most = 0;
    for (size_t n = 0; n < node->step_count; n++) {
        const struct step_usage *step = &node->steps[n];
        int64_t sum = 0;
        for (size_t i = 0; own_limit_of(run, step) && i < node->step_count; i++)
            if (was_running_at(&node->steps[i], step->start_s.value))
                sum = min(UNITS_MAX, sum + own_limit_of(run, &node->steps[i]));
        most = max(most, sum);
    }
    return most ? known_int(most) : UNKNOWN_INT;
}

static bool ran_mpirun(const struct run *run)
{
    for (size_t i = 0; i < run->program_count; i++)
        if (program_launches_ranks(&run->programs[i]))
            return true;
    return false;
}

int64_t tasks_on_only_used_node(const struct run *run)
{
    /* What these start on another node may be outside the job's steps, and so unseen. */
    for (size_t i = 0; i < run->program_count; i++)
        if (program_reaches_nodes(&run->programs[i]))
            return 0;
    int64_t tasks = 0;
    for (size_t i = 0; run->complete && i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        if (node->cpu_source == SOURCE_NO_STEPS)
            continue;
        if (tasks || !node->cpus.known || run->source != FROM_CAPTURE || run->approximate)
            return 0;
        tasks = tasks_on(run, node);
    }
    return tasks;
}

/* An older capture has only a mean, which is a lower bound. The batch step is one task, which
 * stays on the first node however few CPUs that has, unless mpirun starts the ranks in it. */
static int64_t largest_process(const struct run *run, const struct node_usage *node)
{
    int64_t largest = 0;
    for (size_t i = 0; i < node->step_count; i++) {
        const struct step_usage *step = &node->steps[i];
        if (!text_is(step->id, "batch") || !ran_mpirun(run))
            largest = max(largest, step->mem_peak_bytes.value / max(1, step->tasks.value));
    }
    for (size_t i = 0; i < node->program_count; i++) {
        const struct program_usage *program = &node->programs[i];
        largest = max(largest, program->mem_peak_bytes.value / max(1, program->processes.value));
        largest = max(largest, int_or(program->largest_bytes, 0));
    }
    /* Tasks share the files that they map, so one alone on a node needs all of them. */
    largest = min(largest, node->mem_peak_bytes.value);
    return min(UNITS_MAX, largest + node->mem_mapped_bytes.value);
}

/* A step is killed at its share, however little the job's other CPUs hold. */
static maybe_int fullest_share(const struct run *run, const struct node_usage *node)
{
    maybe_int fullest = UNKNOWN_INT;
    for (size_t i = 0; i < node->step_count; i++) {
        const struct step_usage *step = &node->steps[i];
        if (!trait_limit_is_share(run, step))
            continue;
        int64_t cpus = step->mem_limit_bytes.value / run->request.mem_bytes.value;
        fullest = maybe_max(fullest, known_int(min(UNITS_MAX, step->mem_peak_bytes.value) / cpus));
    }
    return fullest;
}

/* A program's peak is sampled, and is far too low for one that a scan met only as it began or
 * ended. The node's is exact, so all of it that no other program explains may have been Java's. */
static maybe_int jvm_peak(const struct node_usage *node)
{
    maybe_int sampled = UNKNOWN_INT;
    int64_t unexplained = node->mem_peak_bytes.value;
    for (size_t i = 0; i < node->program_count; i++) {
        const struct program_usage *program = &node->programs[i];
        int64_t peak = min(UNITS_MAX, int_or(program->mem_peak_bytes, 0));
        if (program_name_is_java(program->name))
            sampled = maybe_max(sampled, known_int(peak));
        else
            unexplained = max(0, unexplained - peak);
    }
    return sampled.known ? known_int(max(sampled.value, min(UNITS_MAX, unexplained))) : UNKNOWN_INT;
}

/* sacct's figures are of all a job's nodes together. */
static size_t nodes_known_apart(const struct run *run)
{
    return run->source == FROM_SACCT && int_or(run->nodes, 0) != 1 ? 0 : run->per_node_count;
}

static void read_use(struct sample *sample, const struct run *run)
{
    if (run_has_uncounted_memory(run))
        return;
    /* Without a fullest node, it is not known whose memory the figures are. */
    for (size_t i = 0; run->fullest && i < nodes_known_apart(run); i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        int64_t tasks = tasks_on(run, node);
        add_node(&sample->working, node->mem_peak_bytes, tasks);
        add_node(&sample->resident, maybe_add(node->mem_peak_bytes, node->mem_mapped_bytes), tasks);
        add_node(&sample->steps, step_limits_at_once(run, node), tasks);
        sample->share_bytes = maybe_max(sample->share_bytes, fullest_share(run, node));
        sample->jvm_bytes = maybe_max(sample->jvm_bytes, jvm_peak(node));
        if (int_or(run->request.tasks, 1) > 1)
            sample->process_bytes =
                maybe_max(sample->process_bytes, known_int(largest_process(run, node)));
    }
}

static void read_memory_limit(struct sample *sample, const struct run *run)
{
    for (size_t i = 0; i < nodes_known_apart(run); i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        if (int_or(node->oom_kills, 0) > 0)
            add_node(&sample->limit, run_node_limit(run, node), tasks_on(run, node));
    }
    if (!sample->limit.node_bytes.known)
        add_node(&sample->limit, run_mean_node_limit(run), tasks_on(run, &(struct node_usage){0}));
    /* The nodes that lived may have been as full. */
    sample->limit.total_bytes = maybe_max(sample->limit.total_bytes, run->mem_alloc_bytes);
}

/* CUDA and ROCm each start threads of their own in any process that uses a GPU. */
static bool has_only_single_threads(const struct run *run)
{
    bool measured = false;
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (program->threads_peak.value > int_or(program->processes, 1))
            return false;
        measured |= program->threads_peak.known && !program_only_waits(program);
    }
    return measured;
}

/* On a crowded node, threads get less than they would use. A program that waited for CPUs as long
 * as it ran wanted twice what it got, but never more than one for each of its threads. */
static int64_t wanted_cpus(const struct node_usage *node, int64_t busy)
{
    int64_t running_us = 0, waiting_us = 0, threads = 0;
    for (size_t i = 0; i < node->program_count; i++) {
        const struct program_usage *program = &node->programs[i];
        if (!program->cpu_wait_us.known || program->cpu_us.value <= node->cpu_us.value / 20)
            continue;
        running_us = min(UNITS_MAX, running_us + program->cpu_us.value);
        waiting_us = min(UNITS_MAX, waiting_us + program->cpu_wait_us.value);
        threads = min(UNITS_MAX, threads + program->threads_peak.value);
    }
    if (waiting_us <= running_us / 10)
        return busy;
    return max(busy,
               min(scale(busy, running_us + waiting_us, running_us), scale(threads, 1000, 1)));
}

static bool is_one_cpu(int64_t busy)
{
    return busy >= 1000 - BUSY_SLACK && busy <= 1000 + BUSY_SLACK;
}

/* A program with a thread for each CPU may size a pool by them, and be slower with fewer however
 * little each thread computes. One that kept just one CPU busy, in all or for each rank, has the
 * idle threads of a library.
 */
static bool may_be_thread_pool(const struct run *run, const struct node_usage *node,
                               const struct program_usage *program)
{
    int64_t lasted_s = int_or(program->end_s, 0) - int_or(program->start_s, 0);
    if (program->threads_peak.value < int_or(node->cpus, run->cpus.value) ||
        lasted_s <= run->elapsed_s.value / 10)
        return false;
    int64_t busy = program->cpu_us.value / 1000 / max(1, lasted_s);
    return !is_one_cpu(busy) && !is_one_cpu(busy / max(1, program->processes.value));
}

/* A capture counts a program's processes over the whole run, but its threads at one moment. */
static maybe_int max_workers(const struct run *run, bool threads_spun)
{
    maybe_int most = UNKNOWN_INT;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        for (size_t j = 0; j < node->program_count; j++) {
            const struct program_usage *program = &node->programs[j];
            int64_t workers = min(program->processes.value, program->threads_peak.value);
            if (!threads_spun && may_be_thread_pool(run, node, program))
                workers = program->threads_peak.value;
            if (workers > 1 && !program_only_waits(program))
                most = maybe_max(most, known_int(min(UNITS_MAX, workers)));
        }
        /* A step's tasks may be too brief to be seen as processes. */
        for (size_t j = 0; j < node->step_count; j++)
            if (step_is_numbered(&node->steps[j]) && node->steps[j].tasks.value > 1)
                most = maybe_max(most, known_int(min(UNITS_MAX, node->steps[j].tasks.value)));
    }
    return most;
}

/* Whether a tenth of a node's work was done by fewer tasks than it has: by the script itself, or by
 * narrow steps. Under mpirun the steps do not show the ranks, but the programs do. */
static bool worked_in_few_tasks(const struct run *run, const struct node_usage *node)
{
    int64_t tasks = tasks_on(run, node), cpu_us = 0;
    if (ran_mpirun(run)) {
        for (size_t i = 0; i < node->program_count; i++)
            if (int_or(node->programs[i].processes, tasks) < tasks &&
                !program_only_waits(&node->programs[i]))
                cpu_us = min(UNITS_MAX, cpu_us + node->programs[i].cpu_us.value);
    } else {
        for (size_t i = 0; i < node->step_count; i++)
            if (int_or(node->steps[i].tasks, 1) < tasks)
                cpu_us = min(UNITS_MAX, cpu_us + node->steps[i].cpu_us.value);
    }
    return cpu_us > node->cpu_us.value / 10;
}

static void read_processors(struct sample *sample, const struct run *run)
{
    sample->burst_cpus = trait_highest_point(run, SERIES_CPU_PEAK);
    /* Threads that shared a core would have used more, had they been let. */
    if (run->cpu_us.known && int_or(run->elapsed_s, 0) >= MIN_CPU_SAMPLE_S &&
        !trait_shares_cores(run).bound)
        sample->busy_cpus = trait_highest_point(run, SERIES_CPU);
    /* Threads that spin count as threads that sleep. Their bursts still lengthen the time. */
    maybe_int computing = trait_computing_cpus(run);
    sample->spun = computing.known && computing.value < sample->busy_cpus.value;
    if (sample->spun)
        sample->busy_cpus = computing;
    int64_t got = sample->busy_cpus.value;
    for (size_t i = 0; got && i < run->per_node_count; i++)
        sample->busy_cpus.value =
            max(sample->busy_cpus.value, wanted_cpus(&run->per_node[i].usage, got));
    sample->waited = sample->busy_cpus.value > got;
    sample->workers = max_workers(run, sample->spun);
    sample->spans_nodes = int_or(run->nodes, 1) > 1 && !tasks_on_only_used_node(run);
    for (size_t i = 0; i < run->per_node_count; i++)
        sample->few_tasks |= worked_in_few_tasks(run, &run->per_node[i].usage);
    sample->serial = trait_is_serial(run) && sample->busy_cpus.value <= max(got, 1000);
    sample->starved_gpus = trait_starves_gpus(run) || trait_slow_loader(run);

    struct gpu_census gpus = trait_gpus(run);
    if (gpus.max_used_on_a_node || gpus.watched)
        sample->used_gpus = known_int(gpus.max_used_on_a_node);
    sample->gpus_watched = gpus.watched > 0 && gpus.watched == int_or(run->gpus, 0);
    if (!gpus.watched && trait_has_unasked_gpus(run) && has_only_single_threads(run)) {
        sample->used_gpus = known_int(0);
        sample->gpus_watched = true;
    }
}

static bool met_job_memory_limit(const struct run *run)
{
    if (!run_was_killed_for_memory(run))
        return false;
    struct memory_kill kill = trait_memory_kill(run);
    return !kill.at_step_limit || !own_limit_of(run, kill.step);
}

/* A heap that was full far below its share of the limit had a size of its own. */
static bool filled_default_heap(const struct sample *sample, const struct run *run)
{
    return run->cause == CAUSE_JAVA_HEAP && !run->script.sets_heap.known &&
           sample->limit.node_bytes.known &&
           sample->working.node_bytes.value >
               sample->limit.node_bytes.value / JVM_HEAP_DIVISOR / 4 * 3;
}

/* Where a site lets jobs go over their request, the kernel slows one that does in place of killing
 * it (memory.high), so that it never reaches its real peak. */
static bool was_throttled(const struct run *run)
{
    return trait_nears_memory_limit(run) &&
           trait_stall_share(run, FIGURE_MEM_STALL) >= THROTTLED_MIN_SHARE;
}

struct sample sample_of(const struct run *run)
{
    bool thrashed = trait_thrashing_node(run) || was_throttled(run);
    bool hung = !run_succeeded(run) && (trait_hang(run).found || trait_idle_session(run).found ||
                                        trait_gpu_spin(run).found);
    /* sacct has a row for each size that a job had. */
    bool is_piece = run->source == FROM_SACCT && run->has_shrunk;
    struct sample sample = {
        .job_id = run->job_id,
        .array_job_id = run->array_job_id,
        .array_task_id = run->array_task_id,
        .start_at = run->start_at,
        .script = run->script.text,
        .tasks = known_int(tasks_with_cpus(run)),
        .cpus_per_task = known_int(int_or(run->cpus, 0) / tasks_with_cpus(run)),
        .succeeded = run_succeeded(run) && !thrashed,
        /* sacct polls, and can miss any peak. */
        .measured = run->complete && run->source == FROM_CAPTURE,
        .approximate = run->approximate,
        .out_of_memory = met_job_memory_limit(run),
        .thrashed = thrashed,
        .timed_out = run_may_have_timed_out(run) && !hung && !thrashed,
        .elapsed_s = hung || thrashed || is_piece ? UNKNOWN_INT : run->elapsed_s,
        .time_limit_s = run->time_limit_s,
        .warning_s = run->script.warning_s,
        .needed_s = run->logged_cause.progress.needed_s,
    };
    read_use(&sample, run);
    read_memory_limit(&sample, run);
    sample.out_of_memory |= filled_default_heap(&sample, run);
    read_processors(&sample, run);
    return sample;
}
