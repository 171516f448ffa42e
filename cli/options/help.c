#include "cli/options/command.h"
#include "shared/text/prose.h"

static void print_option(const struct command_option *option)
{
    struct prose names = {""};
    if (option->letter)
        prose_add(&names, "-%c, ", option->letter);
    prose_add(&names, "%s--%s %s", option->letter ? "" : "    ", option->name,
              option->value ? option->value : "");
    printf("  %-23s %s\n", names.text, option->help);
}

static void print_common_options(void)
{
    print_option(&(struct command_option){"store", "DIR", "read this store, not the cluster's", 0});
    print_option(&(struct command_option){"help", NULL, "show this help", 'h'});
    print_option(&(struct command_option){"version", NULL, "show the version", 'V'});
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
    print_common_options();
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
    print_common_options();
    if (command->more_help)
        command->more_help(stdout);
    printf("\nExamples:\n%s", command->examples);
}
