/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/options/command.h"

#include "cli/formats/formats.h"
#include "shared/user/text/prose.h"

/* clang-format off */
const struct command *const commands[] = {
    &show_command,
    &watch_command,
    &list_command,
    &advise_command,
    &compare_command,
    &report_command,
    &digest_command,
    &doctor_command,
    &pack_command,
    &prune_command,
    NULL,
};
/* clang-format on */

const struct command_option common_options[COMMON_OPTION_COUNT] = {
    [COMMON_JOBS] = {"jobs", "LIST", "the same as naming these jobs", 'j'},
    [COMMON_STORE] = {"store", "DIR", "read this store, not the cluster's", 0},
    [COMMON_HELP] = {"help", NULL, "show this help", 'h'},
    [COMMON_VERSION] = {"version", NULL, "show the version", 'V'},
};

static void print_option(const struct command_option *option)
{
    struct prose names = {""};
    if (option->letter)
        prose_add(&names, "-%c, ", option->letter);
    prose_add(&names, "%s--%s %s", option->letter ? "" : "    ", option->name,
              option->value ? option->value : "");
    printf("  %-23s %s\n", names.text, option->help);
}

static void print_common_options(bool takes_jobs)
{
    for (enum common_option i = 0; i < COMMON_OPTION_COUNT; i++)
        if (i != COMMON_JOBS || takes_jobs)
            print_option(&common_options[i]);
}

static void print_overview(void)
{
    puts("Usage: sreceipt [COMMAND] [OPTION...] [JOB|FILE|DIR|-]...\n\n"
         "What a Slurm job asked for, what it used, why it ended, and what to ask for\n"
         "next time. With a job or file the command is show; with nothing, list.\n\n"
         "Commands:");
    for (const struct command *const *command = commands; *command; command++)
        printf("  %-9s %s\n", (*command)->name, (*command)->summary);
    puts("\nOptions:");
    print_common_options(true);
    puts("\nExamples:\n"
         "  sreceipt                  my jobs of the last week\n"
         "  sreceipt 123              the receipt of job 123\n"
         "  sreceipt advise 123       #SBATCH lines for next time\n"
         "  sreceipt list --help      a command's own options");
}

void help_print(const struct command *command)
{
    if (!command) {
        print_overview();
        return;
    }
    printf("Usage: sreceipt %s [OPTION...]%s%s\n\n%s\nOptions:\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "",
           command->description);
    for (size_t i = 0; i < command->option_count; i++)
        print_option(&command->options[i]);
    for (const struct format *const *format = formats; command->takes_format && *format; format++)
        if ((*format)->help && command->takes_format(*format))
            print_option(&(struct command_option){(*format)->name, NULL, (*format)->help, 0});
    print_common_options(command->operands != NULL);
    if (command->more_help)
        command->more_help(stdout);
    printf("\nExamples:\n%s", command->examples);
}
