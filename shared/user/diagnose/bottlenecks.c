/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/bottlenecks.h"

#include "shared/user/diagnose/traits.h"
#include "shared/user/run/failure.h"

/* Shares of the CPU time. */
#define IMBALANCE_MIN_SHARE 0.2
#define MPI_BOUND_SHARE 0.5
#define MPI_BOUND_SHARE_IF_CROWDED 0.8
#define SPINNING_SHARE 0.3
#define SPINNING_SHARE_IF_CROWDED 0.45
#define INTERPRETER_SHARE 0.7
#define BYTECODE_SHARE 0.08
#define COMPRESSION_SHARE 0.4
#define SMALL_IO_SHARE 0.25
#define LOADER_MIN_SHARE 0.6
#define NEXT_TO_NO_MPI 0.05

/* Chance must not be able to explain a share, even if the truth were only this part of the least
 * that counts. */
#define NEAR_MISS 0.67
#define STANDARD_ERRORS 3

#define ONE_THREAD_CPUS 1.25
#define SMALL_CALL_BYTES 1024
/* A small read from the cache takes less. Fewer calls do not explain the kernel's time. */
#define SMALL_CALL_MAX_US 5
#define FILESYSTEM_MIN_SHARE 0.3
/* A node that moves this much is streaming, and has little to gain. */
#define STREAMING_BYTES_PER_S (200 * MIB)
#define GPUS_WELL_FED 0.5
#define CROWDED_WAIT_SHARE 0.2
/* The points of a timeline are pooled until they have this many samples. */
#define WINDOW_MIN_SAMPLES 200

static double share_of(const struct run *run, enum cpu_class cpu_class)
{
    return run_class_share(run, cpu_class).value;
}

/* Whether so many samples could not by chance have been `excess` above a true share of `truth`. */
static bool is_beyond_chance(double excess, double truth, double samples, double errors)
{
    return excess > 0 && excess * excess * samples >= errors * errors * truth * (1 - truth);
}

static bool surely_reaches(const struct run *run, double share, double least)
{
    return run_has_profile(run) && share >= least &&
           is_beyond_chance(share - NEAR_MISS * least, NEAR_MISS * least,
                            (double)run->profile_samples.value, STANDARD_ERRORS);
}

/* Whatever the CPUs do while the GPUs are busy costs nothing. The same may hold if that is unseen.
 */
static bool gpus_set_the_pace(const struct run *run)
{
    return int_or(run->gpus, 0) > 0 && !trait_has_unasked_gpus(run) &&
           (!run->gpu_utilisation.known || run->gpu_utilisation.value >= GPUS_WELL_FED);
}

static bool class_dominates(const struct run *run, enum cpu_class cpu_class, double least)
{
    /* A node that is missing may be the one that the others waited for. */
    return !run->missing_count && !gpus_set_the_pace(run) &&
           surely_reaches(run, share_of(run, cpu_class), least);
}

struct hot_function trait_hottest_of(const struct run *run, enum cpu_class cpu_class)
{
    struct hot_functions hot = run_hot_functions(run);
    for (size_t i = 0; i < hot.count; i++)
        if (hot.items[i].cpu_class == cpu_class)
            return hot.items[i];
    return (struct hot_function){0};
}

double trait_wanted_cpus(const struct run *run)
{
    return (run->cpu_efficiency.value + trait_cpu_wait_share(run)) * (double)int_or(run->cpus, 0);
}

/* A job that mostly waits gains nothing from computing faster. */
static bool computes_mostly(const struct run *run)
{
    return trait_wanted_cpus(run) >= 0.5;
}

static double computing_share(int64_t cpu_ms, int64_t mpi_ms)
{
    return cpu_ms > 0 ? 1 - (double)min(mpi_ms, cpu_ms) / (double)cpu_ms : 0;
}

/* More of them than the program had at once are several runs of it, or other programs. */
static bool ran_side_by_side(const struct run *run, int64_t processes)
{
    const struct program_usage *program = run_main_program(run);
    return processes >= 2 && processes <= int_or(run->cpus, 0) &&
           (!program || processes <= min(int_or(program->processes, processes),
                                         int_or(program->threads_peak, processes)));
}

/* A rank 0 that only hands out work waits by design. */
static bool has_coordinator(const struct profile *totals)
{
    return totals->ranks.value > 2 && int_or(totals->idlest.rank, -1) == 0 &&
           computing_share(totals->idlest.cpu_ms.value, totals->idlest.mpi_ms.value) < 0.1;
}

struct imbalance trait_imbalance(const struct run *run)
{
    if (!class_dominates(run, CLASS_MPI, IMBALANCE_MIN_SHARE))
        return (struct imbalance){0};
    struct run_profile profile = run_profile(run);
    const struct profile *totals = &profile.totals;
    if (!profile.busiest_node || !ran_side_by_side(run, totals->ranks.value))
        return (struct imbalance){0};
    int64_t cpu_ms = totals->ranks_cpu_ms.value, mpi_ms = totals->ranks_mpi_ms.value;
    double mean = computing_share(cpu_ms, mpi_ms), workers = mean;
    if (has_coordinator(totals))
        workers = computing_share(cpu_ms - totals->idlest.cpu_ms.value,
                                  mpi_ms - totals->idlest.mpi_ms.value);
    double busiest = computing_share(totals->busiest.cpu_ms.value, totals->busiest.mpi_ms.value);
    double samples = (double)totals->busiest.cpu_ms.value * (double)run->profile_samples.value /
                     (double)run_profile_ms(run);
    /* The highest of many ranks is further from their mean than any one is. */
    bool found = busiest - workers >= IMBALANCE_MIN_SHARE &&
                 is_beyond_chance(busiest - workers, workers, samples,
                                  totals->ranks.value > 4 ? STANDARD_ERRORS + 2 : STANDARD_ERRORS);
    return (struct imbalance){found,   totals->ranks.value,  mean,
                              busiest, totals->busiest.rank, profile.busiest_node->node};
}

bool trait_was_crowded(const struct run *run)
{
    return trait_cpu_wait_share(run) >= CROWDED_WAIT_SHARE;
}

bool trait_is_mpi_bound(const struct run *run)
{
    return class_dominates(run, CLASS_MPI,
                           trait_was_crowded(run) ? MPI_BOUND_SHARE_IF_CROWDED : MPI_BOUND_SHARE);
}

bool trait_spins_threads(const struct run *run)
{
    double least = trait_was_crowded(run) ? SPINNING_SHARE_IF_CROWDED : SPINNING_SHARE;
    return class_dominates(run, CLASS_THREADS, least) && computes_mostly(run);
}

/* Sorting, regular expressions and JSON are compiled already, though they are part of Python. Its
 * loop over bytecode has a name even where it is stripped, which is not so of other interpreters.
 */
static bool ran_only_builtins(const struct run *run)
{
    struct hot_functions hot = run_hot_functions(run);
    bool is_python = false;
    int64_t bytecode_ms = 0;
    for (const struct hot_function *row = hot.items; row < hot.items + hot.count; row++) {
        is_python |= row->cpu_class == CLASS_INTERPRETER && strstr(row->library, "python");
        if (strstr(row->name, "PyEval_EvalFrame") || after_prefix(row->name, "_TAIL_CALL_"))
            bytecode_ms += row->cpu_ms.value;
    }
    return is_python && run_time_share(run, bytecode_ms).value < BYTECODE_SHARE;
}

bool trait_is_interpreter_bound(const struct run *run)
{
    return class_dominates(run, CLASS_INTERPRETER, INTERPRETER_SHARE) && computes_mostly(run) &&
           !ran_only_builtins(run);
}

bool trait_is_compression_bound(const struct run *run)
{
    double wanted = trait_wanted_cpus(run), compressing = wanted * share_of(run, CLASS_COMPRESSION);
    int64_t cores = int_or(run->cpus, 0) / trait_threads(run);
    /* In a pipeline, a compressor that has time to spare waits for another stage. */
    double least = wanted > ONE_THREAD_CPUS ? 0.85 : 0.5;
    return class_dominates(run, CLASS_COMPRESSION, COMPRESSION_SHARE) && compressing >= least &&
           compressing <= ONE_THREAD_CPUS && wanted <= (double)cores - 0.6;
}

/* A stripped program has no functions to tell by, but writes more than it reads. */
bool trait_decompresses(const struct run *run)
{
    struct hot_function hottest = trait_hottest_of(run, CLASS_COMPRESSION);
    for (const struct program_usage *program = run->programs;
         program < run->programs + run->program_count; program++)
        if (text_is(program->name, hottest.library))
            return program->write_bytes.value > program->read_bytes.value;
    return strstr(hottest.name, "inflate") || strstr(hottest.name, "ecompress");
}

/* A stripped or static program does not show why it entered the kernel, but the counts do. */
struct small_io trait_small_io(const struct run *run)
{
    if (!class_dominates(run, CLASS_KERNEL, SMALL_IO_SHARE) ||
        trait_wanted_cpus(run) < SMALL_IO_SHARE)
        return (struct small_io){0};
    const struct profile totals = run_profile(run).totals;
    const maybe_int *kernel_ms = totals.kernel_ms;
    double all_ms = (double)run_profile_ms(run), kernel = share_of(run, CLASS_KERNEL);
    double files = (double)kernel_ms[KERNEL_FILES].value / all_ms;
    double unrelated =
        (double)(kernel_ms[KERNEL_MEMORY].value + kernel_ms[KERNEL_PROCESSES].value) / all_ms;
    if (!surely_reaches(run, kernel - unrelated, SMALL_IO_SHARE))
        return (struct small_io){0};
    if (files > (kernel - unrelated) / 2 || files >= SMALL_IO_SHARE)
        return (struct small_io){.kind = SMALL_IO_FILES, .share = kernel - unrelated};
    struct small_io io = {SMALL_IO_READS, kernel - unrelated, run->read_calls.value,
                          run->read_bytes.value};
    if (run->write_calls.value > io.calls)
        io = (struct small_io){SMALL_IO_WRITES, io.share, run->write_calls.value,
                               run->write_bytes.value};
    double io_ms = io.share * all_ms;
    bool explained =
        2 * (double)(kernel_ms[KERNEL_READ].value + kernel_ms[KERNEL_WRITE].value) >= io_ms ||
        (double)io.calls * SMALL_CALL_MAX_US >= io_ms * 1000;
    bool small = io.calls > 0 && io.bytes / io.calls < SMALL_CALL_BYTES;
    return explained && small ? io : (struct small_io){0};
}

/* Threads that read ahead may wait all the time, and cost nothing while the CPUs are busy. */
double trait_filesystem_wait(const struct run *run)
{
    double elapsed_s = (double)max(1, int_or(run->elapsed_s, 0));
    double waited_s = (double)run_profile(run).totals.wait_ms[WAIT_FILESYSTEM].value / 1000;
    double busy = trait_wanted_cpus(run),
           moved = (double)run->read_bytes.value + (double)run->write_bytes.value;
    int64_t cores = int_or(run->cpus, 0) / trait_threads(run);
    if (waited_s < FILESYSTEM_MIN_SHARE * elapsed_s || busy > 0.75 * (double)cores ||
        moved >= STREAMING_BYTES_PER_S * elapsed_s * (double)int_or(run->nodes, 1) ||
        gpus_set_the_pace(run) || trait_thrashing_node(run))
        return 0;
    double share = waited_s / (waited_s + busy * elapsed_s);
    return share >= FILESYSTEM_MIN_SHARE ? share : 0;
}

const struct program_usage *trait_slow_loader(const struct run *run)
{
    const struct program_usage *program = run_main_program(run);
    double preparing = 1 - share_of(run, CLASS_GPU) - share_of(run, CLASS_MPI) -
                       share_of(run, CLASS_THREADS) - share_of(run, CLASS_UNKNOWN);
    bool is_python =
        program && (after_prefix(program->name, "python") || after_prefix(program->name, "pt_"));
    struct gpu_census gpus = trait_gpus(run);
    if (!is_python || !gpus.watched || gpus.idle || gpus.holding || !run->gpu_utilisation.known ||
        run->gpu_utilisation.value < 0.01 || gpus_set_the_pace(run) ||
        !surely_reaches(run, preparing, LOADER_MIN_SHARE))
        return NULL;
    /* Each GPU has a process at least, which must have been busy for that to be the reason. */
    return preparing * trait_wanted_cpus(run) >= LOADER_MIN_SHARE * (double)run->gpus.value
               ? program
               : NULL;
}

bool trait_loader_has_room(const struct run *run)
{
    return trait_wanted_cpus(run) < LOADER_FULL_SHARE * (double)int_or(run->cpus, 0);
}

static bool was_launched_as_one(const struct run *run, int64_t copies)
{
    int64_t tasks = 0;
    for (size_t i = 0; i < run->program_count; i++)
        if (program_launches_ranks(&run->programs[i]))
            return int_or(run->programs[i].processes, 1) == 1;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        int64_t widest = 0;
        for (size_t j = 0; j < node->step_count; j++)
            if (step_is_numbered(&node->steps[j]))
                widest = max(widest, node->steps[j].tasks.value);
        tasks += widest;
        if (node->steps_run.value > (int64_t)node->step_count)
            return false;
    }
    return tasks == copies;
}

const struct program_usage *trait_repeated_program(const struct run *run)
{
    const struct program_usage *program = run_main_program(run);
    int64_t copies = int_or(run->logged_cause.copies, 0);
    bool repeated = program && ran_side_by_side(run, copies) && was_launched_as_one(run, copies) &&
                    share_of(run, CLASS_MPI) < NEXT_TO_NO_MPI;
    return repeated ? program : NULL;
}

static int64_t computing_cpus_on(const struct node_usage *node)
{
    struct profile totals = profile_totals(&node->profile);
    struct class_timeline timeline;
    profile_timeline(&timeline, &node->profile);
    struct points busy = timeline_points(&node->timeline, SERIES_CPU);
    if (!timeline.count || !totals.samples.value || !node->timeline.step_s.value)
        return busy.largest.value;
    double window_ms = WINDOW_MIN_SAMPLES * (double)node->cpu_us.value / 1000 /
                       (double)totals.samples.value,
           most = 0;
    for (size_t first = 0; first < timeline.count; first++) {
        double all_ms = 0, spun_ms = 0;
        size_t end = first;
        for (; end < timeline.count && all_ms < window_ms; end++) {
            for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
                all_ms += (double)timeline.cpu_ms[end][each];
            spun_ms += (double)timeline.cpu_ms[end][CLASS_THREADS];
        }
        if (all_ms <= 0 || (first > 0 && all_ms < window_ms))
            break;
        /* The share is sampled, but how many CPUs were busy is exact. */
        int64_t busiest = 0;
        for (size_t i = 0; i < busy.count; i++) {
            int64_t point = (int64_t)i * node->timeline.step_s.value / timeline.step_s;
            if (point >= (int64_t)first && point < (int64_t)end)
                busiest = max(busiest, busy.items[i].value);
        }
        double computing = (double)busiest * (1 - spun_ms / all_ms);
        most = computing > most ? computing : most;
    }
    return most > 0 ? (int64_t)most : busy.largest.value;
}

maybe_int trait_computing_cpus(const struct run *run)
{
    if (!trait_spins_threads(run) || trait_was_crowded(run) || share_of(run, CLASS_MPI) > 0)
        return UNKNOWN_INT;
    int64_t most = 0;
    for (size_t i = 0; i < run->per_node_count; i++)
        most = max(most, computing_cpus_on(&run->per_node[i].usage));
    return known_int(most);
}
