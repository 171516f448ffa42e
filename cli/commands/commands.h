/* The table of commands, and the help that is made from it. */
#ifndef SRECEIPT_CLI_COMMANDS_COMMANDS_H
#define SRECEIPT_CLI_COMMANDS_COMMANDS_H

#include "cli/options/command.h"

/* All of them, in the order of --help; NULL ends the table. */
extern const struct command *const commands[];

/* The options that every command has. */
enum common_option {
    COMMON_JOBS,
    COMMON_STORE,
    COMMON_HELP,
    COMMON_VERSION,
    COMMON_OPTION_COUNT,
};

extern const struct command_option common_options[COMMON_OPTION_COUNT];

/* The overview for NULL. */
void help_print(const struct command *command);

#endif
