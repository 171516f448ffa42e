/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands of `sreceipt`. Each describes itself, and the frame parses its options, prints its
 * --help, runs it, and checks stdout on closing. */
#ifndef SRECEIPT_CLI_OPTIONS_COMMAND_H
#define SRECEIPT_CLI_OPTIONS_COMMAND_H

#include <stddef.h>
#include <stdio.h>

#include "cli/env/message.h"
#include "shared/core/util/base.h"

#define COMMAND_MAX_OPTIONS 24

struct format;

/* An option takes a value in every command that has it or in none, so that it can stand before
 * the command's name. Every command also gets the common options, and one for each of its formats.
 */
struct command_option {
    const char *name;  /* "older-than" */
    const char *value; /* what --help calls its value, such as "AGE"; NULL if it takes none */
    const char *help;  /* one line of at most 54 columns */
    char letter;       /* its short form; 0 if none */
};

struct invocation {
    const struct command *command;
    const struct format *format; /* text, unless another was chosen */
    /* By index in the command's options: NULL if not given, "" if it takes no value, else its
     * last value. */
    const char *options[COMMAND_MAX_OPTIONS];
    const char *spellings[COMMAND_MAX_OPTIONS]; /* as typed, for messages */
    char *const *operands;
    size_t operand_count;
};

struct command {
    const char *name;
    const char *summary;     /* one line of at most 66 columns, for `sreceipt --help` */
    const char *operands;    /* such as "JOB..."; NULL if it takes none, and any is refused */
    const char *description; /* lines of at most 80 columns, each with its newline */
    const struct command_option *options;
    size_t option_count;
    bool (*takes_format)(const struct format *format); /* NULL if it has no use for the table */
    void (*more_help)(FILE *out); /* prints what follows the options; may be NULL */
    const char *examples;         /* lines indented by two spaces, each with its newline */
    enum exit_status (*run)(const struct invocation *invocation);
};

extern const struct command show_command;
extern const struct command watch_command;
extern const struct command list_command;
extern const struct command advise_command;
extern const struct command compare_command;
extern const struct command report_command;
extern const struct command digest_command;
extern const struct command doctor_command;
extern const struct command pack_command;
extern const struct command prune_command;

/* Says what is wrong and where help is, and returns EXIT_USAGE. `command` may be NULL. */
enum exit_status usage_error(const struct command *command, const char *format, ...)
    PRINTF_LIKE(2, 3);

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
