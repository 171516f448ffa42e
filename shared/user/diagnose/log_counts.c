/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/log_counts.h"

#include <ctype.h>

#include "shared/core/util/base.h"
#include "shared/core/util/units.h"

#define DIGITS "0123456789"
#define BETWEEN_WORDS " \t:=#[(|*'\"<>])"
#define MAX_DIGITS 15
#define TITLE_WORDS 2
#define FIRST_YEAR 1850
#define LAST_YEAR 2100

/* clang-format off */
static const char *const pass_words[] = {
    "epoch", "ep ", "fold ", "stage ", "phase ", "round ", "trial ", "run ", "rep ", "replicate ",
    "repeat ", "repetition ", "seed ", "pass ", "cycle ", "generation ", "experiment ", NULL};
static const char *const work_words[] = {
    "step", "timestep", "iter", "it ", "batch", "progress", "done", "complet", "finished",
    "processed", "processing", "sample", "frame", "file", "chunk", "item", "episode", "update", NULL};
/* A bar with such a title is not that of the main work. */
static const char *const aside_words[] = {
    "loading", "download", "fetching", "map ", "tokeniz", "compiling", "warm", "sanity", "valid",
    "eval", "saving", NULL};
/* These rise towards a total too, but the work does not end there. */
static const char *const other_words[] = {
    "acc ", "accura", "correct", "score", "top", "precision", "recall", "loss", "error", "fail",
    "retr", "try ", "attempt", "patience", "counter", "mem", "ram ", "heap", "disk", "quota", "usage",
    "used", "util", "load ", "cpu", "gpu", "rank", "thread", "worker", "node", "kb ", "mb ", "gb ",
    "kib ", "mib ", "gib ", NULL};
/* In a line with one of these, the total is where a solver gives up. */
static const char *const solver_words[] = {"residual", "converg", "tolerance", "tol ", "max iter", NULL};
static const char *const bars[] = {"\u2588", "\u2501", "###", "==>", "[>.", "[=", "[...", "%|", NULL};
/* A transfer comes before the work or after it. The dots are wget's. */
static const char *const transfers[] = {"B/s", " .......... ", NULL};
/* clang-format on */

/* Moves past a number such as "1,200" or "45.5". */
static bool take_number(const char **at, double *number)
{
    const char *text = *at;
    int digits = 0;
    for (*number = 0; isdigit((unsigned char)*text); digits++) {
        *number = *number * 10 + (*text++ - '0');
        text += *text == ',' && strspn(text + 1, DIGITS) == 3;
    }
    if (*text == '.' && isdigit((unsigned char)text[1]))
        for (double place = 1; isdigit((unsigned char)*++text);)
            *number += (*text - '0') * (place /= 10);
    *at = text;
    return digits > 0 && digits <= MAX_DIGITS;
}

static bool is_inside_word(const char *text, const char *at)
{
    if (at == text)
        return false;
    bool follows_digit = at > text + 1 && isdigit((unsigned char)at[-2]);
    bool follows_dots = at > text + 1 && at[-2] == '.';
    return isalnum((unsigned char)at[-1]) || strchr("/_", at[-1]) ||
           (at[-1] == '.' && !follows_dots) || (strchr(":-", at[-1]) && follows_digit);
}

static bool word_goes_on(const char *at)
{
    return isalnum((unsigned char)*at) || *at == '/' || *at == '_' ||
           ((*at == '.' || *at == '-') && isalnum((unsigned char)at[1])) ||
           (*at == ':' && isdigit((unsigned char)at[1]));
}

/* Moves past the number at *at, and past its total or percent sign if it has one. */
static bool take_count(const char **at, struct log_count *count)
{
    if (!take_number(at, &count->done))
        return false;
    const char *next = *at + strspn(*at, " "), *total;
    if (*next == '%') {
        *at = next + 1;
        count->is_percent = true;
        count->total = 100;
    } else if ((total = after_prefix(next, "/")) || (total = after_prefix(next, "of ")) ||
               (total = after_prefix(next, "out of "))) {
        *at = total + strspn(total, " ");
        if (!take_number(at, &count->total) || word_goes_on(*at))
            return false;
    }
    return count->total > 1 && count->done <= count->total;
}

static bool is_one_of(const char *word, size_t length, const char *const list[])
{
    struct words words = {" ", (int)length};
    for (size_t i = 0; i < length && i < sizeof words.text - 3; i++) {
        words.text[i + 1] = (char)(word[i] == '_' ? ' ' : tolower((unsigned char)word[i]));
        words.text[i + 2] = ' ';
    }
    return words_have(&words, list);
}

static bool is_letter(char byte)
{
    return isalpha((unsigned char)byte) || byte == '_';
}

static bool follows_word(const char *text, const char *at, const char *const list[])
{
    while (at > text && strchr(BETWEEN_WORDS, at[-1]))
        at--;
    const char *word = at;
    while (word > text && is_letter(word[-1]))
        word--;
    return is_one_of(word, (size_t)(at - word), list);
}

/* In "3/10 loss: 0.5" the word is the next number's. */
static bool precedes_word(const char *at, const char *const list[])
{
    const char *word = at + strspn(at, " )"), *end = word;
    while (is_letter(*end))
        end++;
    return !isdigit((unsigned char)end[strspn(end, " :=")]) &&
           is_one_of(word, (size_t)(end - word), list);
}

static bool has_any(const char *text, const char *const signs[])
{
    for (const char *const *sign = signs; *sign; sign++)
        if (strstr(text, *sign))
            return true;
    return false;
}

/* "1:02:03" or "02:03". */
static maybe_int take_clock(const char **at)
{
    maybe_int seconds = units_take_count(at);
    for (int fields = 1; seconds.known && seconds.value < INT32_MAX && **at == ':'; fields++) {
        ++*at;
        seconds.value = seconds.value * 60 + min(59, units_take_count(at).value);
        if (**at != ':' || fields == 2)
            return seconds;
    }
    return UNKNOWN_INT;
}

/* tqdm's "[01:02<03:04", which many others copy. */
static void read_clocks(struct log_count *count, const char *at)
{
    at = strchr(at, '[');
    if (!at)
        return;
    at++;
    maybe_int clock_s = take_clock(&at);
    if (clock_s.known && *at++ == '<') {
        count->clock_s = clock_s;
        count->left_s = take_clock(&at);
    }
}

/* False if the count from `start` to `end` is of something other than work. */
static bool classify(struct log_count *count, const char *text, const char *start, const char *end)
{
    if (follows_word(text, start, pass_words) && !count->is_percent) {
        count->kind = COUNT_PASSES;
        return true;
    }
    read_clocks(count, end);
    if (!count->clock_s.known &&
        (follows_word(text, start, other_words) || precedes_word(end, other_words)))
        return false;
    if (precedes_word(end, pass_words) && !count->is_percent)
        count->kind = COUNT_PASSES;
    else if (count->clock_s.known || has_any(text, bars) || follows_word(text, start, work_words) ||
             precedes_word(end, work_words))
        count->kind = COUNT_WORK;
    bool may_be_month =
        count->done <= 12 && count->total >= FIRST_YEAR && count->total <= LAST_YEAR;
    return count->kind != COUNT_BARE || !may_be_month;
}

static bool is_ceiling(const struct log_line *line, const char *start)
{
    return follows_word(line->text, start, (const char *const[]){"iter", "it ", NULL}) &&
           words_have(&line->words, solver_words);
}

/* A percentage beside a fraction says the same less exactly, or is of something else. */
static size_t without_percentages(struct log_count counts[], size_t count)
{
    size_t kept = 0;
    bool has_fraction = false;
    for (size_t i = 0; i < count; i++)
        has_fraction |= !counts[i].is_percent && counts[i].kind != COUNT_PASSES;
    for (size_t i = 0; i < count; i++)
        if (!counts[i].is_percent || !has_fraction)
            counts[kept++] = counts[i];
    return kept;
}

size_t log_line_counts(const struct log_line *line, struct log_count counts[LOG_MAX_COUNTS])
{
    const char *text = line->text;
    size_t found = 0;
    bool follows_other = false;
    bool is_of_part =
        has_any(text, transfers) ||
        (strstr(text, "%|") && words_open_with(&line->words, aside_words, TITLE_WORDS));
    for (const char *at = text; found < LOG_MAX_COUNTS && *(at += strcspn(at, DIGITS));) {
        const char *start = at;
        struct log_count count = {.is_of_part = is_of_part};
        if (!take_count(&at, &count))
            is_of_part |= count.total <= 0 && follows_word(text, start, pass_words);
        else if (is_inside_word(text, start) || (follows_other && count.is_percent))
            continue;
        else if (!is_ceiling(line, start) && classify(&count, text, start, at))
            counts[found++] = count;
        else
            follows_other = true;
    }
    return without_percentages(counts, found);
}
