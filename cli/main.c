/* Chooses the command, parses its options and runs it. */
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/options/command.h"

#define MAX_OPTIONS 48
#define FIRST_CODE 256

const struct command *const commands[] = {
    &show_command,  &list_command, &advise_command, &report_command, &doctor_command,
    &prune_command, NULL};

enum {
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_STORE
};

/* The options of all commands, since the command is known only after they are parsed. */
struct parser {
    struct option options[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 2];
    const char *values[MAX_OPTIONS];
    size_t count;
};

enum exit_status usage_error(const struct command *command, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    print_error("%s", error.text);
    print_hint("Try: sreceipt %s%s--help", command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}

static void offer(struct parser *parser, const struct command_option *option)
{
    for (size_t i = 0; i < parser->count; i++)
        if (text_is(parser->options[i].name, option->name))
            return;
    int code = option->letter ? option->letter : FIRST_CODE + (int)parser->count;
    parser->options[parser->count++] =
        (struct option){option->name, option->value != NULL, NULL, code};
    if (option->letter)
        sprintf(parser->letters + strlen(parser->letters), "%c%s", option->letter,
                option->value ? ":" : "");
}

static enum exit_status parse_options(struct parser *parser, int argc, char *argv[])
{
    offer(parser, &(struct command_option){.name = "help", .letter = 'h'});
    offer(parser, &(struct command_option){.name = "version", .letter = 'V'});
    offer(parser, &(struct command_option){.name = "store", .value = "DIR"});
    for (const struct command *const *command = commands; *command; command++)
        for (size_t i = 0; i < (*command)->option_count; i++)
            offer(parser, &(*command)->options[i]);
    for (int code;
         (code = getopt_long(argc, argv, parser->letters, parser->options, NULL)) != -1;) {
        if (code == ':')
            return usage_error(NULL, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_CODE &&
            !after_prefix(argv[optind - 1], "--"))
            return usage_error(NULL, "there is no option -%c", optopt);
        if (code == '?')
            return usage_error(NULL, "there is no option %s", argv[optind - 1]);
        for (size_t i = 0; i < parser->count; i++)
            if (parser->options[i].val == code)
                parser->values[i] = parser->options[i].has_arg ? optarg : "";
    }
    return EXIT_OK;
}

static const struct command *command_named(const char *name)
{
    const struct command *const *command = commands;
    while (*command && !text_is((*command)->name, name))
        command++;
    return *command;
}

static enum exit_status invoke(const struct parser *parser, struct invocation *invocation)
{
    const struct command *command = invocation->command;
    for (size_t given = OPTION_STORE + 1; given < parser->count; given++) {
        size_t own = 0;
        while (own < command->option_count &&
               !text_is(command->options[own].name, parser->options[given].name))
            own++;
        if (own < command->option_count)
            invocation->options[own] = parser->values[given];
        else if (parser->values[given])
            return usage_error(command, "%s has no option --%s", command->name,
                               parser->options[given].name);
    }
    if (invocation->operand_count && !command->operands)
        return usage_error(command, "%s takes no operand such as \"%s\"", command->name,
                           invocation->operands[0]);
    site_choose_store(parser->values[OPTION_STORE]);
    return command->run(invocation);
}

static enum exit_status dispatch(int argc, char *argv[])
{
    struct parser parser = {.letters = ":"};
    if (parse_options(&parser, argc, argv) != EXIT_OK)
        return EXIT_USAGE;
    bool wants_help = optind < argc && text_is(argv[optind], "help");
    optind += wants_help;
    const struct command *named = optind < argc ? command_named(argv[optind]) : NULL;
    optind += named != NULL;
    if (wants_help || parser.values[OPTION_HELP]) {
        help_print(named);
        return EXIT_OK;
    }
    if (parser.values[OPTION_VERSION]) {
        puts("sreceipt " SRECEIPT_VERSION);
        return EXIT_OK;
    }
    struct invocation invocation = {
        .command = named           ? named
                   : optind < argc ? &show_command
                                   : &list_command,
        .operands = argv + optind,
        .operand_count = (size_t)(argc - optind),
    };
    return invoke(&parser, &invocation);
}

int main(int argc, char *argv[])
{
    enum exit_status status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        print_error("cannot write the output: %s", strerror(errno));
        return EXIT_UNREADABLE;
    }
    return (int)status;
}
