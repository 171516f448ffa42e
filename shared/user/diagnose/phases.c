/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/phases.h"

#include <float.h>

#include "shared/core/capture/stillness.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/outcome.h"
#include "shared/user/run/profile.h"

/* Fewer points than this say more about where the points' edges fell than about the job. */
#define MIN_POINTS 3
#define MIN_PHASE_S 3

/* A job that is being killed wakes up to die. */
#define DYING_S 2
/* Slurm gives it half a minute for that, which is after its end. */
#define KILL_WAIT_S 35
/* Spinning must explain this much of the CPU time of a hang. The rest is of no known class. */
#define SPINNING_MIN_SHARE 0.8
/* The first is enough where the recorder saw them stay in one call. */
#define STUCK_MIN_SAMPLES 50
#define SPINNING_MIN_SAMPLES 2000
/* I/O is spread over the time since the scan before, which is at most this, or a fifth of the run.
 */
#define LONGEST_SCAN_GAP_S 120
/* The status of the command `timeout`, when it has ended a program. */
#define EXIT_TIMED_OUT 124
#define WAITING_CLASSES (1U << CLASS_MPI | 1U << CLASS_THREADS)
#define WORKING_CLASSES (~(WAITING_CLASSES | 1U << CLASS_UNKNOWN))
/* A notebook's server or a desktop that nobody uses stays below these. */
#define UNATTENDED_CPU 50.0
#define UNATTENDED_IO_BYTES_PER_S (256.0 * KIB)

#define SERIAL_LOW 400.0
#define SERIAL_HIGH 1250.0
#define PARALLEL_LOW 1600.0
#define SERIAL_MIN_SHARE 0.4

#define GPU_BUSY 100.0
#define GPU_PAUSE_MIN_SHARE 0.3
#define GPU_PAUSE_ALWAYS_LONG_S 3600

#define GROWTH_PARTS 4
#define GROWTH_MIN_BYTES (16 * MIB)

static size_t points_in(struct stretch stretch)
{
    return stretch.end - stretch.first;
}

static bool is_long(const struct curve *curve, struct stretch stretch, double share)
{
    int64_t length_s = curve_period(curve, stretch).length_s;
    return points_in(stretch) >= MIN_POINTS && length_s >= MIN_PHASE_S &&
           (double)length_s >= share * (double)(curve->end_s - curve->origin_s);
}

static bool is_lasting(const struct curve *curve, struct stretch still)
{
    int64_t length_s = curve_period(curve, still).length_s;
    return (is_long(curve, still, 0) || stillness_is_long(length_s, INT64_MAX)) &&
           stillness_is_long(length_s, curve->end_s - curve->origin_s);
}

static bool was_cut_off(const struct run *run)
{
    return run_is(run, "RUNNING") || run_is(run, "TIMEOUT") || run_is(run, "CANCELLED") ||
           run_is(run, "DEADLINE") || int_or(run->exit_code, 0) == EXIT_TIMED_OUT;
}

/* A person at a prompt, and a workflow engine whose jobs are in the queue, wait by design. */
static bool waits_by_design(const struct run *run)
{
    for (size_t i = 0; i < run->program_count; i++) {
        const char *name = run->programs[i].name;
        if (strstr(name, "snakemake") || strstr(name, "nextflow") || strstr(name, "cromwell") ||
            text_is(name, "sbatch"))
            return true;
    }
    return run_is_session(run) || run_is_dask_worker(run) ||
           (!run->batch && !run_main_program(run));
}

/* Series are read at different moments, so one may not have reached the last two points yet. */
static bool has_gap(const struct curve *curve, size_t point)
{
    return curve->unknown[point] && point + 2 < curve->count;
}

/* Each point is 1 where anything happened or was not measured, and 0 elsewhere. */
static struct curve activity_of(const struct run *run, bool may_spin)
{
    struct curve activity = curve_of(run, SERIES_CPU), gpu = curve_of(run, SERIES_GPU);
    struct curve read = curve_of(run, SERIES_READ), written = curve_of(run, SERIES_WRITE);
    struct curve logged = curve_of(run, SERIES_LOG);
    struct curve working = curve_of_classes(run, WORKING_CLASSES);
    bool gpus_unseen = int_or(run->gpus, 0) > 0 && !run->gpu_utilisation.known;
    /* What a script saves as it is killed must not hide that its ranks were stuck. */
    int64_t elapsed_s = run->elapsed_s.value;
    int64_t last_scan_s = may_spin && run->phase == PHASE_ENDED
                              ? elapsed_s - min(LONGEST_SCAN_GAP_S, elapsed_s / 5) - DYING_S
                              : INT64_MAX;
    for (size_t i = 0; i < activity.count; i++) {
        if (activity.origin_s + (int64_t)(i + 1) * activity.step_s > last_scan_s)
            read.values[i] = written.values[i] = 0;
        bool unseen = activity.unknown[i] || gpus_unseen || has_gap(&gpu, i) || has_gap(&read, i) ||
                      has_gap(&written, i);
        /* A point may have few samples or none, so all that was not seen to work counts as waiting.
         * only_spun judges the stretch as a whole. */
        struct activity point = {.cpu = activity.values[i],
                                 .waiting_cpu = may_spin ? activity.values[i] : 0,
                                 .working_cpu = working.values[i],
                                 .gpu = gpu.values[i],
                                 .io_bytes_per_s = read.values[i] + written.values[i],
                                 .printed = logged.values[i] > 0};
        activity.values[i] = unseen || !activity_is_still(&point);
    }
    return activity;
}

/* The points that the moment of the kill leaves untouched. */
static size_t points_before_the_kill(const struct run *run, const struct curve *curve)
{
    if (run->phase != PHASE_ENDED || !curve->count)
        return curve->count;
    int64_t killed_s = max(curve->end_s - KILL_WAIT_S, min(curve->end_s, run->elapsed_s.value));
    return (size_t)max(0, (killed_s - DYING_S - curve->origin_s) / curve->step_s);
}

/* The points at the end, up to the kill, that are at most `high`. It has none unless it lasts. */
static struct stretch lasting_lull(const struct run *run, const struct curve *curve, double high)
{
    size_t calm_end = points_before_the_kill(run, curve), first = calm_end;
    while (first > 0 && !has_gap(curve, first - 1) && curve->values[first - 1] <= high)
        first--;
    struct stretch lull = {first, curve->count};
    return calm_end - first >= 2 && is_lasting(curve, lull) ? lull : (struct stretch){0, 0};
}

/* The timeline goes on while Slurm ends the job. */
static struct period period_in_run(const struct run *run, const struct curve *curve,
                                   struct stretch stretch)
{
    struct period period = curve_period(curve, stretch);
    period.length_s = max(0, min(period.length_s, run->elapsed_s.value - period.from_s));
    return period;
}

/* Most runs compute to their end, and their other series then need no reading. */
static bool stopped_computing(const struct run *run, bool may_spin)
{
    struct curve cpu = curve_of(run, SERIES_CPU);
    struct curve working = may_spin ? curve_of_classes(run, WORKING_CLASSES) : cpu;
    for (size_t i = 0; i < cpu.count; i++)
        if (working.values[i] < cpu.values[i])
            cpu.values[i] = working.values[i];
    return points_in(lasting_lull(run, &cpu, IDLE_CPU)) > 0;
}

static struct period stillness_of(const struct run *run, bool may_spin)
{
    if (!stopped_computing(run, may_spin))
        return (struct period){0};
    struct curve activity = activity_of(run, may_spin);
    struct stretch quiet = lasting_lull(run, &activity, 0);
    struct period period = period_in_run(run, &activity, quiet);

    /* A job that woke from a like pause before would have woken again. */
    activity.count = quiet.first;
    bool paused_before = 2 * points_in(curve_longest_within(&activity, 0, 0)) > points_in(quiet);
    return period.found && !paused_before ? period : (struct period){0};
}

static double cpu_ms_since(const struct curve *curve, int64_t from_s)
{
    double ms = 0;
    for (size_t i = 0; i < curve->count; i++) {
        struct period point = curve_period(curve, (struct stretch){i, i + 1});
        ms += point.from_s >= from_s ? curve->values[i] * (double)point.length_s : 0;
    }
    return ms;
}

/* Ranks that pass messages are nearly always in MPI too, but they go from one call to the next. */
static bool stayed_in_one_call(const struct run *run, struct period period,
                               enum cpu_class cpu_class)
{
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        struct class_timeline sampled;
        profile_timeline(&sampled, &node->profile);
        int64_t middle_s = period.from_s + period.length_s / 2 - node_lag_s(run, node), ms = 0;
        for (size_t point = 0; point < sampled.count; point++)
            if ((int64_t)(point + 1) * sampled.step_s > middle_s)
                ms += sampled.cpu_ms[point][cpu_class];
        if (ms && 2 * profile_totals(&node->profile).stuck_s.value < period.length_s)
            return false;
    }
    return true;
}

/* Where the C library is stripped, its functions that copy have no name. */
static bool moves_data(const struct hot_function *function)
{
    static const char *const names[] = {"memcpy", "memmove",  "readv",
                                        "write",  "ompi_op_", "MPIR_SUM"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strstr(function->name, names[i]))
            return true;
    return after_prefix(function->library, "mca_op_") ||
           (!*function->name && (after_prefix(function->library, "libc.so") ||
                                 after_prefix(function->library, "libc-2")));
}

/* A loop over large messages is hardly ever seen outside MPI, and its stack may not change. But it
 * copies more than the time before the period can account for, and a deadlock only polls. */
static bool moved_messages(const struct run *run, double period_ms)
{
    struct hot_functions hot = run_hot_functions(run);
    double moving_ms = 0, all_ms = (double)run->class_ms[CLASS_MPI];
    for (const struct hot_function *row = hot.items; row < hot.items + hot.count; row++)
        if (row->cpu_class == CLASS_MPI && moves_data(row))
            moving_ms += (double)row->cpu_ms.value;
    return moving_ms > all_ms / 10 && moving_ms > (all_ms - period_ms) / 2;
}

/* Such a node may be the one that the others wait for, however small its share is. */
static bool has_unsampled_busy_node(const struct run *run)
{
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        if ((double)node->cpu_us.value / 1000 > IDLE_CPU * (double)run->elapsed_s.value &&
            !profile_totals(&node->profile).samples.value)
            return true;
    }
    return false;
}

/* A thread that a slow filesystem holds up is what the others wait for, and more time may help. */
static bool waited_for_files(const struct run *run, struct period period)
{
    return run_profile(run).totals.wait_ms[WAIT_FILESYSTEM].value / 1000 >
           (run->elapsed_s.value - period.from_s) / 2;
}

static bool only_spun(const struct run *run, struct period period)
{
    struct curve cpu = curve_of(run, SERIES_CPU), waiting = curve_of_classes(run, WAITING_CLASSES);
    double waiting_ms = cpu_ms_since(&waiting, period.from_s);
    if (waiting_ms < SPINNING_MIN_SHARE * cpu_ms_since(&cpu, period.from_s) ||
        has_unsampled_busy_node(run) || waited_for_files(run, period))
        return false;
    double samples = waiting_ms * (double)run->profile_samples.value / (double)run_profile_ms(run);
    if (trait_spins_in_mpi(run))
        return samples >= STUCK_MIN_SAMPLES && stayed_in_one_call(run, period, CLASS_MPI) &&
               !moved_messages(run, waiting_ms);
    return samples >= SPINNING_MIN_SAMPLES ||
           (samples >= STUCK_MIN_SAMPLES && stayed_in_one_call(run, period, CLASS_THREADS));
}

static int64_t most_steps_at(const struct run *run, int64_t moment_s, bool only_numbered)
{
    int64_t most = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        int64_t count = 0;
        for (const struct step_usage *step = node->steps; step < node->steps + node->step_count;
             step++)
            count += (only_numbered ? step_is_numbered(step) : !text_is(step->id, "extern")) &&
                     node_lag_s(run, node) + step->start_s.value + step->elapsed_s.value > moment_s;
        most = max(most, count);
    }
    return most;
}

/* Nothing but shells and srun was left, and there were more sruns than steps. One that has started
 * its step has two processes. Without a script, the first step's srun is outside the job, and a
 * second step is a prompt that has started. */
static bool srun_was_blocked(const struct run *run, struct period period)
{
    int64_t middle_s = period.from_s + period.length_s / 2, sruns = 0;
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (int_or(program->end_s, 0) <= middle_s || text_is(program->name, PROGRAM_OTHERS) ||
            text_is(program->name, PROGRAM_BRIEF))
            continue;
        if (text_is(program->name, "srun") && program->start_s.value <= middle_s &&
            program->end_s.value + DYING_S >= period.from_s + period.length_s)
            sruns = program->processes.value;
        else if (!program_is_shell(program))
            return false;
    }
    if (!run->batch)
        return sruns > 0 && most_steps_at(run, middle_s, false) <= 1;
    return sruns > 2 * most_steps_at(run, middle_s, true);
}

static bool only_slept(const struct run *run, struct period period)
{
    bool slept = false;
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (int_or(program->end_s, 0) <= period.from_s + period.length_s / 2 ||
            text_is(program->name, PROGRAM_BRIEF))
            continue;
        if (!program_only_waits(program))
            return false;
        slept |= text_is(program->name, "sleep");
    }
    return slept;
}

/* From when it hardly computed, whatever it printed. */
static struct period unattended_period(const struct run *run)
{
    struct curve cpu = curve_of(run, SERIES_CPU), gpu = curve_of(run, SERIES_GPU);
    if (!was_cut_off(run) || (int_or(run->gpus, 0) > 0 && !run->gpu_utilisation.known))
        return (struct period){0};
    struct curve read = curve_of(run, SERIES_READ), written = curve_of(run, SERIES_WRITE);
    for (size_t i = 0; i < cpu.count; i++)
        if (gpu.values[i] > IDLE_GPU ||
            read.values[i] + written.values[i] > UNATTENDED_IO_BYTES_PER_S)
            cpu.values[i] = DBL_MAX;
    return period_in_run(run, &cpu, lasting_lull(run, &cpu, UNATTENDED_CPU));
}

static bool ran_srun(const struct run *run)
{
    for (size_t i = 0; i < run->program_count; i++)
        if (text_is(run->programs[i].name, "srun"))
            return true;
    return false;
}

struct hang trait_hang_with_kind(const struct run *run)
{
    if (run->hang)
        return *run->hang;
    if (!was_cut_off(run))
        return (struct hang){0};
    /* Such an srun says twice a minute that it is trying again. */
    struct period period = ran_srun(run) ? unattended_period(run) : (struct period){0};
    if (period.found && srun_was_blocked(run, period))
        return (struct hang){HANG_SRUN, period};
    if (run_has_profile(run)) {
        period = stillness_of(run, true);
        if (period.found && only_spun(run, period))
            return (struct hang){HANG_SPINNING, period};
    }
    if (waits_by_design(run))
        return (struct hang){0};
    period = stillness_of(run, false);
    return (struct hang){period.found && only_slept(run, period) ? HANG_ASLEEP : HANG_IDLE, period};
}

const struct run *run_study(struct study *study, const struct run *run)
{
    *study = (struct study){*run, trait_hang_with_kind(run)};
    study->run.hang = &study->hang;
    return &study->run;
}

struct period trait_hang(const struct run *run)
{
    return trait_hang_with_kind(run).period;
}

struct period trait_idle_session(const struct run *run)
{
    return run_is_session(run) && !trait_hang(run).found ? unattended_period(run)
                                                         : (struct period){0};
}

/* Slurm's own last words go through another descriptor, and are not counted. */
bool trait_printed_to_the_end(const struct run *run)
{
    struct curve logged = curve_of(run, SERIES_LOG);
    size_t end = points_before_the_kill(run, &logged), printing = 0;
    for (size_t i = end - end / 4; i < end; i++)
        printing += logged.values[i] > 0;
    return printing >= MIN_POINTS;
}

struct log_growth trait_log_growth(const struct run *run)
{
    struct curve logged = curve_of(run, SERIES_LOG);
    struct log_growth growth = {.origin_s = logged.origin_s, .step_s = logged.step_s};
    size_t calm_end = points_before_the_kill(run, &logged);
    double bytes = 0;
    for (size_t i = 0; i < logged.count; i++) {
        struct period point = curve_period(&logged, (struct stretch){i, i + 1});
        bytes += logged.values[i] * (double)point.length_s;
        growth.bytes[growth.count++] =
            bytes < (double)UNITS_MAX ? (int64_t)(bytes + 0.5) : UNITS_MAX;
        if (i < calm_end && logged.values[i] > 0)
            growth.ended_s =
                known_int(i + 1 < calm_end ? point.from_s + point.length_s : logged.end_s);
    }
    growth.count = bytes > 0 ? growth.count : 0;
    return growth;
}

struct period log_growth_reached(const struct log_growth *growth, int64_t offset)
{
    size_t point = 0;
    while (point < growth->count && growth->bytes[point] <= offset)
        point++;
    /* The last point may be a short one. */
    bool found = point < growth->count;
    int64_t from_s = growth->origin_s + ((int64_t)point - !found) * growth->step_s;
    return (struct period){found, max(0, from_s), growth->step_s};
}

struct period trait_output_stopped(const struct run *run)
{
    if (!was_cut_off(run))
        return (struct period){0};
    struct curve written = curve_of(run, SERIES_WRITE), cpu = curve_of(run, SERIES_CPU);
    size_t calm_end = points_before_the_kill(run, &written), first = calm_end, writing = 0;
    while (first > 0 && written.values[first - 1] == 0 && !has_gap(&written, first - 1) &&
           cpu.values[first - 1] >= SERIAL_LOW)
        first--;
    for (size_t i = 0; i < first; i++)
        writing += written.values[i] > 0;
    struct stretch silent = {first, written.count};
    bool wrote_all_along = writing >= 2 * (size_t)MIN_POINTS && 10 * writing >= 9 * first;
    if (!wrote_all_along || !is_long(&written, silent, 0.5))
        return (struct period){0};
    return curve_period(&written, silent);
}

/* The one that spent most of its life in the period, and did most of the work there. */
static const struct program_usage *program_of(const struct run *run, struct period period)
{
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        int64_t from_s = int_or(program->start_s, 0), to_s = int_or(program->end_s, 0);
        int64_t inside_s = min(to_s, period.from_s + period.length_s) - max(from_s, period.from_s);
        if (4 * inside_s > 3 * (to_s - from_s) &&
            int_or(program->cpu_us, 0) / USEC_PER_SEC * 2 > period.length_s)
            return program;
    }
    return NULL;
}

/* Waiting has no timeline, so all that a program did may have fallen in the period that it ran in.
 */
static bool threads_waited_in(const struct run *run, struct period period, double parallel_cpus)
{
    double waited_s = 0;
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        int64_t inside_s = min(int_or(program->end_s, 0), period.from_s + period.length_s) -
                           max(int_or(program->start_s, 0), period.from_s);
        if (4 * inside_s > period.length_s)
            waited_s += (double)int_or(program->cpu_wait_us, 0) / (double)USEC_PER_SEC;
    }
    /* One thread alone may wait for all but SERIAL_LOW of the time. */
    double waiting = waited_s / (double)period.length_s;
    return waiting > 1 - SERIAL_LOW / 1000 && 2 * waiting > parallel_cpus - 1;
}

struct serial_phase trait_serial_phase(const struct run *run)
{
    /* One CPU is often all that it takes to feed a GPU. */
    if (int_or(run->gpus, 0) > 0 || int_or(run->cpus, 0) < 2 * trait_threads(run))
        return (struct serial_phase){0};
    struct curve cpu = curve_of(run, SERIES_CPU);
    struct stretch serial = curve_longest_within(&cpu, SERIAL_LOW, SERIAL_HIGH);
    double parallel_sum = 0;
    size_t parallel_points = 0;
    for (size_t i = 0; i < cpu.count; i++) {
        if (cpu.values[i] >= PARALLEL_LOW) {
            parallel_sum += cpu.values[i];
            parallel_points++;
        }
    }
    if (parallel_points < 2 || !is_long(&cpu, serial, SERIAL_MIN_SHARE))
        return (struct serial_phase){0};
    struct period period = curve_period(&cpu, serial);
    double cpus = parallel_sum / (double)parallel_points / 1000;
    return (struct serial_phase){period, cpus, program_of(run, period),
                                 threads_waited_in(run, period, cpus)};
}

struct period trait_gpu_pause(const struct run *run)
{
    if (!run->gpu_utilisation.known)
        return (struct period){0};
    struct curve gpu = curve_of(run, SERIES_GPU);
    struct stretch pause = curve_longest_within(&gpu, 0, IDLE_GPU);
    bool worked = points_in(curve_longest_within(&gpu, GPU_BUSY, DBL_MAX)) >= 2;
    if (!worked || !is_long(&gpu, pause, GPU_PAUSE_MIN_SHARE))
        return (struct period){0};
    return curve_period(&gpu, pause);
}

struct period trait_silence(const struct run *run)
{
    if (!was_cut_off(run) || waits_by_design(run))
        return (struct period){0};
    struct curve logged = curve_of(run, SERIES_LOG), read = curve_of(run, SERIES_READ);
    struct curve written = curve_of(run, SERIES_WRITE);
    size_t calm_end = points_before_the_kill(run, &logged), first = calm_end;
    for (; first > 0; first--) {
        size_t i = first - 1;
        struct activity point = {.io_bytes_per_s = read.values[i] + written.values[i],
                                 .printed = logged.values[i] > 0};
        if (has_gap(&logged, i) || has_gap(&read, i) || has_gap(&written, i) ||
            !activity_is_still(&point))
            break;
    }
    if (calm_end - first < 2)
        return (struct period){0};
    return curve_period(&logged, (struct stretch){first, logged.count});
}

struct period trait_gpus_idle_at_last(const struct run *run)
{
    if (!run->gpu_utilisation.known)
        return (struct period){0};
    struct curve gpu = curve_of(run, SERIES_GPU);
    struct stretch idle = {gpu.count, gpu.count};
    for (size_t i = 0; i < run->per_node_count; i++)
        if (run->per_node[i].usage.gpu_count && !run->per_node[i].usage.timeline.series[SERIES_GPU])
            return (struct period){0};
    while (idle.first > 0 && !gpu.unknown[idle.first - 1] && gpu.values[idle.first - 1] <= IDLE_GPU)
        idle.first--;
    struct period period = curve_period(&gpu, idle);
    if (!is_long(&gpu, idle, GPU_PAUSE_MIN_SHARE) && period.length_s < GPU_PAUSE_ALWAYS_LONG_S)
        return (struct period){0};
    return period;
}

static int64_t highest_before(const struct points *points, size_t end)
{
    int64_t highest = 0;
    for (size_t i = 0; i < end; i++)
        highest = max(highest, int_or(points->items[i], 0));
    return highest;
}

/* The peak so far is read at even spaces through the second half of the run, without the last
 * point, which is short. It must rise in every part, by at least half of its mean rise. That leaves
 * out one jump, a sawtooth, and a curve that levels off. */
struct memory_growth trait_memory_growth(const struct run *run)
{
    struct memory_growth none = {0};
    if (!run->fullest)
        return none;
    const struct node_usage *node = &run->fullest->usage;
    struct points points = timeline_points(&node->timeline, SERIES_MEM_PEAK);
    int64_t limit = int_or(run_node_limit(run, node), 0), step_s = int_or(node->timeline.step_s, 0);
    size_t end = points.count ? points.count - 1 : 0, part = end / 2 / GROWTH_PARTS;
    if (!part || !limit || !step_s)
        return none;

    int64_t latest = highest_before(&points, end);
    int64_t rise = latest - highest_before(&points, end - GROWTH_PARTS * part);
    if (rise < max(GROWTH_MIN_BYTES, latest / 10))
        return none;
    for (size_t to = end; to > end - GROWTH_PARTS * part; to -= part)
        if (highest_before(&points, to) - highest_before(&points, to - part) <
            rise / GROWTH_PARTS / 2)
            return none;

    double rate = (double)rise / (double)(GROWTH_PARTS * part) / (double)step_s;
    double meets_s = (double)end * (double)step_s + (double)max(0, limit - latest) / rate;
    return (struct memory_growth){true, rate, limit,
                                  meets_s < (double)UNITS_MAX ? (int64_t)meets_s : UNITS_MAX};
}
