/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Splits the command line into options and operands. The command is known only afterwards, so the
 * options of all commands are offered, and each is matched with the command's own later. */
#ifndef SRECEIPT_CLI_OPTIONS_ARGUMENTS_H
#define SRECEIPT_CLI_OPTIONS_ARGUMENTS_H

#include <getopt.h>

#include "cli/options/command.h"

#define MAX_OFFERED_OPTIONS 96

struct typed_option {
    const char *name;  /* its long name in full; NULL if it was typed as a letter */
    char spelling[40]; /* "-S" or "--since" */
    const char *value; /* "" if it takes none */
};

/* A zeroed one is ready for arguments_offer. */
struct arguments {
    struct option names[MAX_OFFERED_OPTIONS + 1];
    char letters[2 * MAX_OFFERED_OPTIONS + 2];

    struct typed_option *options; /* in the order typed */
    size_t option_count;
    char **operands; /* with room for one more for each option */
    size_t operand_count;
};

void arguments_offer(struct arguments *arguments, const struct command_option *option);

/* Wrong usage is explained. The memory is never freed. */
enum exit_status arguments_parse(struct arguments *arguments, int argc, char *argv[]);

/* Whether it was typed by that option's name, its letter, or another tool's name for it. */
bool typed_option_is(const struct typed_option *typed, const struct command_option *option);

#endif
