/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Notes on CPUs. Those that only count idle CPUs give way to those that say why they were idle. */
#include <inttypes.h>

#include "shared/user/diagnose/note_rules.h"

/* A node is idle if it used less than this much of one CPU. */
#define IDLE_NODE_CPUS 0.02
#define BUSY_NODE_SHARE 0.25

static bool site_minds_cpus(const struct subject *subject)
{
    return subject->policy->cpu_low_percent > 0;
}

static bool shares_cores(const struct subject *subject)
{
    return site_minds_cpus(subject) && subject->crowding.program;
}

static double write_shares_cores(struct prose *prose, const struct subject *subject)
{
    const struct crowding *crowding = &subject->crowding;
    const struct program_usage *program = crowding->program;
    int64_t cpus = subject->run->cpus.value, allowed = min(program->cpus_allowed.value, cpus);
    double waited = (double)program->cpu_wait_us.value;
    prose_add(prose, "About %.0f busy threads of %s shared %" PRId64 " CPU%s",
              crowding->ready_threads, note_name(program->name).text, allowed,
              human_plural(allowed));
    if (crowding->bound)
        prose_add(prose, " of the job's %" PRId64, cpus);
    prose_add(prose, ", and waited %s of the time for their turn",
              human_percent(waited / (waited + (double)int_or(program->cpu_us, 0))).text);
    if (crowding->bound)
        prose_add(prose,
                  "%s. Check what binds them: srun --cpus-per-task, mpirun "
                  "--bind-to, taskset or OMP_PROC_BIND.",
                  note_waste(subject->waste.cpu.wasted.value, "CPU").text);
    else
        prose_add(prose, ". Ask for more CPUs, or start only as many threads as "
                         "$SLURM_CPUS_PER_TASK says.");
    return subject->waste.cpu.wasted.value;
}

static bool was_kept_waiting(const struct subject *subject)
{
    return (trait_was_kept_from_cpus(subject->run, subject->policy) ||
            (site_minds_cpus(subject) && subject->serial_phase.others_waited)) &&
           !shares_cores(subject);
}

static double write_kept_waiting(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    double waited = trait_cpu_wait_share(run);
    double hours = waited * run->cpu_covered_s.value / 3600;
    prose_add(prose,
              "When it was ready to compute, it waited for a CPU %s of the time. Other work "
              "probably shared its cores: if that recurs, tell an administrator.",
              human_percent(waited / (waited + run->cpu_efficiency.value)).text);
    return hours;
}

struct balance {
    size_t idle_count;
    const struct run_node *busiest, *idlest; /* NULL unless there are several to compare */
};

static struct balance balance_of(const struct run *run)
{
    struct balance balance = {0};
    if (run->per_node_count < 2 || !run->cpu_us.known || !run->complete)
        return balance;
    double idle_us = IDLE_NODE_CPUS * (double)run->elapsed_s.value * (double)USEC_PER_SEC;
    balance.busiest = balance.idlest = run->per_node;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct run_node *node = &run->per_node[i];
        balance.idle_count += (double)node->usage.cpu_us.value < idle_us;
        if (node->cpu_efficiency.value > balance.busiest->cpu_efficiency.value)
            balance.busiest = node;
        if (node->cpu_efficiency.value < balance.idlest->cpu_efficiency.value)
            balance.idlest = node;
    }
    if (balance.idle_count == run->per_node_count)
        balance.idle_count = 0;
    return balance;
}

static bool is_uneven(const struct subject *subject)
{
    struct balance balance = balance_of(subject->run);
    if (!site_minds_cpus(subject) || !balance.busiest)
        return false;
    double busiest = balance.busiest->cpu_efficiency.value;
    return balance.idle_count ||
           (busiest > BUSY_NODE_SHARE && balance.idlest->cpu_efficiency.value < busiest / 2);
}

static double write_uneven(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    struct balance balance = balance_of(run);
    double wasted = subject->waste.cpu.wasted.value;
    if (!balance.busiest || !balance.idlest)
        return 0;
    if (balance.idle_count)
        prose_add(prose, "%zu of the %zu nodes (%s%s) did no work%s. %s", balance.idle_count,
                  run->per_node_count, balance.idle_count > 1 ? "such as " : "",
                  note_name(balance.idlest->usage.node).text, note_waste(wasted, "CPU").text,
                  int_or(balance.idlest->usage.steps_run, 0)
                      ? "Tasks started there, but hardly computed."
                      : "Only programs started with srun or mpirun reach the other nodes.");
    else
        prose_add(prose, "The work was uneven: %s was %s busy and %s only %s%s.",
                  note_name(balance.busiest->usage.node).text,
                  human_percent(balance.busiest->cpu_efficiency.value).text,
                  note_name(balance.idlest->usage.node).text,
                  human_percent(balance.idlest->cpu_efficiency.value).text,
                  note_waste(wasted, "CPU").text);
    return wasted;
}

/* Threads that are bound to one CPU, and a program that waits for its files, only seem serial.
 * One that waits for its compressor or its data loader has a note that says more. */
static bool only_seems_serial(const struct subject *subject)
{
    return (shares_cores(subject) && subject->crowding.bound) || subject->thrashing_node ||
           subject->filesystem_wait || subject->compresses || subject->slow_loader;
}

static bool has_serial_phase(const struct subject *subject)
{
    return site_minds_cpus(subject) && subject->serial_phase.period.found &&
           !(subject->serial_phase.others_waited && was_kept_waiting(subject)) &&
           !only_seems_serial(subject) && !balance_of(subject->run).idle_count;
}

static double write_serial_phase(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    const struct serial_phase *phase = &subject->serial_phase;
    struct period period = phase->period;
    period.length_s = min(period.length_s, max(1, run->elapsed_s.value - period.from_s));
    double saving = hours_of(run->cpus.value - trait_threads(run), period.length_s);
    if (10 * period.from_s < period.length_s)
        prose_add(prose, "For the first %s, ",
                  human_duration(period.from_s + period.length_s).text);
    else
        prose_add(prose, "From %s into the run, for %s, ", human_duration(period.from_s).text,
                  human_duration(period.length_s).text);
    prose_add(prose, "%s ran on one of the %" PRId64 " CPUs; at other times about %.0f were busy.",
              phase->program ? note_name(phase->program->name).text : "it", run->cpus.value,
              phase->parallel_cpus);
    prose_add(prose, " That part could be a job of its own with one CPU (see sbatch --dependency)");
    if (saving >= WASTE_MIN_HOURS)
        prose_add(prose, ", which would save %s CPU-hours", human_amount(saving).text);
    prose_add(prose, ".");
    return saving;
}

static bool has_uneven_nodes(const struct subject *subject)
{
    return is_uneven(subject) && !has_serial_phase(subject);
}

static bool has_unexplained_waste(const struct subject *subject)
{
    return trait_wastes_cpus(subject->run, subject->policy) && !only_seems_serial(subject) &&
           !has_serial_phase(subject) && !is_uneven(subject);
}

static bool is_serial(const struct subject *subject)
{
    return has_unexplained_waste(subject) && trait_is_serial(subject->run);
}

static double write_serial(struct prose *prose, const struct subject *subject)
{
    prose_add(prose,
              "It ran on about one of its %" PRId64 " CPUs%s. The program is "
              "serial, or must be told how many threads to use.",
              subject->run->cpus.value, note_waste(subject->waste.cpu.wasted.value, "CPU").text);
    return subject->waste.cpu.wasted.value;
}

static bool has_low_use(const struct subject *subject)
{
    return has_unexplained_waste(subject) && !trait_is_serial(subject->run);
}

static double write_low_use(struct prose *prose, const struct subject *subject)
{
    const struct run *run = subject->run;
    prose_add(prose, "On average %s of its %" PRId64 " CPUs were busy%s.",
              human_amount(run->cpu_efficiency.value * (double)run->cpus.value).text,
              run->cpus.value, note_waste(subject->waste.cpu.wasted.value, "CPU").text);
    return subject->waste.cpu.wasted.value;
}

const struct note_rule cpu_rules[] = {
    {"shared-cores", NOTE_WASTE, shares_cores, write_shares_cores},
    {"cpu-contention", NOTE_WASTE, was_kept_waiting, write_kept_waiting},
    {"serial-phase", NOTE_WASTE, has_serial_phase, write_serial_phase},
    {"uneven-nodes", NOTE_WASTE, has_uneven_nodes, write_uneven},
    {"serial", NOTE_WASTE, is_serial, write_serial},
    {"low-cpu", NOTE_WASTE, has_low_use, write_low_use},
    {0},
};
