/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/submit/submit.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "plugin/slurm/submit/ask.h"
#include "plugin/slurm/submit/sbatch.h"
#include "shared/core/capture/fingerprint.h"
#include "shared/core/config/settings.h"

#define MODE_VARIABLE "SRECEIPT_FIT"
#define HINT_VARIABLE "SRECEIPT_HINT"
/* sbatch keeps --fit here for a job's next component, and leaves it in the job's environment. */
#define OPTION_VARIABLE "SLURM_SPANK__SLURM_SPANK_OPTION_sreceipt_fit"
/* What it writes there for an option that had no value. */
#define NO_VALUE "(null)"

static const struct mode_word {
    const char *word;
    enum fit_mode mode;
} mode_words[] = {
    {"mem", FIT_MEMORY}, {"memory", FIT_MEMORY}, {"1", FIT_MEMORY},  {"on", FIT_MEMORY},
    {"yes", FIT_MEMORY}, {"true", FIT_MEMORY},   {"all", FIT_ALL},   {"off", FIT_OFF},
    {"0", FIT_OFF},      {"no", FIT_OFF},        {"false", FIT_OFF}, {"", FIT_OFF},
};

static const struct mode_word *chosen_by_option;

/* An option that was set, for undo_for_next_component. */
static struct lowered {
    const char *name; /* NULL unless it was lowered */
    const char *typed;
    const char *fitted;
} lowered[2];

static const struct mode_word *find_mode(const char *word)
{
    for (size_t i = 0; word && i < COUNT_OF(mode_words); i++)
        if (strcasecmp(word, mode_words[i].word) == 0)
            return &mode_words[i];
    return NULL;
}

static int take_option(int value, const char *text, int remote)
{
    (void)value;
    if (remote)
        return 0;
    chosen_by_option = find_mode(text && *text && !text_is(text, NO_VALUE) ? text : "mem");
    if (chosen_by_option)
        return 0;
    slurm_error("--fit takes mem, all or off");
    return -1;
}

/* sbatch passes its plugins' options on to slurmstepd, which must know them too. */
void submit_register_option(spank_t spank)
{
    static struct spank_option option = {
        .name = "fit",
        .arginfo = "mem|all|off",
        .usage = "lower the memory to what this work's past runs need; with all, the time too",
        .has_arg = 2,
        .cb = take_option,
    };
    bool submits =
        spank_context() == S_CTX_ALLOCATOR && !strstr(program_invocation_short_name, "salloc");
    /* The option is for one job, and not for those that it submits. */
    if (submits)
        unsetenv(OPTION_VARIABLE);
    if (submits || spank_context() == S_CTX_REMOTE)
        spank_option_register(spank, &option);
}

/* Programs that call sbatch parse what it prints, some of them from both streams together. */
static bool person_is_watching(void)
{
    return isatty(STDERR_FILENO) && !sbatch_option_is_set("parsable") &&
           !sbatch_option_is_set("quiet");
}

static void say(const char *line)
{
    fprintf(stderr, "sreceipt: %s\n", line);
}

static enum fit_mode chosen_mode(bool speaks)
{
    const char *variable = getenv(MODE_VARIABLE);
    const struct mode_word *chosen = chosen_by_option ? chosen_by_option : find_mode(variable);
    if (!chosen && variable && speaks)
        say(MODE_VARIABLE " is ignored: it takes mem, all or off");
    return chosen ? chosen->mode : FIT_OFF;
}

static struct lowered lower(const struct change *change, const char *variable)
{
    const char *name = change->option, *typed = *name ? sbatch_option(name) : NULL;
    if (!typed || !sbatch_option_set(name, change->value.text))
        return (struct lowered){0};
    struct short_text digits;
    snprintf(digits.text, sizeof digits.text, "%" PRId64, change->typed.value);
    setenv(variable, digits.text, true);
    return (struct lowered){name, typed, sbatch_option(name)};
}

static void apply(const struct answer *answer, bool speaks)
{
    lowered[0] = lower(&answer->memory, TYPED_MEM_VARIABLE);
    lowered[1] = lower(&answer->time, TYPED_TIME_VARIABLE);
    if (*answer->line && speaks)
        say(answer->line);
}

/* A component of a heterogeneous job starts from the request of the one before it. sreceipt-fit
 * leaves such a job alone, but cannot tell that a script on standard input is one. */
static void undo_for_next_component(void)
{
    for (size_t i = 0; i < COUNT_OF(lowered); i++) {
        struct lowered *option = &lowered[i];
        if (option->name && text_is(sbatch_option(option->name), option->fitted))
            sbatch_option_set(option->name, option->typed);
        option->name = NULL;
    }
}

/* sbatch gives the option as "B:USR1@90", and leaves out "@60". */
static void note_warning(void)
{
    const char *signal = sbatch_option_is_set("signal") ? sbatch_option("signal") : NULL;
    const char *at = signal ? strchr(signal, '@') : NULL;
    if (signal)
        setenv(WARNING_VARIABLE, at ? at + 1 : "60", true);
}

static void note_queue(void)
{
    const char *words[] = {"partition", "qos", "account"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = sbatch_option_is_set(words[i]) ? sbatch_option(words[i]) : NULL;
    struct short_text digits;
    snprintf(digits.text, sizeof digits.text, "%" PRId64,
             fingerprint_of_words(words, COUNT_OF(words)).value);
    setenv(QUEUE_VARIABLE, digits.text, true);
}

void submit_consider(int word_count, char *words[])
{
    static bool considered;
    if (considered) {
        undo_for_next_component();
        return;
    }
    considered = true;
    /* A fitted job that submits another must not pass these on to it. */
    unsetenv(TYPED_MEM_VARIABLE);
    unsetenv(TYPED_TIME_VARIABLE);
    unsetenv(WARNING_VARIABLE);
    unsetenv(QUEUE_VARIABLE);

    struct settings settings;
    settings_parse(&settings, (size_t)word_count, words, NULL);
    if (!sbatch_find())
        return;
    note_warning();
    note_queue();
    if (!settings.store)
        return;
    const struct mode_word *hint_choice = find_mode(getenv(HINT_VARIABLE));
    bool user_declines = hint_choice && *hint_choice->word && hint_choice->mode == FIT_OFF;
    bool speaks = person_is_watching() && !user_declines;
    struct question question = {chosen_mode(speaks), settings.submit_wait_ms, word_count, words};
    if (question.mode == FIT_OFF && !(speaks && settings.hint))
        return;

    static struct answer answer; /* `lowered` points into it */
    if (ask_about_submission(&answer, &question))
        apply(&answer, speaks);
    else if (question.mode != FIT_OFF && speaks)
        say("nothing was lowered: the history or the limits could not be read in time");
}
