/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/pending.h"

#include <fnmatch.h>

#include "shared/user/text/human.h"

/* Backfill puts a job for which it finds no place a year ahead. */
#define FURTHEST_ESTIMATE_S (360 * SEC_PER_DAY)
/* This leaves room for what the summary of an array puts in front. */
#define PENDING_MAX_BYTES (sizeof(struct prose) - 160)

/* The reasons of Slurm 22.05 to 26.05. The first pattern that fits counts. Some are sentences, in
 * which scontrol puts underscores for spaces. */
static const struct reason {
    const char *pattern;
    enum reason_kind kind;
    const char *meaning;
} reasons[] = {
    {"Priority", REASON_PRIORITY, "jobs of higher priority go first"},
    {"Resources", REASON_RESOURCES, "it is next, once enough is free"},
    {"SchedDefer", REASON_OTHER, "the scheduler has not looked at it yet"},
    {DEPENDENCY_FAILED, REASON_DEPENDENCY,
     "a job that it depends on did not end as required, so it will never start"},
    {"Dependency", REASON_DEPENDENCY, "it starts after a job that it depends on"},
    {"BeginTime", REASON_BEGIN, "its --begin time has not come, or it was just requeued"},
    {"JobArrayTaskLimit", REASON_THROTTLE, "its array runs as many tasks at once as it may"},

    {"JobHeldUser", REASON_OWN_HOLD, "it is on hold"},
    {"job?requeued?in?*?state", REASON_OWN_HOLD, "it was put back in the queue on hold"},
    {"Reservation*[dD]eleted", REASON_OWN_HOLD, "its reservation was deleted, so it is on hold"},
    {"JobHeldAdmin", REASON_OTHER, "an administrator has put it on hold, and must release it"},
    {"JobHoldMaxRequeue", REASON_OTHER, "it was requeued too often, and is on hold. Ask support"},
    {"*requeued?held", REASON_OTHER, "a node could not start it, so it is on hold. Ask support"},

    {"PartitionTimeLimit", REASON_PARTITION_TIME,
     "it asks for more time than its partition allows"},
    {"PartitionNodeLimit", REASON_PARTITION_NODES,
     "its partition cannot give that number of nodes"},
    {"PartitionConfig", REASON_PARTITION_SIZE, "it asks for more than its partition has"},
    {"MaxMemPerLimit", REASON_PARTITION_MEMORY,
     "it asks for more memory than its partition allows"},
    {"PartitionDown", REASON_OTHER, "its partition is down, until an administrator opens it"},
    {"PartitionInactive", REASON_OTHER, "its partition is closed, until an administrator opens it"},
    {"*Constraints", REASON_OTHER,
     "no node has what it asks for. Check its --constraint and sizes"},

    {"ReqNodeNotAvail*maintenance", REASON_NODES, "its nodes are reserved for maintenance"},
    {"ReqNodeNotAvail*", REASON_NODES, "a node that it needs is down or reserved"},
    {"Nodes?required*", REASON_NODES, "the nodes that it needs are down, or kept for other jobs"},
    {"NodeDown", REASON_NODES, "a node that it needs is down"},
    {"MaxPoweredUpNodes", REASON_OTHER, "the cluster may power up no more nodes"},
    {"Reservation", REASON_RESERVATION, "its reservation has not begun, or is full"},
    {"Reservation*", REASON_OTHER, "it can no longer use its reservation. Submit it again"},
    {"Licenses", REASON_LICENCES, "a licence that it needs is in use"},
    {"BurstBuffer*", REASON_OTHER, "its burst buffer is not ready"},
    {"Cleaning", REASON_OTHER, "its last run is still being cleaned up"},
    {"Prolog", REASON_OTHER, "its nodes are being prepared"},
    {"FedJobLock", REASON_OTHER, "the clusters of the federation are settling which one runs it"},
    {"MpiPortsBusy", REASON_OTHER, "the ports that are kept for MPI are in use"},
    {"NvidiaImexChannels", REASON_OTHER, "the channels that link GPUs across nodes are in use"},

    {"InvalidAccount", REASON_OTHER, "its account is not valid. Submit it with another --account"},
    {"InvalidQOS", REASON_OTHER, "its QOS is not valid. Submit it with another --qos"},
    {"AccountNotAllowed", REASON_OTHER, "its partition does not take jobs of its account"},
    {"QOSNotAllowed", REASON_OTHER, "its partition does not take jobs of its QOS"},
    {"*not?*permitted?to?use?this?partition*", REASON_OTHER, "it may not use this partition"},
    {"QOSUsageThreshold", REASON_OTHER,
     "its account has used more of its share than its QOS allows"},
    {"QOSMin*", REASON_LIMIT, "it asks for less than its QOS requires"},
    {"QOS*", REASON_LIMIT, "a limit of its QOS holds it back"},
    {"Max*Per[AU]*", REASON_LIMIT, "a limit of its QOS holds it back"},
    {"Assoc*", REASON_LIMIT, "a limit of its user or account holds it back"},
    {"AccountingPolicy", REASON_OTHER, "a limit of its QOS, user or account holds it back"},
};

static const struct reason *reason_of(const struct run *run)
{
    for (size_t i = 0; run->reason && i < COUNT_OF(reasons); i++)
        if (fnmatch(reasons[i].pattern, run->reason, 0) == 0)
            return &reasons[i];
    return NULL;
}

enum reason_kind reason_kind_of(const struct run *run)
{
    return reason_of(run) ? reason_of(run)->kind : REASON_OTHER;
}

void explain_dependency(struct prose *prose, const struct run *run)
{
    if (run->dependency)
        prose_add(prose, " Its dependency: %s.",
                  human_text(run->dependency, CHARSET_ASCII, 120).text);
}

void explain_pending(struct prose *prose, const struct run *run)
{
    prose_add(prose, "Waiting in the queue");
    if (run->reason)
        prose_add(prose, " (%s)", human_text(run->reason, CHARSET_ASCII, 100).text);
    if (reason_of(run))
        prose_add(prose, ": %s", reason_of(run)->meaning);
    prose_add(prose, ".");
    explain_dependency(prose, run);
    if (int_or(run->expected_start_at, INT64_MAX) < time(NULL) + FURTHEST_ESTIMATE_S)
        prose_add(prose, " Slurm expects it to start at %s.",
                  human_moment(run->expected_start_at.value).text);
    /* Only the command sets these, so an index that has them is not believed. */
    if (run->source != FROM_SQUEUE || run->is_from_store || !run->wait_detail)
        return;
    prose_add(prose, "%s", run->wait_detail);
    /* A command that is cut short would do something else. */
    if (run->start_command)
        prose_add(prose, "\n%s",
                  strlen(prose->text) + strlen(run->start_command) < PENDING_MAX_BYTES
                      ? run->start_command
                      : "The command is too long for this receipt, and --json has it.");
}
