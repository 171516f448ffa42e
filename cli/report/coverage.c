/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/report/coverage.h"

#include "shared/user/text/human.h"

void coverage_add_pruned(struct prose *prose, const struct query *query)
{
    if (query->pruned_runs_counted)
        prose_add(prose, " Of these, %s were pruned, and count by their monthly totals.",
                  human_count(query->pruned_runs_counted).text);
    if (query->pruned_runs_left_out)
        prose_add(prose,
                  " Up to %s pruned runs are left out: their totals are of whole months, with no "
                  "names or states.",
                  human_count(query->pruned_runs_left_out).text);
}

void coverage_add_left_out(struct prose *prose, const struct query *query)
{
    int64_t count = (int64_t)query->scan.left_out;
    if (count)
        prose_add(
            prose,
            " This leaves out %s file%s or run%s that could not be read, or cannot have happened.",
            human_count(count).text, human_plural(count), human_plural(count));
}

struct prose coverage_of(const struct query *query, bool found_runs)
{
    size_t users_read = query->scan.users_read, users_closed = query->scan.users_closed;
    struct prose prose = {""};
    prose_add(&prose, found_runs ? "Runs" : "No runs");
    if (query->period.since.known)
        prose_add(&prose, " from %s", human_moment(query->period.since.value).text);
    if (query->period.until.known)
        prose_add(&prose, " until %s", human_moment(query->period.until.value).text);
    if (query->invocation->operand_count)
        prose_add(&prose, " in what was named.");
    else if (slurm_scan_replaces_store())
        prose_add(&prose, " that sacct shows you.");
    else
        prose_add(&prose, " of the %zu user%s whose captures you may read.", users_read,
                  human_plural((int64_t)users_read));
    if (users_closed)
        prose_add(&prose, " Those of %zu more are closed to you.", users_closed);
    coverage_add_pruned(&prose, query);
    return prose;
}

void coverage_add_approximate(struct prose *prose, const struct sums *total)
{
    if (total->runs && slurm_scan_replaces_store())
        prose_add(prose, " The figures are from Slurm's accounting, and approximate.");
    else if (total->approximate)
        prose_add(prose, " The figures of %s run%s are approximate.",
                  human_count(total->approximate).text, human_plural(total->approximate));
}

void coverage_warn(const struct query *query, bool found_runs)
{
    if (query->scan.users_closed || query->pruned_runs_left_out)
        print_error("%s", coverage_of(query, found_runs).text);
}
