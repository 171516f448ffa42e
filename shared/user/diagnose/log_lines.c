/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_lines.h"

#include <ctype.h>

#include "shared/core/util/base.h"

#define DIGITS "0123456789"
#define ADDRESS_DIGITS 16
#define SENTENCE_WORDS 6
#define WARNING_LABEL_WORDS 6

/* clang-format off */
static const char *const recovery_words[] = {
    "retry", "restarting", "resuming", "falling back", "fall back", "fallback", "continuing",
    "carrying on", "recovered", "recovering", "harmless",
    "non-fatal", "will use", "using default", "defaulting", "trying again", NULL};
static const char *const omission_words[] = {"skipping", "skipped", "ignor", NULL};
/* These tell of a recovery only in a line that is no error itself. */
static const char *const recovery_hints[] = {
    "retries", "retried", "trying", "attempt", "handled", "caught", "as expected", "is expected",
    "expected fail", "optional", "instead", NULL};
static const char *const progress_words[] = {
    "epoch 9", "epoch 0", "step 9", "iter", "batch 9", "loss ", "processed ", "processing ",
    "saved ", "wrote ", NULL};
static const char *const success_words[] = {
    "success", "succeeded ", "normal termination ", "terminated normally ", NULL};
static const char *const help_words[] = {
    "please ", "see ", "try ", "usage ", "help", "http", "documentation ", "manual ", "hint ",
    "solution ", "make sure ", "you ", "your ", "for more ", "for further ", "for debugging ",
    "consider ", "possible ", "website ", "to enable ", "stacktrace ", "backtrace ", "stack trace ",
    "core dumped ", "in expression starting ", "notice ", NULL};
static const char *const farewell_words[] = {
    "done", "finish", "complet", "end", "exit", "job", "elapsed", "runtime", "took", "clean",
    "copying", "bye", "status", "utc ", "mon ", "tue ", "wed ", "thu ", "fri ", "sat ", "sun ",
    "shutting", "removing", "deleting", "duration ", "epilog", NULL};
/* The labels of what `time`, seff and sites' epilogs print. */
static const char *const summary_openings[] = {
    "real ", "user", "sys ", "cpu", "mem", "node", "cores ", "partition ", "cluster ", "state ",
    "account ", "wall", "start", "submit", "resources ", "queue ", "qos ", "max ", "total time ",
    "name ", "requested ", "used ", "billing ", "work dir", "gpu", NULL};
static const char *const silent_prefixes[] = {
    "\t... ", "Calls: ", "+ ", "++ ", "wandb:", "frame #", "Image              PC",
    "Traceback (most", "During handling of the above", "The above exception was", NULL};
/* clang-format on */

/* "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT", where newer releases put "[TIME]" first. */
size_t log_find_notice(const char *text, size_t length)
{
    static const char *const openings[] = {"srun: Job step aborted", "slurmstepd"};
    const char *start = memmem(text, length, openings[0], strlen(openings[0]));
    const char *stars = memmem(text, length, " error: *** ", strlen(" error: *** "));
    if (!start && stars && stars > text)
        start = stars[-1] == ']'
                    ? memrchr(text, '[', (size_t)(stars - text))
                    : memmem(text, (size_t)(stars - text), openings[1], strlen(openings[1]));
    return start ? (size_t)(start - text) : length;
}

/* A progress bar redraws its line after a carriage return, and an error may follow the last. */
bool log_next_line(const char *text, size_t length, size_t *start, struct log_span *line)
{
    if (*start >= length)
        return false;
    const char *newline = memchr(text + *start, '\n', length - *start);
    size_t from = *start, end = newline ? (size_t)(newline - text) : length;
    *start = end + 1;
    size_t notice = from + log_find_notice(text + from, end - from);
    if (notice > from && notice < end)
        *start = end = notice;
    while (end > from && text[end - 1] == '\r')
        end--;
    const char *redraw = memrchr(text + from, '\r', end - from);
    if (redraw)
        from = (size_t)(redraw - text) + 1;
    *line = (struct log_span){from, end - from};
    return true;
}

static const char *after_digits(const char *text, const char *closing)
{
    size_t count = text ? strspn(text, DIGITS ",") : 0;
    return count ? after_prefix(text + count, closing) : NULL;
}

/* Those of srun, torchrun, mpirun, and of Ray's and vLLM's workers and logger. */
static const char *without_label(const char *line)
{
    const char *after = after_digits(line + strspn(line, " "), ": ");
    if (after)
        line = after;
    if ((after = after_digits(after_prefix(line, "[rank"), "]: ")) ||
        (after = after_digits(after_prefix(line, "[default"), "]:")) ||
        (after = after_digits(after_prefix(line, "["), "]<stderr>:")) ||
        (after = after_digits(after_prefix(line, "["), "]<stdout>:")))
        return after;
    if (*line == '(' && (after = strstr(line, " pid=")) && (after = strstr(after, ") ")))
        line = after + strlen(") ");
    if (after_prefix(line, "ERROR ") && (after = strstr(line, ".py:")) &&
        (after = after_digits(after + strlen(".py:"), "] ")))
        return after;
    /* Python draws a margin beside the traceback of a group of exceptions. */
    if ((after = after_prefix(line, "  | ")) || (after = after_prefix(line, "  + ")))
        return after;
    return line;
}

void log_line_read(struct log_line *line, const char *bytes, size_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < length && kept < LOG_LINE_MAX_BYTES; i++) {
        if (bytes[i] == '\033' && i + 1 < length && bytes[i + 1] == '[') {
            for (i += 2; i < length && bytes[i] >= ' ' && bytes[i] < '@';)
                i++;
        } else if (bytes[i] && bytes[i] != '\b' && bytes[i] != '\a') {
            line->buffer[kept++] = bytes[i];
        }
    }
    line->buffer[kept] = '\0';
    line->text = without_label(line->buffer);
    words_of_line(&line->words, line->text);
}

static bool has_prefix(const char *line, const char *const prefixes[])
{
    for (; *prefixes; prefixes++)
        if (after_prefix(line, *prefixes))
            return true;
    return false;
}

/* Most runtimes give each frame's address, and Julia its number and then its place. */
static bool is_stack_frame(const char *line)
{
    const char *text = line + strspn(line, " \t");
    const char *function = after_digits(after_prefix(text, "["), "] ");
    if (text > line && (after_prefix(text, "@ ") || after_prefix(text, "at ") ||
                        (function && isalpha((unsigned char)*function))))
        return true;
    const char *place = after_prefix(text + strcspn(text, " "), " at ");
    if ((place && strchr("/.", *place) && !isupper((unsigned char)*text)) ||
        after_prefix(line, "unknown function (ip"))
        return true;
    const char *padded = strstr(line, " 0000");
    if (padded && strspn(padded + 1, DIGITS "ABCDEF") == ADDRESS_DIGITS)
        return true;
    return strstr(line, "[0x") || (strstr(line, " 0x0000") && !strchr(line, '=')) ||
           (*line == '[' && (strstr(line, "] *** ") || strstr(line, "] Signal") ||
                             strstr(line, "] Failing at address")));
}

bool log_line_is_slurms(const struct log_line *line)
{
    return after_prefix(line->text, "srun: ") || after_prefix(line->text, "slurmstepd") ||
           strstr(line->text, " CANCELLED AT ");
}

bool log_line_says_something(const struct log_line *line)
{
    const char *text = line->text;
    return text[strspn(text, " \t-=*_#\"{}%!~^|+")] && !has_prefix(text, silent_prefixes) &&
           !log_line_is_slurms(line) && !is_stack_frame(text);
}

/* "0 errors ignored" tells of none. */
static bool tells_of_omission(const struct log_line *line)
{
    return words_have(&line->words, omission_words) && !after_prefix(line->text, "0 ");
}

enum line_kind log_line_kind(const struct log_line *line)
{
    const char *text = line->text;
    const struct words *words = &line->words;
    if (!log_line_says_something(line) || *text == '#')
        return LINE_BLANK;
    size_t indent = strspn(text, " \t");
    /* Fortran indents the numbers that it prints, too. */
    if (indent > 0 && words_have(words, success_words))
        return LINE_SUCCESS;
    if (indent > 0)
        return isdigit((unsigned char)text[indent]) ? LINE_OUTPUT : LINE_DETAIL;
    if (words_have(words, help_words))
        return LINE_DETAIL;
    if (words_have(words, recovery_words))
        return LINE_RECOVERY;
    if (log_line_is_warning(line))
        return tells_of_omission(line) ? LINE_OMISSION : LINE_DETAIL;
    if (tells_of_omission(line) || words_have(words, recovery_hints))
        return LINE_RECOVERY;
    if (words_have(words, progress_words))
        return LINE_PROGRESS;
    if (words_have(words, success_words))
        return LINE_SUCCESS;
    if (words_have(words, farewell_words) || words_open_with(words, summary_openings, 1))
        return LINE_DETAIL;
    return words->count >= SENTENCE_WORDS && isalpha((unsigned char)*text) ? LINE_PROSE
                                                                           : LINE_OUTPUT;
}

bool log_line_is_warning(const struct log_line *line)
{
    static const char *const labels[] = {"warn", NULL};
    return words_open_with(&line->words, labels, WARNING_LABEL_WORDS) ||
           strstr(line->text, "Warning: ") || strstr(line->text, "warnings.warn(") ||
           strstr(line->text, ": W ") || after_digits(after_prefix(line->text, "W"), " ") ||
           (after_prefix(line->text, "In ") && !strstr(line->text, ": Error ")) ||
           (after_prefix(line->text, "[W") && !isalpha((unsigned char)line->text[2]));
}

bool log_line_tells_of_recovery(const struct log_line *line)
{
    return words_have(&line->words, recovery_words) || tells_of_omission(line);
}

bool log_line_opens_receipt(const struct log_line *line)
{
    return after_prefix(line->text, "-- sreceipt ");
}

bool log_line_closes_receipt(const struct log_line *line)
{
    return after_prefix(line->text, "-- more: sreceipt ");
}
