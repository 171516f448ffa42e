#include "shared/diagnose/verdict.h"

#include <inttypes.h>

#include "shared/text/human.h"

#define NAME_COLUMNS 40
#define SHELL_SIGNAL_BASE 128

struct meaning {
    int64_t number;
    const char *text;
};

/* The numbers are Linux's on x86 and Arm, whatever machine reads the capture. */
static const struct meaning signals[] = {
    {1, "SIGHUP: its terminal or connection closed"},
    {2, "SIGINT: it was interrupted, as by Ctrl-C"},
    {4, "SIGILL: an illegal instruction, usually in a program built for a newer CPU"},
    {6, "SIGABRT: the program aborted itself, as after a failed assertion"},
    {7, "SIGBUS: a bad memory access, often to a full /dev/shm or a mapped file that changed"},
    {8, "SIGFPE: an arithmetic error, such as dividing by zero"},
    {9, "SIGKILL: something killed it, often for lack of memory"},
    {11, "SIGSEGV: the program crashed with a segmentation fault"},
    {13, "SIGPIPE: it wrote to a pipe that had been closed"},
    {15, "SIGTERM: something asked it to stop"},
    {24, "SIGXCPU: it passed a limit on CPU time"},
    {25, "SIGXFSZ: it passed a limit on file size"},
    {53, "Slurm could not start it, usually because its output file could not be opened"},
};

static const struct meaning exit_codes[] = {
    {124, "the timeout command stopped it"},
    {126, "a command could not be executed; check its permissions"},
    {127, "a command was not found; check its spelling, PATH and the modules loaded"},
};

static const struct {
    const char *state;
    enum tone tone;
    const char *opening; /* the elapsed time follows */
    const char *closing;
} endings[] = {
    {"CANCELLED", TONE_NEUTRAL, "Cancelled after", "."},
    {"TIMEOUT", TONE_BAD, "Killed at its time limit, after", "."},
    {"NODE_FAIL", TONE_BAD, "A node failed after",
     ". That is not the job's fault: submit it again."},
    {"BOOT_FAIL", TONE_BAD, "A node did not boot, after", ". Submit the job again."},
    {"DEADLINE", TONE_BAD, "Stopped at its --deadline, after", "."},
    {"PREEMPTED", TONE_NEUTRAL, "Preempted by a job of higher priority after", "."},
    {"REQUEUED", TONE_NEUTRAL, "Put back in the queue after", ", to run again from the start."},
};

static const char *meaning_of(const struct meaning table[], size_t count, int64_t number)
{
    for (size_t i = 0; i < count; i++)
        if (table[i].number == number)
            return table[i].text;
    return NULL;
}

static struct short_text elapsed(const struct run *run)
{
    return run->elapsed_s.known ? human_duration(run->elapsed_s.value)
                                : (struct short_text){"an unknown time"};
}

static void explain_failure(struct prose *prose, const struct run *run)
{
    int64_t code = run->exit_code.value, signal = run->exit_signal.value;
    const char *meaning = meaning_of(exit_codes, COUNT_OF(exit_codes), code);
    prose_add(prose, "Failed after %s", elapsed(run).text);
    if (signal)
        prose_add(prose, ", on signal %" PRId64, signal);
    else if (code)
        prose_add(prose, ", with exit code %" PRId64, code);
    if (!signal && code > SHELL_SIGNAL_BASE && code <= SHELL_SIGNAL_BASE + 31) {
        signal = code - SHELL_SIGNAL_BASE;
        prose_add(prose, ", which means signal %" PRId64, signal);
    }
    if (signal)
        meaning = signal == 9 && run->oom_kills.known
                      ? "SIGKILL: something killed it, though not for lack of memory"
                      : meaning_of(signals, COUNT_OF(signals), signal);
    if (meaning)
        prose_add(prose, " (%s).", meaning);
    else
        prose_add(prose, ". Look for the cause in the job's output.");
}

static void explain_memory_kill(struct prose *prose, const struct run *run)
{
    const struct node_usage *where = NULL;
    size_t nodes = 0;
    for (size_t i = run->per_node_count; i-- > 0;) {
        if (int_or(run->per_node[i].usage.oom_kills, 0) > 0) {
            where = &run->per_node[i].usage;
            nodes++;
        }
    }
    if (run_is(run, "OUT_OF_MEMORY"))
        prose_add(prose, "Killed for running out of memory after %s", elapsed(run).text);
    else
        prose_add(prose, "Part of this job was killed for running out of memory");
    for (size_t i = 0; where && i < where->step_count; i++) {
        if (int_or(where->steps[i].oom_kills, 0) > 0) {
            prose_add(prose, ", in step %s",
                      human_text(where->steps[i].id, CHARSET_ASCII, 16).text);
            break;
        }
    }
    if (where)
        prose_add(prose, " on %s%s", human_text(where->node, CHARSET_ASCII, NAME_COLUMNS).text,
                  nodes > 1 ? " and other nodes" : "");
    maybe_int limit = where ? run_node_limit(run, where) : run_mean_node_limit(run);
    if (limit.known)
        prose_add(prose, ", where the job had %s", human_size(limit.value).text);
    prose_add(prose, ".");
    if (run_is(run, "COMPLETED"))
        prose_add(prose, " The script went on and ended well, but check its results.");
}

static enum tone explain_progress(struct prose *prose, const struct run *run)
{
    if (run->phase == PHASE_PENDING) {
        prose_add(prose, "Waiting in the queue");
        if (run->reason)
            prose_add(prose, " (%s)", human_text(run->reason, CHARSET_ASCII, 120).text);
        prose_add(prose, ".");
    } else if (run->phase == PHASE_SILENT) {
        prose_add(prose,
                  "No word since %s into the run, and no end was captured: its node or the "
                  "store may have failed. Ask squeue or sacct.",
                  elapsed(run).text);
    } else if (run_is(run, "COMPLETING")) {
        prose_add(prose, "Captured while it was ending, after %s, so the outcome is not known.",
                  elapsed(run).text);
    } else {
        prose_add(prose, "%s when last captured, %s into the run.",
                  run_is(run, "SUSPENDED") ? "Suspended" : "Running", elapsed(run).text);
    }
    return run->phase == PHASE_SILENT ? TONE_BAD : TONE_NEUTRAL;
}

static enum tone explain_success(struct prose *prose, const struct run *run)
{
    prose_add(prose, "Finished successfully after %s.", elapsed(run).text);
    if (!int_or(run->derived_exit_code, 0) && !int_or(run->derived_exit_signal, 0))
        return TONE_GOOD;
    *prose = (struct prose){""};
    prose_add(prose, "Finished after %s, but a step failed (%s %" PRId64 "): check its results.",
              elapsed(run).text, run->derived_exit_signal.value ? "signal" : "exit code",
              max(run->derived_exit_code.value, run->derived_exit_signal.value));
    return TONE_NEUTRAL;
}

static enum tone explain_ending(struct prose *prose, const struct run *run)
{
    if (run_is(run, "COMPLETED"))
        return explain_success(prose, run);
    if (run_is(run, "FAILED")) {
        explain_failure(prose, run);
        return TONE_BAD;
    }
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (run_is(run, endings[i].state)) {
            prose_add(prose, "%s %s%s", endings[i].opening, elapsed(run).text, endings[i].closing);
            if (run->preempted && run_is(run, "REQUEUED"))
                prose_add(prose, " A job of higher priority preempted it.");
            return endings[i].tone;
        }
    }
    if (run->ending == ENDING_LOST)
        prose_add(prose, "Its node stopped reporting %s into the run. ", elapsed(run).text);
    else
        prose_add(prose, "Ended after %s. ", elapsed(run).text);
    if (!run->state)
        prose_add(prose, "How it ended could not be learnt from Slurm's controller: ask sacct.");
    return TONE_NEUTRAL;
}

struct verdict verdict_of(const struct run *run)
{
    struct verdict verdict = {.tone = TONE_BAD};
    bool killed = run_was_killed_for_memory(run);
    if (killed)
        explain_memory_kill(&verdict.prose, run);
    if (killed &&
        (run_is(run, "OUT_OF_MEMORY") || run_is(run, "COMPLETED") || run_is(run, "FAILED")))
        return verdict;
    prose_add(&verdict.prose, "%s", killed ? " " : "");
    enum tone tone = run->phase == PHASE_ENDED ? explain_ending(&verdict.prose, run)
                                               : explain_progress(&verdict.prose, run);
    verdict.tone = killed ? TONE_BAD : tone;
    return verdict;
}
