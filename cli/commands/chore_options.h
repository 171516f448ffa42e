/* The options that `pack` and `prune` share. */
#ifndef SRECEIPT_CLI_COMMANDS_CHORE_OPTIONS_H
#define SRECEIPT_CLI_COMMANDS_CHORE_OPTIONS_H

#include "cli/options/command.h"
#include "cli/upkeep/upkeep.h"

/* These come first in both commands' tables. */
enum {
    CHORE_OLDER_THAN,
    CHORE_DRY_RUN,
    CHORE_TIMEOUT,
    CHORE_OPTION_COUNT,
};

/* clang-format off */
#define CHORE_OPTIONS \
    {"older-than", "AGE", "runs that ended longer ago, such as 30d or 26w", 0}, \
    {"dry-run", NULL, "name the captures, and change nothing", 'n'}, \
    {"timeout", "TIME", "leave a folder that stands still this long (60s)", 0}
/* clang-format on */

/* Fills `dry_run`, `timeout_s`, and with `needs_age` also `cutoff`. */
enum exit_status chore_parse(struct chore *chore, const struct invocation *invocation,
                             bool needs_age);

#endif
