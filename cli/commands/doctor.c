/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/checks.h"
#include "cli/env/message.h"
#include "cli/formats/formats.h"
#include "cli/options/command.h"
#include "cli/select/query.h"

#define COVERAGE_DAYS 7
/* It reads every capture of the period. sacct has a deadline of its own. */
#define COVERAGE_SECONDS 3600
#define VERIFY_SECONDS (12 * 3600)

enum {
    DOCTOR_COVERAGE,
    DOCTOR_SINCE,
    DOCTOR_VERIFY,
};

static const struct command_option options[] = {
    {"coverage", NULL, "only compare the store with sacct, node by node", 0},
    {"since", "WHEN", "how far that goes back; 7 days by default", 'S'},
    {"verify", NULL, "only read the whole store, and name what is damaged", 0},
};

static enum exit_status doctor(const struct invocation *invocation)
{
    const char *const *chosen = invocation->options;
    maybe_int since = known_int(time(NULL) - COVERAGE_DAYS * SEC_PER_DAY);
    if (chosen[DOCTOR_SINCE] && !chosen[DOCTOR_COVERAGE])
        return usage_error(&doctor_command, "--since goes with --coverage");
    if (chosen[DOCTOR_VERIFY] && chosen[DOCTOR_COVERAGE])
        return usage_error(&doctor_command, "choose one of --coverage and --verify");
    if (!query_date(&since, invocation, DOCTOR_SINCE))
        return EXIT_USAGE;
    coverage_since = since.value;
    static const char mend_mount[] = "mend the store's file server, or this host's mount of it";
    static const char mend_plugin[] = "see whether the plugin's filesystem hangs";
    int patience_s = delivery_seconds();
    const struct check usual[] = {
        {"plugin", check_plugin, mend_plugin, 60, false},
        {"store", check_store, mend_mount, patience_s + 5, true},
        {"slurmd", check_slurmd, mend_mount, patience_s + 30, true},
        {"store", check_arrivals, mend_mount, patience_s + 30, true},
        {"spool", check_spool, "put the spool on a local disk, with spool=", patience_s + 10,
         false},
        {"node", check_sources, mend_plugin, 30, false},
        {"gpu", check_gpus, "mend the driver, or set gpus=off", 60, false},
    };
    static const struct check coverage = {"coverage", check_coverage,
                                          "run \"sreceipt doctor\", or choose a later --since",
                                          COVERAGE_SECONDS, true};
    static const struct check verify = {"verify", check_contents, "run \"sreceipt doctor\"",
                                        VERIFY_SECONDS, true};
    const struct check *only = chosen[DOCTOR_COVERAGE] ? &coverage
                               : chosen[DOCTOR_VERIFY] ? &verify
                                                       : NULL;
    int64_t faults = checks_run(only ? only : usual, only ? 1 : COUNT_OF(usual),
                                invocation->format == &json_format);
    return faults ? EXIT_UNREADABLE : EXIT_OK;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "check an installation, and say how to mend it",
    .description =
        "Checks the plugin, the store and this node, and that recent jobs have captures.\n"
        "It changes nothing. Run it as root on a compute node to see all of it. The exit\n"
        "status is 1 if it finds a fault.\n",
    .options = options,
    .option_count = COUNT_OF(options),
    .takes_format = format_is_text_or_json,
    .examples = "  sudo sreceipt doctor\n"
                "  sudo sreceipt doctor --json      for monitoring\n"
                "  sudo sreceipt doctor --coverage  which nodes lose captures\n"
                "  sudo sreceipt doctor --verify    what is damaged in the store\n",
    .run = doctor,
};
