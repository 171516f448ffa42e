/* SPDX-License-Identifier: GPL-2.0-or-later */
#include <inttypes.h>

#include "shared/core/slurm/exit_status.h"
#include "shared/user/diagnose/explain.h"
#include "shared/user/diagnose/log_quote.h"
#include "shared/user/diagnose/phases.h"
#include "shared/user/run/failure.h"
#include "shared/user/run/gpus.h"
#include "shared/user/run/programs.h"
#include "shared/user/text/human.h"

#define NAME_COLUMNS 40
#define PATH_COLUMNS 60

/* A cause without a row has only its exit status to tell of it. */
static const struct {
    const char *what;
    const char *remedy;
} causes[CAUSE_COUNT] = {
    [CAUSE_CRASH] = {"a program crashed", NULL},
    [CAUSE_DISK_FULL] = {"a disk or a quota was full", "Free some space, or write elsewhere."},
    [CAUSE_EXCEPTION] = {"a program stopped on an error", NULL},
    [CAUSE_COMMAND_NOT_FOUND] = {"a command was not found",
                                 "Check its spelling, PATH and the modules loaded."},
    [CAUSE_MODULE] = {"a module or package was not found",
                      "Load or activate in the script the environment that has it."},
    [CAUSE_LIBRARY] = {"a shared library was missing, or of the wrong version",
                       "Load the modules that the program was built with."},
    [CAUSE_PERMISSION] = {"a file could not be run or opened", "Check its permissions."},
    [CAUSE_GPU_MEMORY] = {"the GPU ran out of memory",
                          "More --mem will not help: use smaller batches, or a larger GPU."},
    [CAUSE_JAVA_HEAP] = {"Java's heap was full", "If -Xmx sets its size, more --mem alone will not "
                                                 "help: raise -Xmx, and keep it below --mem."},
    [CAUSE_ALLOCATION] = {"a program was refused the memory that it asked for",
                          "Check the size that it wanted, and ulimit -v, before raising --mem."},
    [CAUSE_MPI] = {"MPI stopped the program", NULL},
    [CAUSE_SUBCOMMAND] = {"a rule of make or of a workflow failed", NULL},
    [CAUSE_GPU] = {"a call to the GPU failed", NULL},
    [CAUSE_GPU_FAULT] = {"a GPU failed", NULL},
    [CAUSE_PROCESS_LIMIT] = {"a program could not start a thread or a process",
                             "It has probably met the limit on processes, which ulimit -u raises."},
    [CAUSE_OPEN_FILE_LIMIT] = {"a program met the limit on open files", "Raise it with ulimit -n."},
    [CAUSE_FILE_SIZE_LIMIT] = {"a file met the limit on file size", "Raise it with ulimit -f."},
    [CAUSE_CPU_TIME_LIMIT] = {"a program met its limit on CPU time",
                              "That is not --time: raise it with ulimit -t."},
};

/* The numbers are Linux's on x86 and Arm, whatever machine reads the capture. */
static const char *const signals[] = {
    [1] = "SIGHUP: its terminal or connection closed",
    [2] = "SIGINT: it was interrupted, as by Ctrl-C",
    [4] = "SIGILL: an illegal instruction, usually in a program built for a newer CPU",
    [6] = "SIGABRT: the program aborted itself, as after a failed assertion",
    [7] = "SIGBUS: a bad memory access, often to a full /dev/shm or a mapped file that changed",
    [8] = "SIGFPE: an arithmetic error, such as dividing by zero",
    [9] = "SIGKILL: something killed it, often for lack of memory",
    [11] = "SIGSEGV: the program crashed with a segmentation fault",
    [13] = "SIGPIPE: it wrote to a pipe that had been closed",
    [15] = "SIGTERM: something asked it to stop",
    [53] = "Slurm could not start it, usually because its output file could not be opened",
};

static const char *meaning_of(const struct run *run, struct termination status)
{
    if (status.signal == SIGNAL_KILL && run->oom_kills.known)
        return "SIGKILL: something killed it, though not for lack of memory";
    if (status.code == EXIT_OF_TIMEOUT)
        return "the timeout command stopped it";
    return status.signal < (int64_t)COUNT_OF(signals) ? signals[status.signal] : NULL;
}

struct short_text explain_elapsed(const struct run *run)
{
    return run->elapsed_s.known ? human_duration(run->elapsed_s.value)
                                : (struct short_text){"an unknown time"};
}

static struct inert_text name_of(const char *name)
{
    return human_text(name, CHARSET_ASCII, NAME_COLUMNS);
}

/* The program that failed, which alone has its limits in the capture. NULL if none was seen alive.
 */
static const struct program_usage *seen_failing(const struct run *run)
{
    const struct program_usage *found = run_main_program(run);
    for (size_t i = 0; i < run->program_count && !(found && program_has_failed(found)); i++)
        found = program_only_waits(&run->programs[i]) ? NULL : &run->programs[i];
    return found && program_has_failed(found) && found->threads_peak.known ? found : NULL;
}

/* A stack that overflows cannot be told from any other segmentation fault. */
static void add_segfault_causes(struct prose *prose, const struct run *run)
{
    const struct program_usage *program = seen_failing(run);
    prose_add(prose, " That is usually a bug, or input that the program did not expect.");
    if (program && int_or(program->stack_limit_bytes, GIB) >= GIB)
        return;
    prose_add(prose, " Less often, large local arrays meet the stack limit");
    if (program)
        prose_add(prose, " of %s", human_size(program->stack_limit_bytes.value).text);
    prose_add(prose, ", which \"ulimit -s unlimited\" lifts.");
}

void explain_gpu(struct prose *prose, const struct run_gpu *gpu)
{
    prose_add(prose, "GPU %" PRId64, gpu->usage->index.value);
    if (gpu->node->node)
        prose_add(prose, " of %s", name_of(gpu->node->node).text);
}

void explain_gpu_fault(struct prose *prose, const struct run *run)
{
    struct run_gpu gpu = run_find_gpu(run, gpu_has_fault);
    if (!gpu.usage)
        return;
    const char *meaning = gpu_xid_fault(gpu.usage->xid);
    explain_gpu(prose, &gpu);
    if (meaning)
        prose_add(prose, " had %s (Xid %" PRId64 "). ", meaning, gpu.usage->xid.value);
    else
        prose_add(prose, " had an uncorrectable memory error (ECC). ");
}

static void add_gpu_fault(struct prose *prose, const struct run *run)
{
    prose_add(prose, " ");
    explain_gpu_fault(prose, run);
    struct run_gpu gpu = run_find_gpu(run, gpu_has_fault);
    const char *node = gpu.usage ? gpu.node->node : NULL;
    prose_add(prose,
              "That was probably not your doing: submit the job again%s%s, and tell the cluster's "
              "staff.",
              node ? " with --exclude=" : "", node ? name_of(node).text : "");
}

/* The shell takes an option for a command when the line before does not go on to it. */
static void add_remedy(struct prose *prose, const struct run *run, enum cause cause)
{
    const struct program_usage *program = seen_failing(run);
    if (cause == CAUSE_ALLOCATION && program && program->address_limit_bytes.known)
        prose_add(prose, " Its address space was limited to %s: raise that with ulimit -v.",
                  human_size(program->address_limit_bytes.value).text);
    else if (cause == CAUSE_CPU_TIME_LIMIT && program && program->cpu_limit_s.known)
        prose_add(prose, " That was %s, and is not --time: raise it with ulimit -t.",
                  human_duration(program->cpu_limit_s.value).text);
    else if (cause == CAUSE_COMMAND_NOT_FOUND && run->cause_line && strstr(run->cause_line, ": -"))
        prose_add(prose, " It is an option, so the line before it has lost its final backslash, or "
                         "has a space after it.");
    else if (cause == CAUSE_GPU_FAULT)
        add_gpu_fault(prose, run);
    else if (causes[cause].remedy)
        prose_add(prose, " %s", causes[cause].remedy);
}

/* Ends a sentence that has told of `status`, with the most that is known of its cause. */
static void end_with_cause(struct prose *prose, const struct run *run, struct termination status)
{
    enum cause cause = run->cause;
    const char *meaning = meaning_of(run, status);
    bool status_says_more = meaning && (cause == CAUSE_CRASH || !causes[cause].what);
    if (status_says_more)
        prose_add(prose, " (%s)", meaning);
    else if (causes[cause].what)
        prose_add(prose, ": %s", causes[cause].what);
    prose_add(prose, ".");
    add_remedy(prose, run, cause);
    if ((status.signal == SIGNAL_SEGV && cause != CAUSE_GPU_FAULT) ||
        (cause == CAUSE_CRASH && run->cause_line && strcasestr(run->cause_line, " seg")))
        add_segfault_causes(prose, run);
}

/* The main program, if the script only passed its status on. */
static const struct program_usage *culprit_of(const struct run *run, struct termination status)
{
    const struct program_usage *program = run_main_program(run);
    if (!program)
        return NULL;
    struct termination own = termination_of(program->exit_code, program->exit_signal);
    bool same = own.signal ? own.signal == status.signal : own.code && own.code == status.code;
    return same ? program : NULL;
}

void explain_failure(struct prose *prose, const struct run *run)
{
    struct termination status = termination_of(run->exit_code, run->exit_signal);
    const struct program_usage *culprit = culprit_of(run, status);
    prose_add(prose, "Failed after %s", explain_elapsed(run).text);
    if (culprit)
        prose_add(prose, " in %s", name_of(culprit->name).text);
    if (int_or(run->exit_signal, 0)) {
        prose_add(prose, ", on signal %" PRId64, status.signal);
    } else if (status.code) {
        prose_add(prose, ", with exit code %" PRId64, status.code);
        if (status.signal)
            prose_add(prose, ", which means signal %" PRId64, status.signal);
    }
    if (culprit && run->cause == CAUSE_EXCEPTION)
        prose_add(prose, ": it stopped on an error.");
    else
        end_with_cause(prose, run, status);
}

static void explain_what_failed(struct prose *prose, const struct run *run,
                                const struct inner_failure *inner)
{
    if (inner->status.code == EXIT_OF_TIMEOUT && inner->program) {
        bool is_named = !text_is(inner->program->name, "timeout");
        prose_add(prose, "the timeout command stopped %s before it had finished.",
                  is_named ? name_of(inner->program->name).text : "a program");
        return;
    }
    if (inner->program && text_is(inner->program->name, "srun")) {
        prose_add(prose, "Slurm refused an srun, so its command never ran.");
        return;
    }
    if (inner->program)
        prose_add(prose, "%s", name_of(inner->program->name).text);
    else if (inner->step && *inner->step->name)
        prose_add(prose, "srun %s", name_of(inner->step->name).text);
    else
        prose_add(prose, "a step");
    bool threw = run->cause == CAUSE_EXCEPTION;
    prose_add(prose, threw ? " stopped on an error" : " failed");
    if (inner->program && int_or(inner->program->invocations, 0) > 1 &&
        inner->program->failures.known)
        prose_add(prose, " in %" PRId64 " of its %" PRId64 " runs", inner->program->failures.value,
                  inner->program->invocations.value);
    if (inner->status.signal)
        prose_add(prose, "%s on signal %" PRId64, threw ? "," : "", inner->status.signal);
    else
        prose_add(prose, " (exit code %" PRId64 ")", inner->status.code);
    if (threw)
        prose_add(prose, ".");
    else
        end_with_cause(prose, run, inner->status);
}

/* What would have made the script fail with its work. */
static const char *cure_for(const struct script_facts *script)
{
    if (script->waits_for_all.known)
        return " A bare \"wait\" hides failures: wait for each process id, under \"set -eo "
               "pipefail\".";
    if (script->hides_pipes.known && script->stops_on_error.known)
        return " To stop at a failure inside a pipe too, add \"set -o pipefail\".";
    if (script->hides_pipes.known)
        return " To stop at a failure, even inside a pipe, add \"set -eo pipefail\".";
    return script->stops_on_error.known ? "" : " To stop at a failure, add \"set -e\".";
}

void explain_inner_failure(struct prose *prose, const struct run *run)
{
    struct inner_failure inner = run_inner_failure(run);
    enum cause cause = run->cause;
    prose_add(prose, "%s after %s, but ", run->batch ? "The script exited with 0" : "It ended",
              explain_elapsed(run).text);
    if (inner.found) {
        explain_what_failed(prose, run, &inner);
    } else {
        prose_add(prose, "its log says that %s.",
                  causes[cause].what ? causes[cause].what : "a program failed");
        add_remedy(prose, run, cause);
    }
    if (inner.has_fallback)
        prose_add(prose, " If the \"||\" in the script provides for that, all is well. If not, "
                         "check the job's results.");
    else
        prose_add(prose, " Check the job's results.%s", run->batch ? cure_for(&run->script) : "");
}

void explain_earlier_failure(struct prose *prose, const struct run *run)
{
    enum cause cause = run->logged_cause.cause;
    struct hang hang = trait_hang_with_kind(run);
    /* An srun that never started reports an error as the job is ended. */
    if ((!causes[cause].what && !run->logged_cause.line_offset.known) || hang.kind == HANG_SRUN)
        return;
    prose_add(prose, " Before that, %s", causes[causes[cause].what ? cause : CAUSE_EXCEPTION].what);
    if (hang.period.found && hang.kind != HANG_SPINNING)
        prose_add(prose, ", and the job then sat idle for %s%s",
                  human_duration(hang.period.length_s).text,
                  run_is(run, "TIMEOUT") ? ", until its limit. More time will not help" : "");
    prose_add(prose, ".");
}

void explain_quote(struct prose *prose, const struct run *run)
{
    bool is_cause = run->cause_line && !(run->cause_line_is_echo && run->last_lines);
    if (run->quoted_path) {
        prose_add(prose, " %s %s:", is_cause ? "From" : "The last lines of",
                  human_path(run->quoted_path, CHARSET_ASCII, PATH_COLUMNS).text);
    } else if (!is_cause) {
        prose_add(prose, " Its log ends:");
    }
}
