/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `pack` and `prune`. */
#include <unistd.h>

#include "cli/env/message.h"
#include "cli/env/site.h"
#include "cli/maintenance/maintenance.h"
#include "cli/options/command.h"
#include "shared/core/store/owners.h"
#include "shared/user/text/human.h"

#define DEFAULT_TIMEOUT_S 60

/* Only pack has the last. */
enum {
    MAINTENANCE_OLDER_THAN,
    MAINTENANCE_DRY_RUN,
    MAINTENANCE_TIMEOUT,
    PACK_UNPACK,
};

static const struct command_option options[] = {
    {"older-than", "AGE", "runs that ended longer ago, such as 30d or 26w", 0},
    {"dry-run", NULL, "name the captures, and change nothing", 'n'},
    {"timeout", "TIME", "leave a folder that stands still this long (60s)", 0},
    {"unpack", NULL, "make every packed capture a file of its own again", 0},
};

/* `verbs` are for a real run and for a dry one. */
static enum exit_status maintain(const struct invocation *invocation,
                                 void (*run)(struct folder_work *work), const char *const verbs[2])
{
    const char *age = invocation->options[MAINTENANCE_OLDER_THAN];
    const char *timeout = invocation->options[MAINTENANCE_TIMEOUT];
    maybe_int age_s = units_parse_span(age);
    /* "6m" might mean months, and a bare number days: taken otherwise, they would empty the store.
     */
    if (run != unpack_folder && (!age_s.known || !strchr("shdw", age[strlen(age) - 1])))
        return usage_error(invocation->command,
                           "%s needs --older-than with an age in s, h, d or w, such as 180d",
                           invocation->command->name);
    struct maintenance maintenance = {
        .run = run,
        .cutoff = max(0, time(NULL) - age_s.value),
        .dry_run = invocation->options[MAINTENANCE_DRY_RUN],
        .waits_for_lock = run != pack_folder,
        .timeout_s = timeout ? units_parse_span(timeout).value : DEFAULT_TIMEOUT_S,
    };
    if (maintenance.timeout_s <= 0)
        return usage_error(invocation->command, "--timeout takes a time such as 90s or 10m");
    if (run == prune_folder && site()->read_error) {
        print_error("cannot read Slurm's configuration, which has the prices for the totals: %s",
                    strerror(site()->read_error));
        return EXIT_UNREADABLE;
    }
    const struct store *store = maintenance.store = store_open(true);
    if (!store)
        return EXIT_UNREADABLE;
    bool done = maintenance_run(&maintenance);
    if (run == prune_folder && geteuid() == 0 && !maintenance.dry_run)
        owners_prune(store->fd, maintenance.cutoff);
    printf("%s %s capture%s", verbs[maintenance.dry_run], human_count(maintenance.captures).text,
           human_plural(maintenance.captures));
    if (age)
        printf(" of %sruns that ended before %s.\n", geteuid() ? "your own " : "",
               human_moment(maintenance.cutoff).text);
    else
        puts(geteuid() ? " of your own." : ".");
    return done ? EXIT_OK : EXIT_UNREADABLE;
}

static enum exit_status pack(const struct invocation *invocation)
{
    if (!invocation->options[PACK_UNPACK])
        return maintain(invocation, pack_folder, (const char *[]){"Packed", "Would pack"});
    if (invocation->options[MAINTENANCE_OLDER_THAN])
        return usage_error(&pack_command, "choose one of --older-than and --unpack");
    return maintain(invocation, unpack_folder, (const char *[]){"Unpacked", "Would unpack"});
}

const struct command pack_command = {
    .name = "pack",
    .summary = "gather the captures of old runs into few files",
    .description =
        "Moves old captures into tar archives, a few for each user and month. Every\n"
        "command reads them as before, and \"report\" much faster. Root packs for everyone,\n"
        "and does so as each folder's owner; others pack their own.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .examples = "  sreceipt pack --older-than 7d\n"
                "  sreceipt pack --unpack\n",
    .run = pack,
};

static enum exit_status prune(const struct invocation *invocation)
{
    return maintain(invocation, prune_folder, (const char *[]){"Removed", "Would remove"});
}

const struct command prune_command = {
    .name = "prune",
    .summary = "remove the captures of runs that ended long ago",
    .description = "Removes old captures from the store, loose or packed, and keeps their monthly\n"
                   "totals for \"sreceipt report\". Root prunes for everyone, and does so as each\n"
                   "folder's owner; others prune their own.\n",
    .options = options,
    .option_count = PACK_UNPACK,
    .examples = "  sreceipt prune --older-than 180d --dry-run\n"
                "  sreceipt prune --older-than 180d\n",
    .run = prune,
};
