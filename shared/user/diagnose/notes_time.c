/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notes on where the time went, and on its limit. */
#include "shared/user/diagnose/note_rules.h"
#include "shared/user/run/failure.h"

#define STALL_MIN_SHARE 0.25

/* Writes what the run's CPUs and GPUs come to over that time, and returns it as a cost. */
static double write_held(struct prose *prose, const struct run *run, int64_t seconds)
{
    double cpu_hours = hours_of(int_or(run->cpus, 0), seconds);
    double gpu_hours = hours_of(int_or(run->gpus, 0), seconds);
    if (cpu_hours >= WASTE_MIN_HOURS) {
        prose_add(prose, " (%s CPU-hours", human_amount(cpu_hours).text);
        if (gpu_hours >= WASTE_MIN_HOURS)
            prose_add(prose, " and %s GPU-hours", human_amount(gpu_hours).text);
        prose_add(prose, ")");
    }
    return cpu_hours + gpu_hours * WASTE_GPU_WEIGHT;
}

static bool hung(const struct subject *subject)
{
    return subject->hang.found;
}

static bool slept(const struct subject *subject)
{
    return hung(subject) && trait_hang_with_kind(subject->run).kind == HANG_ASLEEP;
}

static bool was_stuck(const struct subject *subject)
{
    return hung(subject) && !slept(subject);
}

static double write_slept(struct prose *prose, const struct subject *subject)
{
    prose_add(prose, "For its last %s", human_duration(subject->hang.length_s).text);
    double cost = write_held(prose, subject->run, subject->hang.length_s);
    prose_add(prose, " the script only slept, which kept other jobs from what it held.");
    return cost;
}

static double write_spinning(struct prose *prose, const struct run *run, struct period hang)
{
    bool running = run->phase == PHASE_RUNNING, in_mpi = trait_spins_in_mpi(run);
    prose_add(prose,
              "After the first %s its CPUs only looked busy: all its %s, and nothing was "
              "computed, written or printed for %s",
              human_duration(max(1, hang.from_s)).text,
              in_mpi ? "ranks waited in MPI" : "threads waited for each other",
              human_duration(hang.length_s).text);
    double cost = write_held(prose, run, hang.length_s);
    /* They spin just so for one that sleeps, as while its file is fetched from tape. */
    prose_add(prose,
              ". Unless one of them %s meant to wait, as for a slow file or a server, that is a "
              "deadlock%s. Look for %s.",
              running ? "is" : "was",
              running ? ": see its log, and cancel it" : ", and more time will not help",
              in_mpi ? "a receive that no rank sends to, or a collective call that some rank skips"
                     : "a lock that is never released, or a barrier that some thread skips");
    return cost;
}

static double write_blocked_srun(struct prose *prose, const struct run *run, struct period hang)
{
    prose_add(prose, "For %s", human_duration(hang.length_s).text);
    double cost = write_held(prose, run, hang.length_s);
    prose_add(prose, " an srun waited for CPUs or memory that an outer srun of the same job held. "
                     "More time will not help: run the command without the inner srun, give that "
                     "--overlap, or get a prompt with salloc.");
    return cost;
}

static double write_hung(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    bool running = run->phase == PHASE_RUNNING;
    struct hang hang = trait_hang_with_kind(run);
    if (hang.kind == HANG_SPINNING)
        return write_spinning(prose, run, hang.period);
    if (hang.kind == HANG_SRUN)
        return write_blocked_srun(prose, run, hang.period);
    prose_add(
        prose, "Nothing %s after the first %s: no computing, reading, writing or printing for %s",
        running ? "has happened" : "happened", human_duration(max(1, subject->hang.from_s)).text,
        human_duration(subject->hang.length_s).text);
    double cost = write_held(prose, run, subject->hang.length_s);
    if (run_was_killed_for_memory(run))
        prose_add(prose,
                  ". It probably wait%s for the process that was killed, as a pool of workers "
                  "does: more time will not help.",
                  running ? "s" : "ed");
    else if (running)
        prose_add(prose, ". Unless it is meant to wait, it is stuck: see its log, and cancel it.");
    else
        prose_add(prose, ". If it was stuck, more time will not help: look for a deadlock, or a "
                         "wait for input or the network.");
    return cost;
}

static bool was_left_open(const struct subject *subject)
{
    return subject->idle_session.found;
}

static double write_left_open(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    struct period idle = subject->idle_session;
    bool running = run->phase == PHASE_RUNNING;
    prose_add(prose, "The session %s left open, and idle for its last %s", running ? "is" : "was",
              human_duration(idle.length_s).text);
    double cost = write_held(prose, run, idle.length_s);
    prose_add(prose, ". Closing a tab or window does not end it: %s.",
              running ? "if you are done, exit it or use scancel"
                      : "next time, exit it or use scancel when you are done");
    return cost;
}

static bool fell_silent(const struct subject *subject)
{
    return subject->is_long && !hung(subject) && !subject->gpu_spin.found &&
           !subject->thrashing_node && trait_output_stopped(subject->run).found;
}

static double write_fell_silent(struct prose *prose, const struct subject *subject)
{
    struct period silence = trait_output_stopped(subject->run);
    prose_add(prose, "It wrote steadily for %s, then nothing for %s with its CPUs still busy",
              human_duration(silence.from_s).text, human_duration(silence.length_s).text);
    double cost = write_held(prose, subject->run, silence.length_s);
    prose_add(prose, ". An endless loop looks like this, as do MPI ranks that wait for each "
                     "other: see its log before giving it more time.");
    return cost;
}

static bool was_unused(const struct subject *subject)
{
    return subject->is_long && run_ran_nothing(subject->run);
}

static double write_unused(struct prose *prose, const struct subject *subject)
{
    prose_add(prose, "Its nodes stood idle");
    double cost = write_held(prose, subject->run, subject->run->elapsed_s.value);
    prose_add(prose, ". After salloc, only commands started with srun run on the "
                     "job's nodes.");
    return cost;
}

static bool nears_limit(const struct subject *subject)
{
    const struct run *run = subject->run;
    return trait_nears_time_limit(run) && !run_is(run, "TIMEOUT") && run->phase != PHASE_SILENT &&
           !hung(subject) && !was_left_open(subject) && !run_ran_nothing(run);
}

static double write_near_limit(struct prose *prose, const struct subject *subject)
{
    prose_add(prose, "It used %s of its time limit: a slightly slower run would be killed.",
              human_percent(subject->run->time_efficiency.value).text);
    return 0;
}

/* Thrashing waits for storage too, but its cure is memory. */
static bool stalls_on_io(const struct subject *subject)
{
    return !subject->thrashing_node && !subject->filesystem_wait &&
           trait_stall_share(subject->run, FIGURE_IO_STALL) >= STALL_MIN_SHARE;
}

static double write_io_stall(struct prose *prose, const struct subject *subject)
{
    double share = trait_stall_share(subject->run, FIGURE_IO_STALL);
    prose_add(
        prose,
        "For %s of the run, part of the job was waiting for storage. Fewer, larger files or a "
        "local disk may make it faster.",
        human_percent(share).text);
    return share * subject->waste.cpu.allocated.value;
}

static bool has_spare(const struct subject *subject)
{
    return trait_wastes_time(subject->run, subject->policy);
}

static double write_spare(struct prose *prose, const struct subject *subject)
{
    prose_add(prose, "It needed %s of its time limit. Jobs with shorter limits often start sooner.",
              human_percent(subject->run->time_efficiency.value).text);
    return 0;
}

const struct note_rule time_rules[] = {
    {"hung", NOTE_TROUBLE, was_stuck, write_hung},
    {"asleep", NOTE_TROUBLE, slept, write_slept},
    {"idle-session", NOTE_TROUBLE, was_left_open, write_left_open},
    {"output-stopped", NOTE_TROUBLE, fell_silent, write_fell_silent},
    {"never-used", NOTE_TROUBLE, was_unused, write_unused},
    {"near-time-limit", NOTE_RISK, nears_limit, write_near_limit},
    {"io-stall", NOTE_WASTE, stalls_on_io, write_io_stall},
    {"spare-time", NOTE_WASTE, has_spare, write_spare},
    {0},
};
