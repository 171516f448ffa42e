/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What one run shows about the needs of its kind of work. A sample is small and points to nothing,
 * so that a history of them can be kept beside the captures and read in a moment. */
#ifndef SRECEIPT_SHARED_USER_ADVICE_SAMPLE_H
#define SRECEIPT_SHARED_USER_ADVICE_SAMPLE_H

#include "shared/user/run/run.h"

/* An amount of memory, seen three ways, since Slurm may place the next run's tasks differently. */
struct footprint {
    maybe_int node_bytes;  /* the most on one node */
    maybe_int task_bytes;  /* the most that a node had for each of its tasks */
    maybe_int total_bytes; /* on all nodes together */
};

struct sample {
    maybe_int job_id;
    maybe_int array_job_id;
    maybe_int array_task_id;
    maybe_int start_at;
    maybe_int tasks;
    maybe_int cpus_per_task; /* as allocated */
    maybe_int script;        /* the fingerprint of its text */

    bool succeeded;     /* it did all its work, at full speed, and nothing inside it failed */
    bool measured;      /* every node's figures cover the whole run */
    bool approximate;   /* the figures are a site capture's, and may count file cache */
    bool out_of_memory; /* the job's own limit was too small, and not a step's or a program's */
    bool thrashed;      /* it lived, but a lack of memory slowed it */
    bool timed_out;     /* its limit killed it while it was still working */
    bool settled;       /* runs that may no longer be kept have settled its kill */

    maybe_int elapsed_s; /* unknown if it hung or thrashed, since that time was not need */
    maybe_int time_limit_s;
    maybe_int warning_s; /* how long before the limit --signal comes */
    maybe_int needed_s;  /* by the counts in its log, if it timed out */

    struct footprint working;  /* what the kernel could not take back */
    struct footprint resident; /* that and the mapped files */
    struct footprint limit;    /* of the nodes that ran out, or else of the average node */
    struct footprint steps;    /* what steps that ran at once asked for with limits of their own */
    maybe_int process_bytes;   /* the largest task, which no placement can divide */
    maybe_int share_bytes;     /* for each CPU, in a step that had only its CPUs' memory */
    maybe_int jvm_bytes;       /* the peak of Java on a node, if it ran */

    /* CPUs are in thousandths, on the busiest node. */
    maybe_int busy_cpus;  /* for a whole point of the timeline, with those it waited for */
    maybe_int burst_cpus; /* for a second */
    maybe_int workers;    /* one program's processes, or pool of threads, side by side */
    bool few_tasks;       /* did much of the work, so one task may have had all of those */
    bool spans_nodes;     /* it may have worked on more than one */
    bool spun;            /* busy_cpus leaves out threads that only spun */
    bool waited;          /* busy_cpus counts threads that waited for a CPU */
    bool serial;
    bool starved_gpus;
    maybe_int used_gpus; /* the most on a node that worked, held memory or were not watched */
    bool gpus_watched;   /* all of them, all the time */
};

/* In thousandths of a CPU: what a program's helper threads and the shell add to its count. */
#define BUSY_SLACK 200

/* Unless it is told otherwise, a JVM lets its heap grow to this part of the memory limit. */
#define JVM_HEAP_DIVISOR 4

/* The job's tasks, where those that share a CPU under --overcommit count as one. At least 1. */
int64_t tasks_with_cpus(const struct run *run);

/* The tasks of the one node on which the run started anything. 0 if it may have used several. */
int64_t tasks_on_only_used_node(const struct run *run);

/* `run` must have started. */
struct sample sample_of(const struct run *run);

static inline bool sample_was_killed(const struct sample *sample)
{
    return sample->out_of_memory || sample->thrashed || sample->timed_out;
}

#endif
