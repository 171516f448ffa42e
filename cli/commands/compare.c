/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/env/message.h"
#include "cli/formats/formats.h"
#include "cli/options/command.h"
#include "cli/read/collection.h"
#include "cli/view/comparison.h"

static bool are_one_job(const struct kept_run runs[], size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (runs[i].job_id != runs[0].job_id)
            return false;
    return true;
}

/* Takes `wanted` runs, the latest of a job that ran several times. False, with a message, if the
 * operand does not settle which. */
static bool choose_runs(const struct run *chosen[], size_t wanted, struct collection *collection,
                        const char *operand)
{
    if (!collection_read(collection, operand, UNKNOWN_INT))
        return false;
    size_t count = collection->count;
    if (count < wanted)
        return print_error("%s has %s; name two jobs to compare", operand,
                           count ? "only one run" : "no run");
    if (count > wanted && !are_one_job(collection->items, count))
        return print_error("%s has %zu runs; name one job or task of them, such as %s", operand,
                           count, run_label(collection_at(collection, 0)).text);
    for (size_t i = 0; i < wanted; i++)
        chosen[i] =
            collection_load(collection, &collection->items[count - wanted + i], &collection->arena);
    return true;
}

static enum exit_status compare(const struct invocation *invocation)
{
    size_t operand_count = invocation->operand_count;
    if (operand_count < 1 || operand_count > 2)
        return usage_error(&compare_command, "name two jobs to compare");
    struct collection collections[2] = {0};
    const struct run *runs[2] = {0};
    bool found = true;
    for (size_t i = 0; i < operand_count; i++)
        found &= choose_runs(&runs[i], 2 / operand_count, &collections[i], invocation->operands[i]);
    if (found) {
        struct comparison comparison;
        comparison_of(&comparison, &collections[0].arena, runs[0], runs[1]);
        invocation->format->print_comparison(&comparison);
    }
    for (size_t i = 0; i < operand_count; i++)
        collection_free(&collections[i]);
    return found ? EXIT_OK : EXIT_UNREADABLE;
}

static bool prints_comparisons(const struct format *format)
{
    return format->print_comparison != NULL;
}

const struct command compare_command = {
    .name = "compare",
    .summary = "what changed between two runs",
    .operands = "JOB|FILE JOB|FILE",
    .description =
        "Puts two runs side by side, and says what changed from the first to the second:\n"
        "the request, the nodes, the programs, the time and the use. A job that was\n"
        "requeued stands for its last run, or, by itself, for its last two.\n"
        "For one work on different numbers of CPUs, it gives the speed-up and its cost.\n",
    .takes_format = prints_comparisons,
    .examples = "  sreceipt compare 123 130\n"
                "  sreceipt compare 14_1 14_7\n",
    .run = compare,
};
