/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/run/outcome.h"

#include "shared/core/slurm/exit_status.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/gpus.h"

/* The controller looks at time limits this often, and warns a job early rather than late. */
#define LIMIT_CHECK_S 30
/* Where the capture does not say how early the warning comes. */
#define USUAL_WARNING_S 120

const char *const outcome_words[OUTCOME_COUNT] = {
    [OUTCOME_SUCCEEDED] = "succeeded",
    [OUTCOME_DOUBTFUL] = "doubtful",
    [OUTCOME_FAILED] = "failed",
    [OUTCOME_STOPPED] = "stopped",
};

static bool is_user_signal(struct termination status)
{
    return status.signal == SIGNAL_USR1 || status.signal == SIGNAL_USR2;
}

/* Its ending shows that the warning stopped it, and not only the time. */
static bool died_of_warning(const struct run *run)
{
    return is_user_signal(termination_of(run->exit_code, run->exit_signal)) ||
           is_user_signal(run_inner_failure(run).status) ||
           (run->script.warning_s.known && run_is(run, "REQUEUED"));
}

/* Nothing records that the signal was sent. With a short limit it is due almost from the start, so
 * a run must then have died of it, or been requeued. */
bool run_ended_at_warning(const struct run *run)
{
    int64_t limit_s = int_or(run->time_limit_s, 0), elapsed_s = int_or(run->elapsed_s, 0);
    bool died_of_it = died_of_warning(run);
    bool is_late = 2 * (elapsed_s + 1) >= limit_s;
    int64_t warning_s = int_or(run->script.warning_s, max(USUAL_WARNING_S, limit_s / 10));
    if (!limit_s || elapsed_s + 1 + LIMIT_CHECK_S + warning_s < limit_s)
        return false;
    return run->script.warning_s.known ? died_of_it || is_late : died_of_it && is_late;
}

bool run_is_dask_worker(const struct run *run)
{
    for (size_t i = 0; i < run->program_count; i++)
        if (strstr(run->programs[i].name, "dask_worker"))
            return true;
    return text_is(run->name, "dask-worker");
}

/* A prompt outlasts the commands that are typed at it. */
static bool outlasted_its_work(const struct run *run)
{
    const struct program_usage *work = run_main_program(run);
    return !work || (work->end_s.known && 4 * work->end_s.value < 3 * int_or(run->elapsed_s, 0));
}

bool run_is_session(const struct run *run)
{
    static const char *const servers[] = {"jupyter", "rserver", "rsession", "code-server", "Xvnc"};
    for (size_t i = 0; i < run->program_count; i++)
        for (size_t j = 0; j < COUNT_OF(servers); j++)
            if (strstr(run->programs[i].name, servers[j]) &&
                !strstr(run->programs[i].name, "nbconv"))
                return true;
    if (run->batch || run->approximate)
        return false;
    /* salloc's job has no command, and `srun --pty bash` has a shell that runs no script. */
    const char *command = run->command ? basename(run->command) : "bash";
    for (size_t i = 0; i < run->program_count; i++)
        if (text_is(run->programs[i].name, command))
            return program_is_shell(&run->programs[i]) && outlasted_its_work(run);
    return !run->command && outlasted_its_work(run);
}

/* At a hard limit the kernel sends SIGKILL. The program's last moments may have gone unmeasured. */
static bool met_cpu_limit(const struct run *run)
{
    const struct program_usage *program = run_main_program(run);
    if (!program || !program->cpu_limit_s.known)
        return false;
    int64_t each_s = int_or(program->cpu_us, 0) / USEC_PER_SEC / max(1, program->processes.value);
    return each_s + 1 >= program->cpu_limit_s.value - program->cpu_limit_s.value / 20;
}

/* Runtimes abort once they have printed an error of their own, which then says more than the signal
 * does. No other crash is announced in that way. */
static enum cause cause_of_status(const struct run *run, struct termination status,
                                  enum cause otherwise)
{
    if (termination_is_crash(status) && status.signal != SIGNAL_ABRT)
        return CAUSE_CRASH;
    if (status.signal == SIGNAL_XCPU || (status.signal == SIGNAL_KILL && met_cpu_limit(run)))
        return CAUSE_CPU_TIME_LIMIT;
    if (status.signal == SIGNAL_XFSZ)
        return CAUSE_FILE_SIZE_LIMIT;
    if (run->logged_cause.cause != CAUSE_NONE)
        return run->logged_cause.cause;
    if (termination_is_crash(status))
        return CAUSE_CRASH;
    if (status.signal == SIGNAL_NOT_STARTED)
        return CAUSE_NOT_STARTED;
    /* Before Slurm 25.11, sacct gives these codes for 255 and 254 too. */
    if (run->source == FROM_SACCT)
        return otherwise;
    if (status.code == EXIT_NOT_FOUND)
        return CAUSE_COMMAND_NOT_FOUND;
    return status.code == EXIT_NOT_EXECUTABLE ? CAUSE_PERMISSION : otherwise;
}

static enum cause cause_of_failed(const struct run *run)
{
    struct termination status = termination_of(run->exit_code, run->exit_signal);
    enum cause cause = cause_of_status(run, status, CAUSE_NONE);
    if (cause == CAUSE_NONE && termination_is_crash(run_inner_failure(run).status))
        return CAUSE_CRASH;
    if (cause == CAUSE_NONE)
        return status.signal ? CAUSE_SIGNAL : CAUSE_EXIT_CODE;
    return cause;
}

static enum cause cause_of_completed(const struct run *run)
{
    struct inner_failure inner = run_inner_failure(run);
    bool is_step = !inner.program || text_is(inner.program->name, "srun");
    if (inner.found)
        return cause_of_status(run, inner.status, is_step ? CAUSE_STEP : CAUSE_EXIT_CODE);
    if (run->logged_cause.cause != CAUSE_NONE)
        return run->logged_cause.cause;
    if (run->logged_cause.line_offset.known)
        return CAUSE_EXCEPTION;
    return run_cut_off_program(run) ? CAUSE_CUT_OFF : CAUSE_NONE;
}

/* The ways in which a program gives up when it is told that its time is short. */
static bool may_answer_a_warning(enum cause cause)
{
    return cause == CAUSE_SIGNAL || cause == CAUSE_EXIT_CODE || cause == CAUSE_EXCEPTION ||
           cause == CAUSE_STEP || cause == CAUSE_MPI;
}

/* The ways in which a program dies when its GPU does. */
static bool may_follow_a_gpu_fault(enum cause cause)
{
    return may_answer_a_warning(cause) || cause == CAUSE_GPU || cause == CAUSE_CRASH ||
           cause == CAUSE_SUBCOMMAND;
}

static enum cause cause_of(const struct run *run)
{
    if (run_shows_memory_kill(run))
        return CAUSE_OUT_OF_MEMORY;
    if (run_is(run, "TIMEOUT"))
        return run_is_session(run) ? CAUSE_NONE : CAUSE_TIMEOUT;
    if (run_is(run, "NODE_FAIL") || run_is(run, "BOOT_FAIL"))
        return CAUSE_NODE;
    if (run_is(run, "DEADLINE"))
        return CAUSE_DEADLINE;
    enum cause cause = CAUSE_NONE;
    if (run_is(run, "COMPLETED"))
        cause = cause_of_completed(run);
    else if (tone_of_state(run->state) == TONE_BAD)
        cause = cause_of_failed(run);
    if (may_follow_a_gpu_fault(cause) && run_find_gpu(run, gpu_has_fault).usage)
        return CAUSE_GPU_FAULT;
    bool gave_up = may_answer_a_warning(cause) && died_of_warning(run) && run_ended_at_warning(run);
    return gave_up ? CAUSE_TIMEOUT : cause;
}

bool run_may_have_timed_out(const struct run *run)
{
    return run->cause == CAUSE_TIMEOUT ||
           (may_answer_a_warning(run->cause) && run_ended_at_warning(run));
}

static enum outcome outcome_of(const struct run *run)
{
    if (run->phase != PHASE_ENDED || !run->state)
        return OUTCOME_UNKNOWN;
    if (!run_is(run, "COMPLETED"))
        return run->cause == CAUSE_NONE ? OUTCOME_STOPPED : OUTCOME_FAILED;
    if (run->cause == CAUSE_NONE)
        return run_ran_nothing(run) || run_is_dask_worker(run) ? OUTCOME_STOPPED
                                                               : OUTCOME_SUCCEEDED;
    bool main_work_died = run->cause == CAUSE_OUT_OF_MEMORY || run_inner_failure(run).is_fatal;
    return main_work_died ? OUTCOME_FAILED : OUTCOME_DOUBTFUL;
}

void run_judge(struct run *run)
{
    run->cause = cause_of(run);
    run->outcome = outcome_of(run);
}
