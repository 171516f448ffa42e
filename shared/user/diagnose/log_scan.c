/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_scan.h"

#include <ctype.h>
#include <stdlib.h>

#include "shared/core/slurm/exit_status.h"
#include "shared/core/util/base.h"
#include "shared/core/util/units.h"
#include "shared/user/diagnose/log_shapes.h"

/* The lines of output that may follow an error before it counts as survived, where the job is
 * known to have failed. */
#define OUTPUT_AFTER_FATAL 20
#define OUTPUT_AFTER_MESSAGE 8
#define OUTPUT_AFTER_COMPLAINT 3
#define OUTPUT_AFTER_SETUP 2
/* And behind exit 0, where a program surely died, and what follows is the script's closing words.
 */
#define OUTPUT_AFTER_DEATH 10
/* Enough for `scontrol show job` and `time -v` at the end of a script. */
#define DETAIL_AFTER_ANY 70
/* An error's message may go on for so many sentences. */
#define MESSAGE_LINES 5
/* However short its lines are, no more of a log is read. */
#define SCAN_MAX_LINES 2000

/* Open MPI puts each of its messages, which are up to this long, between two rules. */
#define BOX_RULE_LENGTH 74
#define BOX_LINES 40

/* The same, by the error's certainty, where the job seems to have succeeded. */
static const struct {
    int output;
    int detail;
} allowed_after_hidden[] = {
    [SUSPECT] = {0, 6},
    [DECLARED] = {1, 30},
    [FATAL] = {2, DETAIL_AFTER_ANY},
};

/* The lines of one failure, from the program's own to those of its launchers. */
struct episode {
    struct line_match best;
    struct log_span line;     /* that `best` is of */
    enum cause echoed_cause;  /* for when the best line names none */
    enum certainty certainty; /* the highest of its lines */
    bool echoed;              /* a launcher failed because of it */
    bool unverified;          /* it is fatal only if nothing caught it, which cannot be checked */
    bool work_followed;       /* a line has since told of progress or success */
    bool series_followed; /* lines have since counted steps, or given one result after another */
    int output_since;     /* lines after its last */
    int detail_since;
    int message_lines_left;
};

enum traceback {
    TRACEBACK_NONE,
    TRACEBACK_OPENED,
    TRACEBACK_IN_FRAMES,
};

struct scanner {
    const struct log_context *context;
    struct episode episode;
    struct log_finding setup; /* the first module, environment or folder that was missing */
    enum traceback traceback;
    enum python_fate fate;
    bool traceback_was_logged;
    bool traceback_wraps;  /* its exception was raised from the one before */
    bool after_log_record; /* the last line was one that a logger puts before a traceback */
    bool after_usage;      /* nothing but help has come since a program showed how to call it */
    bool in_r_frames;
    int box_lines_left;
    struct words last_output;
};

static bool is_strong(struct line_match match)
{
    return match.certainty == FATAL && match.rank >= RANK_ERROR;
}

/* The first error is the cause, and the programs after it die of its missing results. But one that
 * may have been handled gives way to a later one that says as much. */
static bool replaces(const struct episode *episode, struct line_match next)
{
    struct line_match best = episode->best;
    bool continues_it = episode->output_since == 0;
    if (next.rank == RANK_INNER || best.rank == RANK_NONE)
        return best.rank != RANK_SPECIFIC || next.cause != CAUSE_EXCEPTION;
    if (is_strong(best))
        return continues_it && next.rank > best.rank && next.certainty == MENTION;
    bool was_announced = best.rank >= RANK_MESSAGE && best.certainty >= DECLARED && continues_it;
    if (was_announced && (next.cause == CAUSE_CRASH || next.cause == CAUSE_NONE))
        return false;
    if (best.rank == RANK_SETUP && next.rank == RANK_SETUP)
        return !continues_it;
    if (is_strong(next) || next.rank > best.rank)
        return true;
    if (next.rank == RANK_ECHO || best.certainty >= DECLARED)
        return false;
    if (next.rank == best.rank)
        return best.rank >= RANK_ERROR || !continues_it ||
               (next.certainty > best.certainty && best.rank != RANK_COMPLAINT);
    return next.certainty >= DECLARED && !continues_it;
}

static void note_match(struct episode *episode, struct line_match match, struct log_span line)
{
    bool was_strong = is_strong(episode->best);
    if (replaces(episode, match)) {
        if (was_strong)
            match.certainty = FATAL;
        episode->best = match;
        episode->line = line;
    }
    if ((match.rank == RANK_ECHO || match.cause == CAUSE_CRASH) &&
        episode->echoed_cause == CAUSE_NONE)
        episode->echoed_cause = match.cause;
    episode->echoed |= match.rank == RANK_ECHO;
    if (match.certainty > episode->certainty)
        episode->certainty = match.certainty;
    /* A program that goes on may well print other errors, so those do not keep an episode open. */
    if (match.certainty == FATAL || match.rank == RANK_ECHO || !is_strong(episode->best)) {
        episode->output_since = episode->detail_since = 0;
        episode->work_followed = episode->series_followed = false;
        bool may_go_on = match.certainty >= DECLARED && match.cause != CAUSE_COMMAND_NOT_FOUND;
        episode->message_lines_left = may_go_on ? MESSAGE_LINES : 0;
    }
}

static int output_allowed_after(const struct episode *episode)
{
    if (is_strong(episode->best) || episode->echoed)
        return OUTPUT_AFTER_FATAL;
    return episode->best.rank >= RANK_MESSAGE ? OUTPUT_AFTER_MESSAGE : OUTPUT_AFTER_COMPLAINT;
}

/* "Retrying" clears an error even where the job failed later. But the message of a fatal one may
 * itself go on for lines that use such words. */
static bool clears(const struct scanner *scanner, enum line_kind kind)
{
    const struct episode *episode = &scanner->episode;
    if (kind == LINE_SUCCESS)
        return episode->certainty != FATAL && !scanner->context->failed;
    bool died = is_strong(episode->best) || episode->echoed;
    if (kind == LINE_OMISSION)
        return !died;
    return kind == LINE_RECOVERY && !(scanner->context->failed && died);
}

static void note_other(struct scanner *scanner, const struct words *words, enum line_kind kind)
{
    struct episode *episode = &scanner->episode;
    if (episode->best.rank == RANK_NONE)
        return;
    if (kind == LINE_OUTPUT || kind == LINE_PROSE || kind == LINE_PROGRESS) {
        bool repeats = episode->output_since && text_is(words->text, scanner->last_output.text);
        episode->series_followed |=
            (repeats || kind == LINE_PROGRESS) && strpbrk(words->text, "09");
        scanner->last_output = *words;
    }
    episode->work_followed |= kind == LINE_PROGRESS || kind == LINE_SUCCESS;
    if (kind == LINE_PROSE && episode->message_lines_left > 0) {
        episode->message_lines_left--;
    } else if (kind == LINE_DETAIL || kind == LINE_SUCCESS || kind == LINE_OMISSION) {
        episode->detail_since++;
    } else if (kind != LINE_BLANK) {
        episode->output_since++;
        episode->message_lines_left = 0;
    }
    if (clears(scanner, kind) || episode->output_since > output_allowed_after(episode) ||
        episode->detail_since > DETAIL_AFTER_ANY)
        *episode = (struct episode){0};
}

/* A signature tells the kind of error, and the line's shape may add how sure it is. */
struct line_match log_line_match(const struct log_line *line)
{
    bool is_numbered_frame = *line->text == '#' && isdigit((unsigned char)line->text[1]);
    if (words_are_none(&line->words) || is_numbered_frame)
        return (struct line_match){0};
    struct line_match match = signature_match(line->text);
    if (match.certainty == FATAL || match.rank == RANK_NOISE || match.rank == RANK_ECHO)
        return match;
    struct line_match shape = shape_match(line->text, &line->words);
    if (match.rank == RANK_NONE)
        return shape;
    if (match.cause != CAUSE_EXCEPTION && shape.certainty > match.certainty)
        match.certainty = shape.certainty;
    if (match.rank < shape.rank)
        match.rank = shape.rank;
    return match;
}

static struct line_match match_exception(const struct scanner *scanner, const struct log_line *line)
{
    struct line_match match = signature_match(line->text);
    if (match.cause == CAUSE_NONE)
        match.cause = CAUSE_EXCEPTION;
    if (match.rank == RANK_SPECIFIC)
        return match;
    bool has_inner = scanner->episode.best.rank > RANK_ECHO;
    bool is_symptom = shape_is_echo(line->text, &line->words) || text_is(line->text, "EOFError");
    if (match.rank != RANK_ECHO)
        match.rank = has_inner && (scanner->traceback_wraps || is_symptom) ? RANK_ECHO : RANK_ERROR;
    return match;
}

static void close_traceback(struct scanner *scanner, const struct log_line *line,
                            struct log_span span)
{
    struct episode *episode = &scanner->episode;
    struct line_match match = match_exception(scanner, line);
    bool unverified = scanner->fate == PYTHON_OUTERMOST && !scanner->traceback_was_logged;
    /* A program whose output goes to `head` dies of this once it has done all that was wanted. */
    bool reader_left = after_prefix(line->text, "BrokenPipeError");
    bool is_fatal = (scanner->fate == PYTHON_UNCAUGHT || unverified) && !reader_left;
    match.certainty = is_fatal ? FATAL : MENTION;
    if (is_fatal && !is_strong(episode->best))
        episode->unverified = unverified;
    note_match(episode, match, span);
    if (is_fatal && episode->best.rank >= RANK_ERROR)
        episode->best.certainty = FATAL;
    /* The logger's line before it told of an exception that was caught. */
    if (episode->certainty != FATAL)
        episode->certainty = MENTION;
    episode->message_lines_left = MESSAGE_LINES;
    scanner->traceback = TRACEBACK_NONE;
    scanner->traceback_wraps = scanner->after_log_record = false;
}

/* True if the line is part of a Python traceback. Other tasks' lines may come between its own. */
static bool follow_traceback(struct scanner *scanner, const struct log_line *line,
                             struct log_span span)
{
    const char *text = line->text;
    if (after_prefix(text, "The above exception was the direct cause")) {
        scanner->traceback_wraps = true;
        return true;
    }
    if (strstr(text, "Traceback (most recent call last):")) {
        scanner->traceback = TRACEBACK_OPENED;
        scanner->traceback_was_logged = scanner->after_log_record;
        return true;
    }
    /* IPython and the rich package draw the frames in their own ways. */
    if (strstr(text, " Traceback (most recent call last)")) {
        scanner->traceback = TRACEBACK_IN_FRAMES;
        scanner->traceback_was_logged = scanner->after_log_record;
        scanner->fate = PYTHON_OUTERMOST;
        return true;
    }
    if (python_is_frame(text)) {
        /* A syntax error has a frame with no heading. Other lone frames are a dump of the stack. */
        if (scanner->traceback == TRACEBACK_NONE && strstr(text, " in "))
            return true;
        if (scanner->traceback != TRACEBACK_IN_FRAMES)
            scanner->fate = python_fate_of(text, scanner->context->read_source);
        scanner->traceback = TRACEBACK_IN_FRAMES;
        return true;
    }
    if (scanner->traceback != TRACEBACK_IN_FRAMES)
        return false;
    if (!python_is_exception(text))
        return *text == ' ' || !isascii(*text);
    close_traceback(scanner, line, span);
    return true;
}

/* The shell names the script in its messages, and slurmd keeps that in a folder such as job00042.
 * Another number shows that this job only printed an older log. */
static bool is_of_another_job(const char *text, int64_t job_id)
{
    const char *script = strstr(text, "/slurm_script: ");
    const char *folder = script ? memrchr(text, '/', (size_t)(script - text)) : NULL;
    const char *number = folder ? after_prefix(folder, "/job") : NULL;
    return number && int_or(units_take_count(&number), job_id) != job_id;
}

/* Real errors use the words of recovery too, as in "Error: expected 3 columns". */
static bool is_excused(const struct log_line *line, struct line_match match, bool job_failed)
{
    static const char *const error[] = {"error ", NULL};
    if (match.certainty == FATAL)
        return match.cause == CAUSE_NONE && log_line_is_warning(line);
    if (words_open_with(&line->words, error, 1) && (job_failed || match.rank >= RANK_ERROR))
        return false;
    if (log_line_is_warning(line))
        return !(match.cause == CAUSE_PROCESS_LIMIT && job_failed) && match.cause != CAUSE_GPU;
    return log_line_tells_of_recovery(line) && !(job_failed && match.certainty == DECLARED);
}

/* True for a line in one of Open MPI's boxes. */
static bool follow_box(struct scanner *scanner, const char *text)
{
    bool in_box = scanner->box_lines_left > 0;
    if (strspn(text, "-") == BOX_RULE_LENGTH)
        scanner->box_lines_left = in_box ? 0 : BOX_LINES;
    else if (in_box)
        scanner->box_lines_left--;
    return in_box;
}

/* True for a frame of the stack that R prints as it crashes. Its number looks like srun's label. */
static bool follow_r_frames(struct scanner *scanner, const struct log_line *line)
{
    scanner->in_r_frames =
        text_is(line->buffer, "Traceback:") || (scanner->in_r_frames && line->text != line->buffer);
    return scanner->in_r_frames;
}

static void scan_line(struct scanner *scanner, const struct log_line *line, struct log_span span)
{
    if (follow_r_frames(scanner, line) || follow_traceback(scanner, line, span))
        return;
    if (log_line_closes_receipt(line) ||
        (!scanner->context->failed && is_of_another_job(line->text, scanner->context->job_id))) {
        *scanner = (struct scanner){.context = scanner->context};
        return;
    }
    bool in_box = follow_box(scanner, line->text);
    struct line_match match = log_line_match(line);
    enum line_kind kind = log_line_kind(line);
    if (scanner->after_usage && match.rank == RANK_MESSAGE && match.certainty == DECLARED)
        match = (struct line_match){RANK_ERROR, CAUSE_EXCEPTION, FATAL};
    scanner->after_usage = strncasecmp(line->text, "usage: ", strlen("usage: ")) == 0 ||
                           (scanner->after_usage && (kind == LINE_BLANK || kind == LINE_DETAIL));
    scanner->after_log_record = kind == LINE_RECOVERY || kind == LINE_OMISSION ||
                                (match.rank != RANK_NOISE && strstr(line->text, "ERROR"));
    /* Help texts and boxes are full of "cannot" and "failed". */
    bool explains_one = scanner->episode.best.rank != RANK_NONE;
    bool is_wording = match.cause == CAUSE_NONE &&
                      (match.rank == RANK_COMPLAINT
                           ? in_box || (explains_one && kind == LINE_DETAIL && !match.certainty)
                           : in_box && scanner->episode.echoed_cause == CAUSE_MPI);
    if (match.rank == RANK_NOISE)
        return;
    if (match.rank == RANK_NONE || is_wording ||
        is_excused(line, match, scanner->context->failed)) {
        if (!in_box)
            note_other(scanner, &line->words, kind);
        return;
    }
    if (match.rank == RANK_SETUP && !scanner->setup.line.length &&
        (match.cause == CAUSE_MODULE || match.cause == CAUSE_NONE))
        scanner->setup = (struct log_finding){match.cause, match.rank, span};
    note_match(&scanner->episode, match, span);
}

/* Scripts often survive a missing `module` or `conda`, and then fail for another reason. */
static bool explains_failure(const struct episode *episode, const struct log_context *context)
{
    if (episode->best.rank != RANK_SETUP || episode->echoed)
        return episode->best.rank != RANK_NONE;
    bool is_last = episode->best.cause != CAUSE_COMMAND_NOT_FOUND
                       ? episode->output_since <= OUTPUT_AFTER_SETUP
                       : episode->output_since == 0;
    return is_last || context->exit_code == EXIT_NOT_FOUND ||
           context->exit_code == EXIT_NOT_EXECUTABLE;
}

/* The shell says "Killed" of a server that the script stopped, too. */
static bool may_kill_its_own(const struct log_context *context)
{
    char *script = context->read_source(context->script_path);
    bool kills = !script || strcasestr(script, "kill");
    free(script);
    return kills;
}

/* A script goes on to its last lines whatever has happened: dates, "done", the job's statistics. */
static bool only_closes_after_death(const struct episode *episode,
                                    const struct log_context *context)
{
    bool death_was_seen = episode->echoed || episode->best.cause == CAUSE_CRASH;
    if (episode->certainty == FATAL && death_was_seen && !context->did_work &&
        !episode->work_followed)
        return true;
    return is_strong(episode->best) && episode->best.cause != CAUSE_NONE &&
           !episode->series_followed && !context->worked_on && !context->programs_ended_well;
}

static bool shows_hidden_failure(const struct episode *episode, const struct log_context *context)
{
    enum certainty certainty = episode->certainty;
    int allowed = only_closes_after_death(episode, context)
                      ? OUTPUT_AFTER_DEATH
                      : allowed_after_hidden[certainty].output;
    if (certainty == MENTION || episode->output_since > allowed ||
        episode->detail_since > allowed_after_hidden[certainty].detail)
        return false;
    if (episode->echoed_cause == CAUSE_SIGNAL && !is_strong(episode->best) &&
        may_kill_its_own(context))
        return false;
    if (certainty != FATAL && (context->worked_on || episode->work_followed))
        return false;
    if ((certainty != FATAL || episode->unverified) && context->programs_ended_well)
        return false;
    /* Scripts probe for optional software with commands that may fail, and then do their work. */
    bool may_be_probe = episode->best.rank == RANK_SETUP || certainty == SUSPECT ||
                        (episode->unverified && episode->best.cause == CAUSE_MODULE);
    bool is_of_failed_program = context->program_failed && episode->best.rank != RANK_SETUP &&
                                episode->best.cause != CAUSE_COMMAND_NOT_FOUND;
    return episode->echoed || is_of_failed_program || !may_be_probe || !context->did_work;
}

/* What a program says when it is run in another environment than was meant. */
static bool lacks_software(enum cause cause, const char *text, struct log_span span)
{
    struct log_line line;
    log_line_read(&line, text + span.offset, span.length);
    return cause == CAUSE_MODULE || cause == CAUSE_COMMAND_NOT_FOUND || cause == CAUSE_LIBRARY ||
           after_prefix(line.text, "SyntaxError") || after_prefix(line.text, "ImportError") ||
           strstr(line.text, ": can't open file ") || strstr(line.text, "No such file or dir");
}

/* What programs print after this is their answer to being stopped. */
static bool tells_of_cut_off(const char *text)
{
    return strstr(text, " CANCELLED AT ") && (strstr(text, "*** JOB ") || strstr(text, " DUE TO "));
}

/* Where the line that ends at `end`, with its newline, starts. */
static size_t line_before(const char *text, size_t end)
{
    const char *newline = memrchr(text, '\n', end - 1);
    return newline ? (size_t)(newline - text) + 1 : 0;
}

/* Most jobs are healthy, and their last few lines show it: more follows any error than may. */
static bool ends_calmly(const char *text, size_t first, size_t end)
{
    for (int output = 0, said = 0; end > first && output <= OUTPUT_AFTER_FATAL &&
                                   said <= DETAIL_AFTER_ANY + OUTPUT_AFTER_FATAL;) {
        size_t start = line_before(text, end), next = start;
        struct log_span span;
        struct log_line line;
        log_next_line(text, end, &next, &span);
        log_line_read(&line, text + span.offset, span.length);
        if (log_line_match(&line).rank > RANK_NOISE || python_is_frame(line.text) ||
            strstr(line.text, "Traceback ("))
            return false;
        enum line_kind kind = log_line_kind(&line);
        output += kind == LINE_OUTPUT || kind == LINE_PROGRESS;
        said += kind != LINE_BLANK;
        end = start;
    }
    return true;
}

struct log_finding log_scan(const char *text, size_t length, const struct log_context *context)
{
    size_t first = length;
    for (int lines = 0; first > 0 && lines < SCAN_MAX_LINES; lines++)
        first = line_before(text, first);
    if (!context->failed && !context->cut_off && ends_calmly(text, first, length))
        return (struct log_finding){0};

    struct scanner scanner = {.context = context};
    struct log_span span;
    for (size_t start = first; log_next_line(text, length, &start, &span);) {
        struct log_line line;
        log_line_read(&line, text + span.offset, span.length);
        if (context->cut_off && tells_of_cut_off(line.text))
            break;
        scan_line(&scanner, &line, span);
    }

    const struct episode *episode = &scanner.episode;
    if (!(context->failed ? explains_failure : shows_hidden_failure)(episode, context))
        return (struct log_finding){0};
    enum cause cause = episode->best.cause ? episode->best.cause : episode->echoed_cause;
    /* A program that has said what is wrong aborts through MPI, which is not at fault. */
    if (cause == CAUSE_MPI && !episode->best.cause && episode->best.rank >= RANK_MESSAGE)
        cause = CAUSE_EXCEPTION;
    if (scanner.setup.line.length && lacks_software(cause, text, episode->line))
        return scanner.setup;
    return (struct log_finding){cause, episode->best.rank, episode->line};
}
