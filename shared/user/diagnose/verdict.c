/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/verdict.h"

#include "shared/user/diagnose/explain.h"
#include "shared/user/diagnose/forecast.h"
#include "shared/user/diagnose/log_quote.h"
#include "shared/user/diagnose/pending.h"
#include "shared/user/diagnose/phases.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/outcome.h"
#include "shared/user/run/programs.h"
#include "shared/user/text/human.h"

/* Whoever cancels a job, or looks at one that runs, is not told of a shorter pause. */
#define HANG_MIN_S 600
#define NAME_COLUMNS 40

/* Of a job that left the queue without having started. */
static void explain_never_ran(struct prose *prose, const struct run *run)
{
    if (int_or(run->restart, 0) > 0 && run_is(run, "CANCELLED"))
        prose_add(prose, "Cancelled while it waited to be started again.");
    else if (run_is(run, "DEADLINE"))
        prose_add(prose, "Never ran: it could no longer finish by its --deadline.");
    else if (text_is(run->reason, DEPENDENCY_FAILED))
        prose_add(prose, "Never ran: a job that it depended on did not end as required.");
    else if (text_is(run->reason, "Dependency"))
        prose_add(prose, "Never ran: it was cancelled while it waited for a job that it depended "
                         "on. Slurm can do that when the other job fails.");
    else
        prose_add(prose, "Never ran: it was cancelled while it waited in the queue.");
    explain_dependency(prose, run);
}

static struct inert_text name_of(const char *name)
{
    return human_text(name, CHARSET_ASCII, NAME_COLUMNS);
}

static void explain_place(struct prose *prose, const struct memory_kill *kill)
{
    if (kill->step && step_is_numbered(kill->step))
        prose_add(prose, ", in step %s", name_of(kill->step->id).text);
    else if (kill->step && text_is(kill->step->id, "extern"))
        prose_add(prose, ", in an ssh session");
    if (kill->node)
        prose_add(prose, " on %s%s", name_of(kill->node->node).text,
                  kill->node_count > 1 ? " and other nodes" : "");
}

static void explain_limit(struct prose *prose, const struct run *run,
                          const struct memory_kill *kill)
{
    if (kill->at_step_limit) {
        prose_add(prose, ". It met that srun's own limit of %s",
                  human_size(kill->limit_bytes.value).text);
        maybe_int job_limit = run_node_limit(run, kill->node);
        if (job_limit.known)
            prose_add(prose, ", not the job's %s", human_size(job_limit.value).text);
        prose_add(prose, trait_limit_is_share(run, kill->step)
                             ? ": a step gets only its own CPUs' memory, so raise --mem-per-cpu"
                             : ": raise or drop srun's --mem");
    } else if (kill->limit_bytes.known) {
        prose_add(prose, ", where the job had %s", human_size(kill->limit_bytes.value).text);
    }
    prose_add(prose, ".");
}

static void explain_victim(struct prose *prose, const struct memory_kill *kill)
{
    prose_add(prose, " The kernel killed %s", name_of(kill->victim_name).text);
    /* The last sample of a program that grows fast can be far below what killed it. */
    int64_t peak = kill->victim ? int_or(kill->victim->mem_peak_bytes, 0) : 0;
    if (peak > int_or(kill->limit_bytes, INT64_MAX) / 2)
        prose_add(prose, ", last seen with %s", human_size(peak).text);
    prose_add(prose, ".");
}

/* People expect their programs' heaps to count, and are surprised by the other kinds. */
static void explain_kinds(struct prose *prose, const struct memory_kill *kill)
{
    const struct node_usage *node = kill->node;
    int64_t notable = int_or(kill->limit_bytes, int_or(node->mem_peak_bytes, INT64_MAX)) / 4;
    if (int_or(node->mem_shared_bytes, 0) > notable)
        prose_add(prose,
                  " %s was shared memory or files in /dev/shm or another tmpfs, which count until "
                  "they are removed.",
                  human_size(node->mem_shared_bytes.value).text);
    if (int_or(node->mem_kernel_bytes, 0) > notable)
        prose_add(prose, " %s was the kernel's, for threads, page tables and drivers.",
                  human_size(node->mem_kernel_bytes.value).text);
}

/* The kernel kills the largest process, which need not belong to the largest program. */
static void explain_larger_program(struct prose *prose, const struct memory_kill *kill)
{
    const struct program_usage *largest = kill->victim;
    for (size_t i = 0; i < kill->node->program_count; i++) {
        const struct program_usage *program = &kill->node->programs[i];
        if (!largest || int_or(program->mem_peak_bytes, 0) > int_or(largest->mem_peak_bytes, 0))
            largest = program;
    }
    if (largest != kill->victim &&
        int_or(largest->mem_peak_bytes, 0) > int_or(kill->limit_bytes, INT64_MAX) / 2)
        prose_add(prose, " The largest program was %s, with %s.", name_of(largest->name).text,
                  human_size(largest->mem_peak_bytes.value).text);
}

/* Names the victim, the limit that it met, and where the memory was. */
static void explain_memory_kill(struct prose *prose, const struct run *run)
{
    struct memory_kill kill = trait_memory_kill(run);
    if (run_was_killed_by_polling(run) && run->fullest) {
        const struct node_usage *node = &run->fullest->usage;
        prose_add(prose,
                  "Slurm killed %s for using too much memory, after %s: it held %s on %s, where it "
                  "had asked for %s.",
                  run_is(run, "COMPLETED") ? "a step" : "it", explain_elapsed(run).text,
                  human_size(node->mem_peak_bytes.value).text, name_of(node->node).text,
                  human_size(run_node_limit(run, node).value).text);
        return;
    }
    if (run_is(run, "OUT_OF_MEMORY"))
        prose_add(prose, "Killed for running out of memory after %s", explain_elapsed(run).text);
    else
        prose_add(prose, "Part of this job was killed for running out of memory");
    explain_place(prose, &kill);
    explain_limit(prose, run, &kill);
    if (kill.victim_name)
        explain_victim(prose, &kill);
    if (kill.node && !kill.at_step_limit) {
        explain_larger_program(prose, &kill);
        explain_kinds(prose, &kill);
    }
    if (program_name_is_java(kill.victim_name))
        prose_add(prose,
                  " Java fills its heap before it frees much, so keep -Xmx well below --mem.");
    if (run_is(run, "COMPLETED"))
        prose_add(prose, " The script went on and exited with 0, but check its results.");
}

static const struct {
    const char *state;
    const char *opening; /* the elapsed time follows */
    const char *closing;
} endings[] = {
    {"CANCELLED", "Cancelled after", "."},
    {"TIMEOUT", "Killed at its time limit, after", "."},
    {"NODE_FAIL", "A node failed after", ". That is not the job's fault: submit it again."},
    {"BOOT_FAIL", "A node did not boot, after", ". Submit the job again."},
    {"DEADLINE", "Stopped at its --deadline, after", "."},
    {"PREEMPTED", "Preempted by a job of higher priority after", "."},
    {"REQUEUED", "Put back in the queue after", ", to be started again."},
};

static void explain_progress(struct prose *prose, const struct run *run)
{
    if (run->phase == PHASE_PENDING) {
        explain_pending(prose, run);
    } else if (run->phase == PHASE_SILENT) {
        prose_add(prose,
                  "Nothing was recorded after its first %s, not even its end: its node, or the "
                  "disk that holds sreceipt's records, may have failed. Ask squeue or sacct.",
                  explain_elapsed(run).text);
    } else if (run_is(run, "COMPLETING")) {
        prose_add(prose, "Last seen while it was ending, after %s, so the outcome is not known.",
                  explain_elapsed(run).text);
    } else {
        prose_add(prose, "%s%s, %s into the run.",
                  run_is(run, "SUSPENDED") ? "Suspended" : "Running",
                  run->source == FROM_CAPTURE && !run->is_live ? " when last seen" : "",
                  explain_elapsed(run).text);
    }
}

static void explain_cut_off(struct prose *prose, const struct run *run)
{
    const struct program_usage *program = run_cut_off_program(run);
    prose_add(prose,
              "The script ended after %s while %s was still running, and Slurm killed that. Put "
              "\"wait\" at the end of a script that starts work with \"&\".",
              explain_elapsed(run).text, program ? name_of(program->name).text : "its work");
}

static void explain_exit_0(struct prose *prose, const struct run *run)
{
    if (run->cause == CAUSE_CUT_OFF)
        explain_cut_off(prose, run);
    else if (run_went_wrong(run))
        explain_inner_failure(prose, run);
    else if (run_ran_nothing(run))
        prose_add(prose, "Held for %s and never used: nothing ran on its node%s.",
                  explain_elapsed(run).text, human_plural(int_or(run->nodes, 1)));
    else
        prose_add(prose, "Finished successfully after %s.", explain_elapsed(run).text);
    size_t retried = run_retried_steps(run);
    if (run_succeeded(run) && retried)
        prose_add(prose, " An srun failed %s, and worked when it was tried again.",
                  retried == 1 ? "once" : "several times");
}

static void explain_warning(struct prose *prose, const struct run *run)
{
    prose_add(prose,
              "%s after %s, when Slurm warned it (--signal) that its time limit of %s was near.",
              run_is(run, "REQUEUED") ? "Put back in the queue" : "Ran out of time: it gave up",
              explain_elapsed(run).text, human_duration(run->time_limit_s.value).text);
    if (run_is(run, "REQUEUED"))
        prose_add(prose, " That is how a job goes on from a checkpoint, and its last run says how "
                         "it went.");
}

static bool stopped_at_warning(const struct run *run)
{
    if (run_is(run, "REQUEUED"))
        return !run->preempted && run_ended_at_warning(run);
    return run->cause == CAUSE_TIMEOUT && !run_is(run, "TIMEOUT");
}

/* These have a known reason, so they are told however short they were. */
static bool explain_known_wait(struct prose *prose, const struct run *run)
{
    struct hang hang = trait_hang_with_kind(run);
    struct short_text length = human_duration(hang.period.length_s);
    bool running = run->phase == PHASE_RUNNING;
    if (hang.kind == HANG_SRUN)
        prose_add(prose, " An srun inside it %s, and waited for %s.",
                  running ? "has not started" : "never started", length.text);
    else if (hang.kind == HANG_SPINNING)
        prose_add(prose, " All its %s for the last %s.",
                  trait_spins_in_mpi(run) ? "ranks waited in MPI" : "threads only spun",
                  length.text);
    return hang.kind == HANG_SRUN || hang.kind == HANG_SPINNING;
}

static void explain_last_activity(struct prose *prose, const struct run *run)
{
    if (explain_known_wait(prose, run))
        return;
    if (run->logged_cause.line_offset.known || run->outcome == OUTCOME_SUCCEEDED)
        return;
    struct period hang = trait_hang(run);
    if (hang.found && (run_is(run, "TIMEOUT") || hang.length_s >= HANG_MIN_S))
        prose_add(prose, " Nothing happened in its last %s.", human_duration(hang.length_s).text);
    else if (!forecast_explain(prose, run) && run->cause == CAUSE_TIMEOUT &&
             run_is(run, "TIMEOUT") && trait_printed_to_the_end(run))
        prose_add(prose, " It was still printing, so it probably needs more time.");
}

static void explain_suspension(struct prose *prose, const struct run *run)
{
    if (run_is(run, "SUSPENDED"))
        prose_add(prose,
                  " It was paused, as for a more urgent job, and will go on where it stopped.");
    if (run_suspended_s(run))
        prose_add(prose, " Its figures leave out the %s for which it was suspended.",
                  human_duration(run_suspended_s(run)).text);
}

static enum tone tone_of(const struct run *run)
{
    if (run_went_wrong(run) || run->cause != CAUSE_NONE || run->phase == PHASE_SILENT)
        return TONE_BAD;
    return run_succeeded(run) ? TONE_GOOD : TONE_NEUTRAL;
}

static void explain_state(struct prose *prose, const struct run *run)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (run_is(run, endings[i].state)) {
            prose_add(prose, "%s %s%s", endings[i].opening, explain_elapsed(run).text,
                      endings[i].closing);
            if (run->preempted && run_is(run, "REQUEUED"))
                prose_add(prose, " A job of higher priority preempted it.");
            explain_earlier_failure(prose, run);
            return;
        }
    }
    if (run->ending == ENDING_LOST)
        prose_add(prose, "Its node stopped reporting %s into the run. ", explain_elapsed(run).text);
    else
        prose_add(prose, "Ended after %s. ", explain_elapsed(run).text);
    if (!run->state)
        prose_add(prose, "How it ended could not be learnt from Slurm's controller: ask sacct.");
}

static void explain_ending(struct prose *prose, const struct run *run)
{
    if (run_never_started(run))
        explain_never_ran(prose, run);
    else if (stopped_at_warning(run))
        explain_warning(prose, run);
    else if (run->outcome == OUTCOME_STOPPED && run_is_dask_worker(run) && !run->preempted)
        prose_add(prose,
                  "Stopped after %s, as a Dask worker is when its cluster shrinks or closes.",
                  explain_elapsed(run).text);
    else if (run_is(run, "COMPLETED"))
        explain_exit_0(prose, run);
    else if (run_is(run, "FAILED"))
        explain_failure(prose, run);
    else if (run_is(run, "TIMEOUT") && run_is_session(run))
        prose_add(prose, "The session was closed at its time limit, after %s.",
                  explain_elapsed(run).text);
    else
        explain_state(prose, run);
    if (run->cause != CAUSE_TIMEOUT && run_may_have_timed_out(run))
        prose_add(prose,
                  " Slurm's warning (--signal) of its time limit of %s was due by then, and may be "
                  "why it stopped.",
                  human_duration(run->time_limit_s.value).text);
}

struct prose verdict_without_quote(const struct run *run)
{
    struct prose prose = {""};
    bool killed = run->cause == CAUSE_OUT_OF_MEMORY;
    if (killed)
        explain_memory_kill(&prose, run);
    if (!killed || !(run_is(run, "OUT_OF_MEMORY") || run_is(run, "COMPLETED") ||
                     run_is(run, "FAILED") || run_was_killed_by_polling(run))) {
        prose_add(&prose, "%s", killed ? " " : "");
        if (run->phase == PHASE_ENDED)
            explain_ending(&prose, run);
        else
            explain_progress(&prose, run);
        explain_last_activity(&prose, run);
    }
    explain_suspension(&prose, run);
    if (run->log_is_gone && run_went_wrong(run))
        prose_add(&prose, " Its log is gone, as when a workflow engine has removed it.");
    return prose;
}

struct verdict verdict_of(const struct run *run)
{
    struct verdict verdict = {tone_of(run), verdict_without_quote(run), log_quote_for_receipt(run)};
    if (*verdict.quote.text)
        explain_quote(&verdict.prose, run);
    return verdict;
}
