/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the command, gives it its options and runs it. */
#include <errno.h>
#include <fcntl.h>

#include "cli/env/message.h"
#include "cli/env/rights.h"
#include "cli/env/site.h"
#include "cli/env/terminal.h"
#include "cli/formats/formats.h"
#include "cli/options/arguments.h"
#include "cli/options/command.h"
#include "cli/options/words.h"
#include "cli/read/look_step.h"
#include "shared/core/util/files.h"
#include "shared/user/text/prose.h"

static void offer_all(struct arguments *arguments)
{
    for (size_t i = 0; i < COMMON_OPTION_COUNT; i++)
        arguments_offer(arguments, &common_options[i]);
    for (const struct command *const *command = commands; *command; command++)
        for (size_t i = 0; i < (*command)->option_count; i++)
            arguments_offer(arguments, &(*command)->options[i]);
    for (const struct format *const *format = formats; *format; format++)
        if ((*format)->help)
            arguments_offer(arguments, &(struct command_option){.name = (*format)->name});
}

/* Its last value; NULL if it was not given. */
static const char *common_value(const struct arguments *arguments, enum common_option option)
{
    const char *value = NULL;
    for (size_t i = 0; i < arguments->option_count; i++)
        if (typed_option_is(&arguments->options[i], &common_options[option]))
            value = arguments->options[i].value;
    return value;
}

/* Its index among `options`, or `count`. */
static size_t find_option(const struct typed_option *typed, const struct command_option options[],
                          size_t count)
{
    size_t index = 0;
    while (index < count && !typed_option_is(typed, &options[index]))
        index++;
    return index;
}

/* What --json or --format=json chooses, if the command can print it; else NULL. */
static const struct format *format_of(const struct typed_option *typed,
                                      const struct command *command)
{
    const struct format *format =
        format_named(text_is(typed->name, "format") ? typed->value : typed->name);
    return format && command->takes_format && command->takes_format(format) ? format : NULL;
}

/* The first option that the command does not have, or NULL. */
static const struct typed_option *foreign_option(const struct arguments *arguments,
                                                 const struct command *command)
{
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct typed_option *typed = &arguments->options[i];
        if (!format_of(typed, command) &&
            find_option(typed, common_options, COMMON_OPTION_COUNT) == COMMON_OPTION_COUNT &&
            find_option(typed, command->options, command->option_count) == command->option_count)
            return typed;
    }
    return NULL;
}

static enum exit_status refuse_option(const struct arguments *arguments,
                                      const struct command *command)
{
    const struct command *const *other = commands;
    while (*other && foreign_option(arguments, *other))
        other++;
    const char *option = foreign_option(arguments, command)->spelling;
    if (*other)
        return usage_error(command, "%s has no option %s; \"sreceipt %s\" has", command->name,
                           option, (*other)->name);
    return usage_error(command, "%s has no option %s", command->name, option);
}

static enum exit_status invoke(const struct arguments *arguments, struct invocation *invocation)
{
    const struct command *command = invocation->command;
    if (foreign_option(arguments, command))
        return refuse_option(arguments, command);
    if (invocation->operand_count && !command->operands)
        return usage_error(command, "%s takes no operand such as \"%s\"", command->name,
                           invocation->operands[0]);
    for (size_t i = 0; i < arguments->option_count; i++) {
        const struct typed_option *typed = &arguments->options[i];
        const struct format *format = format_of(typed, command);
        size_t own = find_option(typed, command->options, command->option_count);
        if (format && invocation->format && format != invocation->format)
            return usage_error(command, "choose one of --%s and --%s", invocation->format->name,
                               format->name);
        if (format) {
            invocation->format = format;
        } else if (own < command->option_count) {
            invocation->options[own] = typed->value;
            invocation->spellings[own] = typed->spelling;
        }
    }
    if (!invocation->format)
        invocation->format = &text_format;
    if (invocation->format == &html_format)
        terminal_choose_utf8();
    site_choose_store(common_value(arguments, COMMON_STORE));
    root_grant =
        (struct root_grant){invocation->operands, invocation->operand_count, become_slurm_command};
    return command->run(invocation);
}

/* Takes `word` off the front of the operands, if it is there. */
static bool take_word(struct invocation *invocation, const char *word)
{
    if (!invocation->operand_count || !text_is(*invocation->operands, word))
        return false;
    invocation->operands++;
    invocation->operand_count--;
    return true;
}

/* A job is shown, unless the options ask for a table, as in "sreceipt 3 --csv". */
static const struct command *implied_command(const struct arguments *arguments)
{
    bool wants_table =
        foreign_option(arguments, &show_command) && !foreign_option(arguments, &list_command);
    return arguments->operand_count && !wants_table ? &show_command : &list_command;
}

static void suggest_command(const char *word)
{
    struct near_miss miss = {.typed = word};
    for (const struct command *const *command = commands; *command; command++)
        near_miss_consider(&miss, (*command)->name);
    if (word && miss.best && !file_status_at(AT_FDCWD, word, &(struct stat){0}))
        print_hint("Did you mean \"sreceipt %s\"?", miss.best);
}

static enum exit_status dispatch(struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->option_count; i++)
        if (typed_option_is(&arguments->options[i], &common_options[COMMON_JOBS]))
            arguments->operands[arguments->operand_count++] = (char *)arguments->options[i].value;
    struct invocation invocation = {.operands = arguments->operands,
                                    .operand_count = arguments->operand_count};
    bool wants_help = take_word(&invocation, "help");
    const struct command *const *named = commands;
    while (*named && !take_word(&invocation, (*named)->name))
        named++;
    if (wants_help || common_value(arguments, COMMON_HELP)) {
        help_print(*named);
        return EXIT_OK;
    }
    if (common_value(arguments, COMMON_VERSION)) {
        puts("sreceipt " SRECEIPT_VERSION);
        return EXIT_OK;
    }
    invocation.command = *named ? *named : implied_command(arguments);
    enum exit_status status = invoke(arguments, &invocation);
    if (status != EXIT_OK && !*named && invocation.operand_count)
        suggest_command(*invocation.operands);
    return status;
}

int main(int argc, char *argv[])
{
    static struct arguments arguments;
    if (terminal_columns())
        prose_set_columns(terminal_columns());
    offer_all(&arguments);
    enum exit_status status = arguments_parse(&arguments, argc, argv);
    if (status == EXIT_OK)
        status = dispatch(&arguments);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        print_error("cannot write the output: %s", strerror(errno));
        return EXIT_UNREADABLE;
    }
    return (int)status;
}
