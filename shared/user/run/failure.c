/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/failure.h"

#include "shared/core/slurm/exit_status.h"

/* A briefer program is more likely a test in the script than its work. */
#define MAIN_PROGRAM_MIN_CPU_US USEC_PER_SEC
#define MAIN_PROGRAM_MIN_S 2
#define PROBE_MAX_S 60
#define SERVER_STOP_S 10
/* A monitor uses less CPU time than this, or less than one part in so many of a CPU. */
#define MONITOR_MAX_CPU_US (USEC_PER_SEC / 5)
#define MONITOR_MAX_CPU_PARTS 50

static bool is_failure(struct termination status)
{
    return status.code || status.signal;
}

bool termination_is_crash(struct termination status)
{
    return status.signal == SIGNAL_SEGV || status.signal == SIGNAL_BUS ||
           status.signal == SIGNAL_ILL || status.signal == SIGNAL_FPE ||
           status.signal == SIGNAL_ABRT;
}

static int64_t length_s(const struct program_usage *program)
{
    return int_or(program->end_s, 0) - int_or(program->start_s, 0);
}

static bool does_work(const struct program_usage *program)
{
    return !program_only_waits(program) && !program_is_monitor(program) &&
           (length_s(program) >= 1 || int_or(program->cpu_us, 0) >= MONITOR_MAX_CPU_US);
}

/* Python ignores SIGPIPE, and exits with one of these when `head` has read enough. */
static bool may_have_lost_its_reader(const struct run *run, struct termination status)
{
    return run->script.cuts_pipes.known && (status.code == 1 || status.code == 120);
}

static bool used_most_cpu(const struct run *run, maybe_int cpu_us)
{
    return cpu_us.known && run->cpu_us.known && 2 * cpu_us.value > run->cpu_us.value;
}

static bool lasted_most_of(const struct run *run, const struct program_usage *program)
{
    int64_t lasted_s = length_s(program);
    return lasted_s >= MAIN_PROGRAM_MIN_S && 2 * lasted_s >= int_or(run->elapsed_s, INT64_MAX);
}

/* In a job that hardly computed, CPU time is mostly that of starting up, and tells nothing. */
const struct program_usage *run_main_program(const struct run *run)
{
    const struct program_usage *lasting = NULL;
    size_t lasting_count = 0;
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (program_only_waits(program))
            continue;
        if (used_most_cpu(run, program->cpu_us))
            return program;
        if (lasted_most_of(run, program)) {
            lasting = program;
            lasting_count++;
        }
    }
    bool hardly_computed = int_or(run->cpu_us, INT64_MAX) < MAIN_PROGRAM_MIN_CPU_US;
    return hardly_computed && lasting_count == 1 ? lasting : NULL;
}

/* Some servers exit with an error when the script kills them, once their clients are done. The
 * programs of a pipe end together too, but they also start together. */
static bool was_a_server(const struct run *run, const struct program_usage *program)
{
    for (size_t i = 0; run->script.kills.known && i < run->program_count; i++) {
        const struct program_usage *client = &run->programs[i];
        if (client != program && does_work(client) && !program_has_failed(client) &&
            int_or(client->start_s, 0) > int_or(program->start_s, 0) + 1 &&
            int_or(client->start_s, 0) < int_or(program->end_s, 0) &&
            int_or(client->end_s, 0) <= int_or(program->end_s, 0) + 1 &&
            int_or(client->end_s, 0) + SERVER_STOP_S >= int_or(program->end_s, 0))
            return true;
    }
    return false;
}

/* A loop of tries that gives up has failed more than once. The try that worked may be too brief to
 * be seen, or to be given its script's name. */
static bool was_a_first_try(const struct run *run, const struct program_usage *program)
{
    return run->script.retries.known && int_or(program->script_failures, 0) == 1 &&
           int_or(program->invocations, 0) == 1 &&
           int_or(program->script_failures_s, 0) < PROBE_MAX_S;
}

/* An exit code that the script has provided for. */
static bool is_excused(const struct run *run, const struct program_usage *program)
{
    struct termination status = termination_of(program->exit_code, program->exit_signal);
    return !termination_is_crash(status) &&
           (program_is_utility(program) || may_have_lost_its_reader(run, status) ||
            was_a_first_try(run, program) || was_a_server(run, program));
}

/* A success if it had several invocations: the one that failed may have been tried again. */
static struct termination ending_of(const struct program_usage *program)
{
    if (int_or(program->processes, 0) == 1)
        return termination_of(program->exit_code, program->exit_signal);
    bool ran_once = int_or(program->invocations, 0) == 1;
    return termination_of(ran_once ? program->last_status : UNKNOWN_INT, UNKNOWN_INT);
}

static bool has_died(const struct run *run, const struct program_usage *program)
{
    struct termination status = ending_of(program);
    if (status.signal)
        return termination_is_crash(status);
    bool was_work =
        int_or(program->cpu_us, 0) >= MAIN_PROGRAM_MIN_CPU_US || lasted_most_of(run, program);
    return status.code && was_work && !program_runs_many(program) && !is_excused(run, program);
}

static bool some_rank_exited_with(const struct run *run, int64_t code)
{
    for (size_t i = 0; i < run->program_count; i++)
        if (!program_only_waits(&run->programs[i]) && int_or(run->programs[i].exit_code, 0) == code)
            return true;
    return false;
}

/* mpirun speaks for its ranks. But it also exits with 1 when a script stops it on purpose. */
static const struct program_usage *failed_launcher(const struct run *run)
{
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (program_launches_ranks(program) && has_died(run, program) &&
            lasted_most_of(run, program) &&
            (ending_of(program).code != 1 || some_rank_exited_with(run, 1)))
            return program;
    }
    return NULL;
}

/* Slurm's DerivedExitCode. A requeue does not clear it, so a rerun's is taken for a success if the
 * requeue itself may have caused it, or if the nodes saw every step and so list one that failed. */
static struct termination worst_step(const struct run *run)
{
    struct termination worst = termination_of(run->derived_exit_code, run->derived_exit_signal);
    bool is_rerun = int_or(run->restart, 0) > 0;
    bool saw_every_step = run->complete && !run->approximate;
    if (is_rerun && (termination_was_told_to_stop(worst) || saw_every_step))
        return (struct termination){0};
    return worst;
}

/* The same command ran again, and ended well. */
static bool was_retried(const struct node_usage *node, const struct step_usage *step)
{
    for (const struct step_usage *later = step + 1; later < node->steps + node->step_count; later++)
        if (step->command_id.known && int_or(later->command_id, -1) == step->command_id.value &&
            text_is(later->name, step->name) && later->exit_code.known &&
            !is_failure(termination_of(later->exit_code, later->exit_signal)) &&
            later->start_s.value + 1 >= step->start_s.value + step->elapsed_s.value)
            return true;
    return false;
}

size_t run_retried_steps(const struct run *run)
{
    size_t most = 0;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        size_t count = 0;
        for (size_t n = 0; n < node->step_count; n++)
            count += step_has_erred(&node->steps[n]) && was_retried(node, &node->steps[n]);
        most = count > most ? count : most;
    }
    return most;
}

/* Scripts start monitors and servers as steps, and stop them when the work is done. */
static struct inner_failure failed_step(const struct run *run)
{
    /* A capture lists only some of the steps, and Slurm keeps the worst ending of all. */
    struct termination worst = worst_step(run);
    bool worst_is_excused = false;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        for (size_t n = 0; n < node->step_count; n++) {
            const struct step_usage *step = &node->steps[n];
            struct termination status = termination_of(step->exit_code, step->exit_signal);
            if (!step_is_numbered(step) || !is_failure(status))
                continue;
            bool did_the_work = int_or(step->cpu_us, 0) >= MAIN_PROGRAM_MIN_CPU_US &&
                                2 * step->cpu_us.value > int_or(node->cpu_us, 0);
            bool is_retried = was_retried(node, step);
            if (!is_retried && (!termination_was_told_to_stop(status) || did_the_work))
                return (struct inner_failure){true, did_the_work, status, .step = step};
            worst_is_excused |= termination_was_told_to_stop(worst) ||
                                (is_retried && (worst.code == status.code || worst.signal));
        }
    }
    if (!is_failure(worst) || worst_is_excused)
        return (struct inner_failure){0};
    return (struct inner_failure){.found = true, .status = worst};
}

/* `timeout`, `xargs` and their like only pass on what became of the program that they ran. */
static const struct program_usage *busiest_under(const struct run *run,
                                                 const struct program_usage *runner, bool failed)
{
    const struct program_usage *busiest = NULL;
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (program != runner && !program_only_waits(program) &&
            (!failed || program_has_failed(program)) &&
            int_or(program->start_s, 0) >= int_or(runner->start_s, 0) &&
            int_or(program->end_s, 0) <= int_or(runner->end_s, 0) + 1 &&
            (!busiest || program->cpu_us.value > busiest->cpu_us.value))
            busiest = program;
    }
    return busiest;
}

/* Whether some other program did work, and ended by itself after that second. */
static bool other_work_ended_after(const struct run *run, const struct program_usage *program,
                                   int64_t second)
{
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *other = &run->programs[i];
        if (other != program && does_work(other) && !other->leftover &&
            int_or(other->end_s, 0) > second)
            return true;
    }
    return false;
}

/* Scripts ask questions by a program's status: whether a package is there, or a result is good.
 * Such a program is quick. Either the work comes after it, or it has no error to print. */
static bool was_a_probe(const struct run *run, const struct program_usage *program,
                        bool log_has_error)
{
    int64_t failed_s = int_or(program->script_failures_s, 0);
    bool has_script = strchr(program->name, ' ');
    bool is_brief = failed_s <= (has_script ? 0 : program->script_failures.value);
    bool is_own_code = has_script || int_or(program->invocations, 0) > 1;
    if (failed_s >= PROBE_MAX_S ||
        (!is_brief && (is_own_code || 10 * failed_s >= int_or(run->elapsed_s, 0))))
        return false;
    return other_work_ended_after(run, program, int_or(program->end_s, 0)) ||
           !status_is_own_error(int_or(program->last_status, 0)) ||
           (!log_has_error && other_work_ended_after(run, program, -1));
}

/* srun's status is that of its step, unless Slurm refused it one. With --stepmgr the controller
 * never hears how steps end, and its DerivedExitCode stays 0. */
static bool any_step_ended_badly(const struct run *run)
{
    for (size_t i = 0; i < run->per_node_count; i++)
        for (size_t n = 0; n < run->per_node[i].usage.step_count; n++)
            if (step_has_erred(&run->per_node[i].usage.steps[n]))
                return true;
    return is_failure(termination_of(run->derived_exit_code, run->derived_exit_signal));
}

static struct inner_failure failure_of(const struct run *run, const struct program_usage *program,
                                       bool log_has_error)
{
    struct inner_failure none = {0}, failure = {.found = true,
                                                .status = termination_of(program->exit_code,
                                                                         program->exit_signal),
                                                .program = program};
    if (!program->script_failures.known || program_is_monitor(program) ||
        program_launches_ranks(program))
        return none;
    if (text_is(program->name, "srun"))
        return any_step_ended_badly(run) || int_or(program->last_status, 0) != 1 ? none : failure;
    if (is_excused(run, program))
        return none;
    bool is_timeout = text_is(program->name, "timeout");
    if (is_timeout || program_runs_many(program)) {
        const struct program_usage *work = busiest_under(run, program, is_timeout);
        if (work ? program_is_utility(work) || program_is_monitor(work) : !is_timeout)
            return none;
        const struct program_usage *inner = busiest_under(run, program, true);
        if (inner && !program_is_utility(inner))
            failure.program = inner;
        else if (inner && !log_has_error)
            return none;
        if (failure.status.code != EXIT_OF_TIMEOUT)
            failure.status =
                termination_of(failure.program->exit_code, failure.program->exit_signal);
        if (failure.status.code == EXIT_OF_TIMEOUT)
            return failure;
    }
    return termination_is_crash(failure.status) || !was_a_probe(run, program, log_has_error)
               ? failure
               : none;
}

static struct inner_failure find_failure(const struct run *run, bool log_has_error)
{
    const struct program_usage *program = run_main_program(run);
    if (!program || !has_died(run, program))
        program = failed_launcher(run);
    if (program)
        return (struct inner_failure){true, true, ending_of(program), .program = program};
    struct inner_failure failure = failed_step(run);
    for (size_t i = 0; !failure.found && i < run->program_count; i++)
        failure = failure_of(run, &run->programs[i], log_has_error);
    return failure;
}

/* Which command the script's "||" follows is not known, so the failure still casts a doubt. */
static bool may_have_fallen_back(const struct run *run, const struct program_usage *failed)
{
    for (size_t i = 0; run->script.falls_back.known && i < run->program_count; i++) {
        const struct program_usage *next = &run->programs[i];
        if (next != failed && !program_only_waits(next) && !program_has_failed(next) &&
            !next->leftover && int_or(next->start_s, 0) + 1 >= int_or(failed->end_s, 0))
            return true;
    }
    return false;
}

struct inner_failure run_inner_failure(const struct run *run)
{
    struct inner_failure failure = find_failure(run, run->logged_cause.line_offset.known);
    failure.has_fallback = failure.program && may_have_fallen_back(run, failure.program);
    failure.is_fatal &= !failure.has_fallback;
    return failure;
}

bool run_may_have_failed_inside(const struct run *run)
{
    return find_failure(run, true).found;
}

static bool left_a_shell_running(const struct run *run)
{
    for (size_t i = 0; i < run->program_count; i++)
        if (run->programs[i].leftover && program_is_shell(&run->programs[i]))
            return true;
    return false;
}

/* A step outlives the script by a moment, and so is seen to end when Slurm stops it. */
static bool some_ended_before_the_script(const struct program_usage *program)
{
    return program->invocations.known &&
           program->last_status.value != EXIT_SIGNAL_BASE + SIGNAL_TERM;
}

/* A launcher's helper process can outlive it by a moment, and bears its name. */
static bool launcher_had_finished(const struct run *run, const struct program_usage *launcher)
{
    for (size_t i = 0; i < run->per_node_count; i++)
        for (size_t n = 0; n < run->per_node[i].usage.step_count; n++) {
            const struct step_usage *step = &run->per_node[i].usage.steps[n];
            if (step_is_numbered(step) && step->exit_code.known &&
                !termination_was_told_to_stop(termination_of(step->exit_code, step->exit_signal)))
                return true;
        }
    /* Each srun has two processes, so any more are those of one that has not ended. */
    return some_ended_before_the_script(launcher) &&
           (!text_is(launcher->name, "srun") ||
            launcher->processes.value <= 2 * launcher->invocations.value);
}

/* The row of a launcher does not say what it ran: work, a watcher of the script's own work, or the
 * script's look at its own job. */
static bool launched_the_work(const struct run *run)
{
    for (size_t i = 0; i < run->program_count; i++) {
        const struct program_usage *program = &run->programs[i];
        if (text_is(program->name, "sreceipt"))
            return false;
        if (program->leftover ? program_is_monitor(program)
                              : program_is_shell(program) &&
                                    int_or(program->cpu_us, 0) >= MAIN_PROGRAM_MIN_CPU_US)
            return false;
    }
    return true;
}

/* Work is told from a monitor or a server by what else the script did. Either it ended right after
 * starting the program, or it ran nothing else, or the program was still hard at work. */
static bool was_cut_off(const struct run *run, const struct program_usage *program)
{
    if (!program->leftover || program_is_monitor(program) || program_is_utility(program))
        return false;
    bool ran_alone = !other_work_ended_after(run, program, int_or(program->start_s, 0));
    if (program_only_waits(program))
        return (program_launches_ranks(program) || text_is(program->name, "srun")) && ran_alone &&
               launched_the_work(run) && !launcher_had_finished(run, program);
    int64_t life_us = max(1, length_s(program)) * USEC_PER_SEC, cpu_us = int_or(program->cpu_us, 0);
    if (program->leftover == LEFTOVER_COMPUTING && cpu_us >= MAIN_PROGRAM_MIN_CPU_US &&
        4 * cpu_us >= life_us)
        return true;
    /* Unless a loop runs in the background, those that ended were the script's own work. */
    if (!ran_alone || (some_ended_before_the_script(program) && !left_a_shell_running(run)))
        return false;
    bool is_new = !program->invocations.known && program->processes.value > 0 && !length_s(program);
    return is_new || (cpu_us >= MONITOR_MAX_CPU_US && 4 * cpu_us >= int_or(run->cpu_us, 0) &&
                      MONITOR_MAX_CPU_PARTS * cpu_us >= life_us);
}

const struct program_usage *run_cut_off_program(const struct run *run)
{
    for (size_t i = 0; i < run->program_count; i++)
        if (was_cut_off(run, &run->programs[i]))
            return &run->programs[i];
    return NULL;
}

static bool some_step_got_sigkill(const struct node_usage *node)
{
    for (size_t i = 0; i < node->step_count; i++)
        if (int_or(node->steps[i].exit_signal, 0) == SIGNAL_KILL)
            return true;
    return false;
}

/* No cgroup lets a job pass its limit, and scancel begins with SIGTERM. */
bool run_was_killed_by_polling(const struct run *run)
{
    if (run->phase != PHASE_ENDED || run_is(run, "TIMEOUT") || int_or(run->oom_kills, 0))
        return false;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        int64_t limit = int_or(run_node_limit(run, node), 0);
        if (limit && int_or(node->mem_peak_bytes, 0) > limit && some_step_got_sigkill(node))
            return true;
    }
    return false;
}

bool run_shows_memory_kill(const struct run *run)
{
    bool killed = run_is(run, "OUT_OF_MEMORY") || worst_step(run).signal == SIGNAL_OF_MEMORY;
    for (size_t i = 0; i < run->per_node_count; i++)
        killed |= int_or(run->per_node[i].usage.oom_kills, 0) > 0;
    return killed || run_was_killed_by_polling(run);
}

/* A login that pam_slurm_adopt puts into the job starts no step, but uses CPU time. */
bool run_ran_nothing(const struct run *run)
{
    if (run->batch || !run->complete)
        return false;
    for (size_t i = 0; i < run->per_node_count; i++) {
        const struct node_usage *node = &run->per_node[i].usage;
        if (int_or(node->steps_run, 1) > 0 || int_or(node->cpu_us, 0) > UNUSED_NODE_MAX_CPU_US)
            return false;
    }
    return true;
}
