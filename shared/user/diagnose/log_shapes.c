/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_shapes.h"

#include <ctype.h>
#include <stdlib.h>

#include "shared/core/util/base.h"
#include "shared/core/util/text.h"

/* clang-format off */
static const char *const fatal_phrases[] = {
    "fatal error ", "fatal exception ", "unrecoverable ", "unhandled exception", "uncaught exception",
    "error termination ", "abnormal termination ", "terminated abnormally ", "run terminated ", "ended abnormally ",
    "exiting because ", "exiting due to ", "exiting with error", "aborting the ", "aborting due ",
    "emergency stop ", "segmentation violation ", NULL};
static const char *const stopping_phrases[] = {
    "exiting ", "abort", "stopping ", "stopped ", "terminating ", "quitting ", "giving up ", NULL};
static const char *const error_phrases[] = {
    "error occur", "error has occur", "error was encountered ", "error encountered ",
    "encountered an error ", "unexpected error ", "internal error ", "syntax error ",
    "exception occur", "assertion failed ", "check failed ", NULL};
static const char *const error_openings[] = {
    "error in ", "error at ", "error on ", "error while ", "error when ", "error during ",
    "error from ", "error for ", "error with ", "error detected ", "error found ", NULL};
static const char *const complaint_phrases[] = {
    "no such ", "not found ", "cannot ", "can't ", "can not ", "could not ", "couldn't ",
    "unable to ", "failed ", "fail to ", "does not exist ", "doesn't exist ", "not exist ",
    "invalid ", "unrecognized ", "unrecognised ", "unknown option ", "unknown command ",
    "illegal ", "denied ", "not permitted ", "not a directory ", "is a directory ",
    "read-only file system ", "stale file handle ", "connection refused ", "timed out ",
    "out of memory ", "not enough ", "insufficient ", "undefined ", "unexpected end ",
    "truncated file ", "is required ", "must be ", "too many ", "too large ", "aborting ",
    "impossible ", "not achieved ", NULL};
static const char *const echo_phrases[] = {
    "exit code 9 ", "exitcode 9 ", "exit status 9 ", "exited with 9 ", "with code 9 ",
    "with status 9 ", "return code 9 ", "returncode 9 ", "non-zero exit ", "non-zero status ",
    "nonzero exit ", "returned 9 exit ", "see above ", "cause above ", "error above ", "errors above ", "look above ",
    "logs above ", "see the above ", "see previous ", "exited unexpectedly ", "died unexpectedly ",
    "terminated abruptly ", "terminated with signal ", "closed by peer ", "reset by peer ", NULL};
static const char *const denials[] = {
    "no error", "without error", "non-fatal ", "failed 0 ", "errors 0 ", "error none ",
    "cannot reject ", "failed to reject ", "fail to reject ", NULL};
static const char *const levels_below_error[] = {"info ", "debug ", "note ", "notice ", "if ", NULL};
/* Scripts tidy up and look around with these, and do not mind if they fail. */
static const char *const housekeepers[] = {
    "rm: ", "rmdir: ", "kill: ", "ls: ", "du: ", "find: ", "which: ", "chmod: ", "chown: ", "chgrp: ", "ln: ",
    "stty: ", "tput: ", "tset: ", "ulimit: ", "unalias: ", "manpath: ", "id: ", "df: ", "fusermount: ", NULL};
static const char *const headings[] = {
    "FATAL ERROR: (", "IO ERROR: (", "FATAL CALLED FROM FILE", "[ABORT]", "- Error Message -",
    "terminate called after throwing ", "occurred during initialization of VM"};
/* A line with no other word than these says that something failed, and not what. */
static const char stock_words[] =
    " a an the with has have was is in at of to by due and error errors fatal failed failure exit"
    " exiting exited abort aborted aborting stop stopped stopping terminated terminating occurred"
    " job run program script process execution task step command pipeline now code status"
    " jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun ";
/* clang-format on */

#define LEVEL_WORDS 3 /* a logger's level comes this early, after a day and a month at most */
#define SHORT_LINE_WORDS 4

static bool is_identifier_char(char c)
{
    return isalnum((unsigned char)c) || (c && strchr("_/.", c));
}

/* "Mean squared error: 0.02" and "Error in the norm = 1e-9" are results. */
static bool is_measurement(const char *after_error)
{
    const char *sign = after_error + strcspn(after_error, ":=");
    char *end = NULL;
    if (!*sign || strstr(after_error, "line "))
        return false;
    bool is_zero = strtod(sign + 1, &end) == 0 && *end == ' ';
    bool has_fortrans_exponent = *end == 'D' && end[1] && strchr("+-", end[1]);
    if (end == sign + 1 || (isalpha((unsigned char)*end) && !has_fortrans_exponent))
        return false;
    return *sign == '=' || is_zero || !*end || *end == '%' ||
           memchr(sign, '.', (size_t)(end - sign));
}

/* No word, or only a program's name and a colon, stands between a line's stamps and `at`. */
static bool opens_message(const char *line, const char *at)
{
    while (at > line && at[-1] == ' ')
        at--;
    return at == line || !isalpha((unsigned char)at[-1]);
}

static bool is_verb(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz");
    return length > strlen("ing") && after_prefix(text + length - strlen("ing"), "ing");
}

/* Whether the word at `at` labels the line, as in "tool: error: ...", "[ERROR] ..." and "Error
 * reading ...". */
static bool is_label(const char *line, const char *at, size_t length)
{
    const char *after = at + length, *next = after + strspn(after, " ");
    if (at - line > 2 && (after_prefix(at - 2, ":\"") || at[-1] == '=') && strstr(line, "level"))
        return !is_identifier_char(*after);
    if ((at > line && (is_identifier_char(at[-1]) || at[-1] == '-')) ||
        is_identifier_char(*after) || *next == '=' || is_measurement(after))
        return false;
    bool is_capitals = isupper((unsigned char)at[1]);
    if (*next && strchr(":!]", *next)) {
        const char *message = next + 1 + strspn(next + 1, " ");
        bool names_a_file = *message == '/' && !strchr(message, ' ');
        bool ends_a_phrase = !opens_message(line, at) && !is_capitals;
        return !names_a_file && !(ends_a_phrase && !strpbrk(message, "aiou"));
    }
    if (!opens_message(line, at))
        return is_capitals && strpbrk(after, "aeiou");
    if (is_capitals)
        return strpbrk(after, "aiou:!") || !*next || (at == line && isalpha((unsigned char)*next));
    return is_verb(next) || *next == '(' || *next == '-' ||
           (isdigit((unsigned char)*next) && strchr(next, ':'));
}

static const char *find_label(const char *line, const char *word)
{
    for (const char *at = line; (at = strcasestr(at, word)); at++)
        if (is_label(line, at, strlen(word)))
            return at;
    return NULL;
}

/* Programs print the exceptions that they catch in this form too. */
static bool names_exception(const char *line)
{
    static const char *const endings[] = {"Error:", "Exception:", "Exception in "};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const char *at = strstr(line, endings[i]);
        if (at && at > line && isalpha((unsigned char)at[-1]) && !is_measurement(at))
            return true;
    }
    return after_prefix(line, "Exception: ") ||
           (after_prefix(line, "Error ") && strstr(line, " : "));
}

static bool declares_error(const char *line, const struct words *words)
{
    const char *at = strcasestr(line, "error");
    if (at && (find_label(line, "error") || (words_open_with(words, error_openings, 2) &&
                                             opens_message(line, at) && !is_measurement(at))))
        return true;
    return words_have(words, error_phrases) || strstr(line, "[E::") ||
           find_label(line, "critical") || find_label(line, "severe");
}

static bool declares_death(const char *line, const struct words *words)
{
    /* MATLAB puts braces around the error that stops it. */
    bool is_matlabs = *line == '{' && isupper((unsigned char)line[1]) &&
                      line[1 + strcspn(line + 1, " :=,")] == ' ' && !strchr(line, '}');
    return is_matlabs || words_have(words, fatal_phrases) || find_label(line, "fatal") ||
           find_label(line, "abort") || find_label(line, "panic");
}

/* Unix tools complain as "tool: what went wrong" or "[function] what went wrong". */
static bool opens_with_name(const char *line)
{
    const char *colon = strstr(line, ": ");
    int spaces = 0;
    for (const char *at = line; colon && at < colon; at++)
        spaces += *at == ' ';
    bool is_a_word = isupper((unsigned char)*line) && islower((unsigned char)line[1]);
    return (colon && spaces <= 1 && !is_a_word) ||
           (*line == '[' && isalpha((unsigned char)line[1]));
}

/* Its name may come with its path, or after the shell's own. */
static bool is_housekeepers(const char *line)
{
    for (const char *const *name = housekeepers; *name; name++) {
        const char *at = strstr(line, *name);
        if (at && (at == line || at[-1] == '/' || (at - line > 1 && at[-2] == ':')))
            return true;
    }
    return false;
}

static bool is_innocent(const char *line, const struct words *words)
{
    bool is_traced_command = *line == '+';
    bool is_cmakes_probe = after_prefix(line, "-- ") && !strstr(line, "rror");
    bool found_none_to_keep =
        (after_prefix(line, "cp: ") || after_prefix(line, "mv: ")) && strchr(line, '*');
    bool is_count = ends_with(words->text, strlen(words->text), " 9 ") && is_measurement(line) &&
                    !strstr(line, "rror");
    return is_traced_command || is_cmakes_probe || found_none_to_keep ||
           (is_count && !words_have(words, echo_phrases)) || words_have(words, denials) ||
           strstr(words->text, " 0 failed ") || strstr(words->text, " 0 error") ||
           strstr(line, ": File exists") || is_housekeepers(line);
}

bool shape_is_heading(const char *line)
{
    struct words words;
    words_of_line(&words, line);
    const char *colon = strrchr(line, ':');
    if (colon && !colon[1 + strspn(colon + 1, " ")])
        return true;
    bool names_only_a_place =
        strcasestr(line, "error") && words.count <= 2 * SHORT_LINE_WORDS &&
        (strstr(words.text, " in file _ at line 9 ") || (strstr(words.text, " error using ")));
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        if (strstr(line, headings[i]))
            return true;
    return names_only_a_place;
}

bool shape_is_echo(const char *line, const struct words *words)
{
    if (words_have(words, echo_phrases))
        return true;
    bool says_only_that = words_are_among(words, stock_words) && !strchr(words->text, '_');
    if (words->count <= SHORT_LINE_WORDS && ends_with(words->text, strlen(words->text), " failed "))
        says_only_that |= !opens_with_name(line) || find_label(line, "error");
    says_only_that |= ends_with(line, strlen(line), " FATAL");
    return words->count && says_only_that && !shape_is_heading(line);
}

static struct line_match match_of(enum rank rank, enum certainty certainty)
{
    return (struct line_match){rank, CAUSE_NONE, certainty};
}

static struct line_match plain_shape(const char *line, const struct words *words)
{
    if (declares_death(line, words))
        return match_of(RANK_ERROR, FATAL);
    if (names_exception(line) && !after_prefix(line, "ERROR: "))
        return match_of(RANK_MESSAGE, MENTION);
    bool stops = words_have(words, stopping_phrases);
    if (declares_error(line, words))
        return stops ? match_of(RANK_ERROR, FATAL) : match_of(RANK_MESSAGE, DECLARED);
    if (words_open_with(words, levels_below_error, LEVEL_WORDS))
        return match_of(RANK_NONE, MENTION);
    if (!words_have(words, complaint_phrases)) {
        bool speaks_of_one = strstr(words->text, " error ") && opens_with_name(line) &&
                             !is_measurement(strcasestr(line, "error"));
        return match_of(speaks_of_one ? RANK_COMPLAINT : RANK_NONE, MENTION);
    }
    if (stops)
        return match_of(RANK_MESSAGE, DECLARED);
    static const char *const openings[] = {"cannot ",    "can't ",     "could not ", "couldn't ",
                                           "unable to ", "failed to ", NULL};
    bool is_direct = opens_with_name(line) || words_open_with(words, openings, 1);
    return match_of(RANK_COMPLAINT, is_direct ? SUSPECT : MENTION);
}

struct line_match shape_match(const char *line, const struct words *words)
{
    static const char *const failure_words[] = {"fail", "error", NULL};
    struct line_match match = plain_shape(line, words);
    if (match.rank == RANK_NONE && !words_have(words, echo_phrases))
        return match;
    if (is_innocent(line, words))
        return match_of(RANK_NONE, MENTION);
    if (!shape_is_echo(line, words))
        return match;
    bool says_failed = words_have(words, failure_words) && match.certainty < DECLARED;
    return match_of(RANK_ECHO, says_failed ? DECLARED : match.certainty);
}
