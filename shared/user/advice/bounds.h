/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one table of vetoes and bounds. Every request that a rule has sized passes through it, for
 * advice on a run and for a job that is being submitted alike. Nothing else decides whether a
 * request may be lowered, or how far it may move. */
#ifndef SRECEIPT_SHARED_USER_ADVICE_BOUNDS_H
#define SRECEIPT_SHARED_USER_ADVICE_BOUNDS_H

#include "shared/core/config/policy.h"
#include "shared/user/advice/sizing.h"

enum resource {
    RESOURCE_MEMORY,
    RESOURCE_TIME,
    RESOURCE_CPUS,
    RESOURCE_GPUS,
    RESOURCE_NODE,  /* --exclusive, --nodes, or how many tasks share a node */
    RESOURCE_TASKS, /* --ntasks, where nodes go with them */
    RESOURCE_COUNT,
};

/* Nobody reads a fit before it is used, and fewer successes do not show how much runs vary. */
#define FIT_MIN_SUCCESSES 3

/* What is known of the job that the request is for. */
struct next_job {
    const struct evidence *evidence;
    struct limits limits;
    enum margin margin;
    bool has_partial_history;
    bool whole_nodes;
    bool fit_failed; /* a run that --fit had lowered went wrong, and none has succeeded since */

    /* For advice on a run. */
    const struct run *model;     /* NULL for a job that is being submitted */
    const struct policy *policy; /* if given, only what it calls waste is lowered */
    bool raise_only;

    /* For a job that is being submitted. */
    bool uses_cpus_of_its_memory; /* those that MaxMemPerCPU adds */
    int64_t failed_bytes;         /* the largest fitted request that may have been too small */
    int64_t time_min_s;
    maybe_int script; /* its fingerprint, if it could be read */
    bool floor_is_unknown;
};

/* One of its requests. Amounts are in that request's own unit: bytes for each node, CPU or GPU;
 * seconds; the number in the option for CPUs, GPUs or tasks; and 1 for --exclusive. */
struct proposal {
    const struct next_job *job;
    enum resource resource;
    int64_t now;
    int64_t times;     /* how often one node grants it; 0 counts as 1 */
    int64_t job_times; /* for memory: how often the whole job does, at the least; 0 counts as 1 */
    int64_t node_cpus; /* what a node would be left with, where CPUs go */
    bool follows;      /* it is lowered because another request was, and is no waste by itself */
};

/* Holds `sizing` to the table. The row that decided, if any, leaves its words in `sizing->why`. */
void bounds_apply(struct sizing *sizing, const struct proposal *proposal);

/* Why none of the job's requests may change, or NULL. */
const char *bounds_freeze(const struct next_job *job);

/* The most that Slurm would grant. */
maybe_int bounds_cap(const struct proposal *proposal);

/* The most CPUs that Slurm would give on one node. */
maybe_int max_cpus_on_a_node(const struct limits *limits);

/* Whether `cpus` on a node would slow the bursts that the runs had. */
bool slows_bursts(const struct evidence *evidence, int64_t cpus);

#endif
