/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading many captures: files go in, and runs come out one at a time, in no fixed order. Whatever
 * cannot be read is explained on stderr. */
#ifndef SRECEIPT_CLI_READ_SCAN_H
#define SRECEIPT_CLI_READ_SCAN_H

#include <stdatomic.h>

#include "cli/env/parallel.h"
#include "cli/read/selection.h"
#include "shared/user/store/walk.h"

struct cache_file;
struct monthly_total;
struct totals;

struct scan {
    /* Never called by two threads at once. The run lasts only for the call. `order` rises with the
     * order in which jobs were named, or a folder's files are listed. */
    void (*visit)(void *context, const struct run *run, size_t order);
    /* May be NULL. Gets what prune has left of each user's runs; see totals.h. Of `group_key`, only
     * what the total's runs had in common is known, and the last end. */
    void (*visit_total)(void *context, const struct run *group_key,
                        const struct monthly_total *total);
    void *context;
    bool summaries;           /* summaries will do, which packs give much faster */
    maybe_int whole_since;    /* but not for those that were going at this time or later */
    struct cache_file *cache; /* may be NULL; with `summaries`, for a period of the store */
    bool whole_jobs;          /* even the widest is not folded, whatever memory that takes */
    bool has_the_lock;        /* so no pack or prune removes anything meanwhile */
    bool quiet;               /* a failure gets no message */

    atomic_bool failed;
    atomic_bool missed_a_file; /* one could not be read; one that is damaged does not count */
    atomic_size_t left_out;    /* files, runs and totals that were not read whole, or refused */
    atomic_bool was_overtaken; /* only with `visit_total`: runs were moved, so start again */
    atomic_size_t faults_said;
    atomic_bool lost_the_store; /* a failure that is no one user's, such as a dead server */
    size_t visited;
    atomic_size_t users_read; /* folders of the store */
    atomic_size_t users_closed;
    size_t order;          /* of the runs of what is being read */
    bool explained_a_miss; /* the likely reasons for a missing job have been given */
};

void readers_free(struct reader readers[PARALLEL_THREADS]);

/* Fails the scan, with "NAME: CAUSE", for a file that no other try would read better. */
void scan_report_damage(struct scan *scan, const char *name, const char *cause);
/* The same, for a file or folder that could not be read. */
void scan_report(struct scan *scan, const char *name, const char *cause);
/* The same, with the cause from errno. */
void scan_report_errno(struct scan *scan, const char *name, size_t limit);

/* Adds the text's snapshots to the reader's capture. False if it is damaged. */
bool scan_parse(struct scan *scan, struct reader *reader, const char *text, size_t length,
                const char *name);

/* A zeroed one passes every run on. */
struct delivery {
    const struct selection *selection;
    maybe_int owner;       /* a run that claims to be somebody else's is refused */
    struct totals *totals; /* may be NULL; the runs that they cover are not passed on */
    size_t order;
    bool in_order_of_ids;     /* each job's id is added to `order` */
    struct buffer *summaries; /* may be NULL; scan_deliver adds to it, as in summaries.h */
};

/* Passes on the runs of the reader's capture, and clears it. */
void scan_deliver(struct scan *scan, struct reader *reader, const struct delivery *delivery);
void scan_deliver_runs(struct scan *scan, struct run runs[], size_t count,
                       const struct delivery *delivery);
void scan_deliver_total(struct scan *scan, const struct monthly_total *total, uid_t owner);

/* Shows on a terminal how far a long scan has come. `done` == `total` clears the line. */
void scan_progress(size_t done, size_t total);

#endif
