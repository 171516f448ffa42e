/* Splits the command line into options and operands. The command is known only afterwards, so the
 * options of all commands are offered, and each is matched with the command's own later. */
#ifndef SRECEIPT_CLI_OPTIONS_ARGUMENTS_H
#define SRECEIPT_CLI_OPTIONS_ARGUMENTS_H

#include "cli/options/command.h"

#define MAX_OFFERED_OPTIONS 96

struct typed_option {
    const char *name;  /* its long name in full; NULL if it was typed as a letter */
    char letter;       /* 0 if it was typed as a name */
    const char *value; /* "" if it takes none */
};

/* A zeroed one is ready for arguments_offer. */
struct arguments {
    struct command_option offered[MAX_OFFERED_OPTIONS];
    size_t offered_count;

    struct typed_option *options; /* in the order typed */
    size_t option_count;
    char **operands;
    size_t operand_count;
};

void arguments_offer(struct arguments *arguments, const struct command_option *option);

/* False, with a message, on wrong usage. arguments_free is needed in either case. */
bool arguments_parse(struct arguments *arguments, int argc, char *argv[]);
void arguments_free(struct arguments *arguments);

/* Adds an operand after the others. There is room for one for each option. */
void arguments_add_operand(struct arguments *arguments, const char *operand);

/* Whether it was typed by that option's name, its letter, or another tool's name for it. */
bool typed_option_is(const struct typed_option *typed, const struct command_option *option);

/* "-S" or "--since", as it was typed. */
struct option_spelling typed_option_spelling(const struct typed_option *typed);

#endif
