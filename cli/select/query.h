/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options with which `list` and `report` choose runs. */
#ifndef SRECEIPT_CLI_SELECT_QUERY_H
#define SRECEIPT_CLI_SELECT_QUERY_H

#include "cli/options/command.h"
#include "cli/read/scan.h"
#include "cli/read/slurm_scan.h"

/* These come first in both commands' tables. */
enum {
    QUERY_SINCE,
    QUERY_UNTIL,
    QUERY_STATE,
    QUERY_OUTCOME,
    QUERY_NAME,
    QUERY_PARTITION,
    QUERY_ACCOUNT,
    QUERY_CLUSTER,
    QUERY_USER,
    QUERY_ME,
    QUERY_NO_HEADER,
    QUERY_SACCT,
    QUERY_OPTION_COUNT,
};

/* clang-format off */
#define QUERY_OPTIONS \
    {"since", "WHEN", "from this date, or this long ago", 'S'}, \
    {"until", "WHEN", "up to this date", 'E'}, \
    {"state", "LIST", "such as FAILED,TIMEOUT or F,TO,OOM", 's'}, \
    {"outcome", "LIST", "of succeeded, doubtful, failed and stopped", 0}, \
    {"name", "LIST", "job names, with * and ? as in the shell", 0}, \
    {"partition", "LIST", "only these partitions", 'p'}, \
    {"account", "LIST", "only these accounts", 'A'}, \
    {"clusters", "LIST", "only these clusters, where a store has several", 'M'}, \
    {"user", "LIST", "these users, or \"all\" that you may read", 'u'}, \
    {"me", NULL, "only your own jobs", 0}, \
    {"noheader", NULL, "leave out the titles of the columns", 'n'}, \
    SACCT_OPTION
/* clang-format on */

struct query {
    const struct invocation *invocation;
    struct selection period;
    /* For a report: a run belongs to the period in which it ended, and by default all users count.
     */
    bool by_end;
    void (*visit)(void *context, const struct run *run, size_t order);
    /* With `by_end`; may be NULL. Gets each monthly total of pruned runs that is wholly chosen. */
    void (*visit_total)(void *context, const struct run *group_key,
                        const struct monthly_total *total);
    void *context;
    int64_t pruned_runs_counted;
    int64_t pruned_runs_left_out; /* some of them may have been chosen, but no total says which */
    bool is_cut_short;            /* more has failed than some users' files */
    struct scan scan;             /* set its `summaries` if the visitor needs no timelines */
};

/* Sets `date` if the option is given. False, with a message, if that is no date. */
bool query_date(maybe_int *date, const struct invocation *invocation, size_t option);

/* Fills `invocation` and `period`. Where no operand is given the store is read, from
 * `default_days` ago unless a date is. */
enum exit_status query_parse(struct query *query, const struct invocation *invocation,
                             int64_t default_days);

/* Calls `visit` with `context` for each chosen run. False if something could not be read. */
bool query_run(struct query *query, void *context);

#endif
