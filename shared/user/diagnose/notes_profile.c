/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notes on why a run was slow, from its profile. One that follows from another gives way to it. */
#include <inttypes.h>

#include "shared/user/diagnose/note_rules.h"

static double cpu_hours(const struct run *run, double share)
{
    return share * (double)int_or(run->cpu_us, 0) / (double)USEC_PER_SEC / 3600;
}

/* Writes " (1.5 CPU-hours)" unless that rounds to nothing, and returns it as a cost. */
static double write_hours(struct prose *prose, double hours)
{
    if (hours >= WASTE_MIN_HOURS)
        prose_add(prose, " (%s CPU-hours)", human_amount(hours).text);
    return hours;
}

static double write_share(struct prose *prose, const struct run *run, double share)
{
    prose_add(prose, "%s%s of its CPU time", run_profile_is_rough(run) ? "About " : "",
              human_percent(share).text);
    return write_hours(prose, cpu_hours(run, share));
}

static double write_class(struct prose *prose, const struct run *run, enum cpu_class cpu_class)
{
    return write_share(prose, run, run_class_share(run, cpu_class).value);
}

/* The file in which most of a class's time was spent. Empty if none of it is among the hottest. */
static struct inert_text library_of(const struct run *run, enum cpu_class cpu_class)
{
    return note_name(trait_hottest_of(run, cpu_class).library);
}

static void write_crowding(struct prose *prose, const struct run *run)
{
    if (trait_was_crowded(run))
        prose_add(prose, " The job often waited for a CPU, which may explain some of this.");
}

static bool repeats_work(const struct subject *subject)
{
    return trait_repeated_program(subject->run);
}

static double write_repeated(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    int64_t copies = run->logged_cause.copies.value;
    double hours = cpu_hours(run, 1 - 1 / (double)copies);
    prose_add(prose,
              "Each of %" PRId64 " tasks seems to have done the whole work alone: the copies of %s "
              "printed the same lines, and did not work together%s. If it uses MPI, start it with "
              "the mpirun of the MPI that it was built with, or with the right srun --mpi. If not, "
              "run one task, and give it CPUs with --cpus-per-task.",
              copies, note_name(trait_repeated_program(run)->name).text,
              note_waste(hours, "CPU").text);
    return hours;
}

/* Ranks and threads that share a CPU spin for want of their turn, and shared-cores says so. */
static bool waits_by_itself(const struct subject *subject)
{
    return !subject->crowding.program && !subject->filesystem_wait;
}

static bool is_imbalanced(const struct subject *subject)
{
    return waits_by_itself(subject) && trait_imbalance(subject->run).found;
}

static double write_imbalance(struct prose *prose, const struct subject *subject)
{
    struct imbalance imbalance = trait_imbalance(subject->run);
    double lost = imbalance.busiest_share - imbalance.mean_share;
    double others = imbalance.mean_share - lost / (double)(imbalance.ranks - 1);
    const char *about = run_profile_is_rough(subject->run) ? "about " : "";
    if (imbalance.busiest_rank.known)
        prose_add(prose, "Rank %" PRId64, imbalance.busiest_rank.value);
    else
        prose_add(prose, "One rank");
    prose_add(prose, " on %s computed for %s%s of its time, while the other",
              note_name(imbalance.busiest_node).text, about,
              human_percent(imbalance.busiest_share).text);
    if (imbalance.ranks > 2)
        prose_add(prose, " %" PRId64, imbalance.ranks - 1);
    prose_add(prose,
              " waited in MPI for %s%s%s. With the work shared evenly, the run would be up to "
              "%s shorter. If it cannot be, use fewer ranks.",
              about, human_percent(others > 0 ? 1 - others : 1).text,
              note_waste(cpu_hours(subject->run, lost), "CPU").text, human_percent(lost).text);
    write_crowding(prose, subject->run);
    return cpu_hours(subject->run, lost);
}

static bool is_mpi_bound(const struct subject *subject)
{
    return waits_by_itself(subject) && trait_is_mpi_bound(subject->run) && !is_imbalanced(subject);
}

static double write_mpi_bound(struct prose *prose, const struct subject *subject)
{
    double cost = write_class(prose, subject->run, CLASS_MPI);
    prose_add(prose,
              " went to MPI, passing messages or waiting for them. Fewer ranks%s may be "
              "nearly as fast: try half as many, and see \"sreceipt compare\" of the two runs.",
              int_or(subject->run->nodes, 1) > 1 ? ", or fewer nodes," : "");
    write_crowding(prose, subject->run);
    return cost;
}

static bool spins_threads(const struct subject *subject)
{
    return waits_by_itself(subject) && trait_spins_threads(subject->run);
}

static double write_spinning(struct prose *prose, const struct subject *subject)
{
    double cost = write_class(prose, subject->run, CLASS_THREADS);
    prose_add(prose, " went to threads that spun while they waited for work or for each other. The "
                     "parallel parts are too short or uneven for so many: try fewer CPUs, and set "
                     "OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK.");
    write_crowding(prose, subject->run);
    return cost;
}

static bool has_slow_loader(const struct subject *subject)
{
    return subject->slow_loader;
}

static double write_slow_loader(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    double wanted = trait_wanted_cpus(run), cpus = (double)run->cpus.value;
    int64_t gpus = max(1, run->gpus.value);
    prose_add(prose,
              "The GPU%s busy only %s of the time%s. %s probably waited for the data loader: %s "
              "kept about %.0f of the %" PRId64 " CPU%s busy. ",
              gpus > 1 ? "s were" : " was", human_percent(run->gpu_utilisation.value).text,
              note_waste(subject->waste.gpu.wasted.value, "GPU").text, gpus > 1 ? "They" : "It",
              note_name(subject->slow_loader->name).text, wanted < cpus ? wanted : cpus,
              run->cpus.value, human_plural(run->cpus.value));
    if (trait_loader_has_room(run))
        prose_add(prose, "Raise its workers (num_workers) to %" PRId64 "%s",
                  max(2, run->cpus.value / gpus), gpus > 1 ? " for each GPU" : "");
    else
        prose_add(prose, "Ask for more CPUs and raise its workers (num_workers) to match");
    prose_add(prose, ", or prepare the data beforehand.");
    return subject->waste.gpu.wasted.value * WASTE_GPU_WEIGHT;
}

static bool waits_for_files(const struct subject *subject)
{
    return subject->filesystem_wait > 0;
}

static double write_filesystem_wait(struct prose *prose, const struct subject *subject)
{
    struct mount_waits mounts = run_mount_waits(subject->run);
    prose_add(prose, "It spent %s of its time", human_percent(subject->filesystem_wait).text);
    double cost = write_hours(prose, subject->filesystem_wait * subject->waste.cpu.allocated.value);
    double placed = (double)mounts.items[0].wait_ms.value /
                    (double)max(1, run_profile(subject->run).totals.wait_ms[WAIT_FILESYSTEM].value);
    if (placed >= 0.9)
        prose_add(prose, " waiting for the filesystem at %s",
                  note_name(mounts.items[0].mount).text);
    else if (placed >= 0.1)
        prose_add(prose, " waiting for filesystems, at least %s of that at %s",
                  human_percent(placed).text, note_name(mounts.items[0].mount).text);
    else
        prose_add(prose, " waiting for a filesystem");
    prose_add(prose, ". Use fewer and larger files, sync them less often, or work on a faster "
                     "filesystem, such as the node's own disk.");
    return cost;
}

static bool has_small_io(const struct subject *subject)
{
    return trait_small_io(subject->run).kind != SMALL_IO_NONE;
}

static double write_small_io(struct prose *prose, const struct subject *subject)
{
    struct small_io io = trait_small_io(subject->run);
    double cost = write_share(prose, subject->run, io.share);
    bool reads = io.kind == SMALL_IO_READS;
    if (io.kind == SMALL_IO_FILES)
        prose_add(prose, " went to the kernel, mostly to make, open and remove files. Keep the "
                         "data in a few large ones, such as an archive, HDF5 or SQLite.");
    else
        prose_add(prose,
                  " went to the kernel, for %s tiny %s of %s on average. %s in larger blocks, or "
                  "through a buffer.",
                  human_count(io.calls).text, reads ? "reads" : "writes",
                  human_size(max(1, io.bytes / io.calls)).text, reads ? "Read" : "Write");
    return cost;
}

static bool is_compression_bound(const struct subject *subject)
{
    return subject->compresses;
}

static double write_compression(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    struct inert_text library = library_of(run, CLASS_COMPRESSION);
    bool decompresses = trait_decompresses(run);
    write_class(prose, run, CLASS_COMPRESSION);
    prose_add(prose,
              " went to %scompression%s%s, which used one of the %" PRId64 " CPUs and set the "
              "pace%s. %s",
              decompresses ? "de" : "", *library.text ? " in " : "", library.text, run->cpus.value,
              note_waste(subject->waste.cpu.wasted.value, "CPU").text,
              decompresses ? "Unpack several files side by side, or keep the data in a format that "
                             "is faster to read (zstd, lz4)."
                           : "Try a lighter compressor (gzip -1, lz4), or keep the CPUs and use a "
                             "parallel one (pigz, bgzip -@, xz -T0, zstd -T0).");
    return subject->waste.cpu.wasted.value;
}

static bool is_interpreter_bound(const struct subject *subject)
{
    return trait_is_interpreter_bound(subject->run) && !repeats_work(subject) &&
           !has_slow_loader(subject) && !has_small_io(subject);
}

static double write_interpreter(struct prose *prose, const struct subject *subject)
{
    struct inert_text library = library_of(subject->run, CLASS_INTERPRETER);
    double cost = write_class(prose, subject->run, CLASS_INTERPRETER);
    prose_add(prose,
              " went to the interpreter%s%s. If that is a loop in the script, vectorising or "
              "compiling it may make it many times faster.",
              *library.text ? " " : "", library.text);
    return cost;
}

const struct note_rule profile_rules[] = {
    {"same-work-twice", NOTE_SLOW, repeats_work, write_repeated},
    {"imbalance", NOTE_SLOW, is_imbalanced, write_imbalance},
    {"mpi-bound", NOTE_SLOW, is_mpi_bound, write_mpi_bound},
    {"spinning-threads", NOTE_SLOW, spins_threads, write_spinning},
    {"slow-loader", NOTE_SLOW, has_slow_loader, write_slow_loader},
    {"filesystem-wait", NOTE_SLOW, waits_for_files, write_filesystem_wait},
    {"small-io", NOTE_SLOW, has_small_io, write_small_io},
    {"compression-bound", NOTE_SLOW, is_compression_bound, write_compression},
    {"interpreter-bound", NOTE_SLOW, is_interpreter_bound, write_interpreter},
    {0},
};
