/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules for memory and time, as pure functions of evidence and a request. What they propose
 * must pass through bounds.h before anybody is told. docs/advice.md states the rules. */
#ifndef SRECEIPT_SHARED_USER_ADVICE_SIZING_H
#define SRECEIPT_SHARED_USER_ADVICE_SIZING_H

#include "shared/user/advice/evidence.h"

enum margin {
    MARGIN_SAFE,  /* for other input; it shrinks as evidence grows */
    MARGIN_TIGHT, /* for the same input again */
};

/* Why a rule answered as it did. */
enum basis {
    BASIS_UNMEASURED, /* kept: no run measured it */
    BASIS_HELD,       /* kept: it has room to spare, but a veto or a floor holds it */
    BASIS_FITS,       /* kept: too little would be saved */
    BASIS_SPARE,      /* lowered */
    BASIS_NEAR_LIMIT, /* raised: a run came within a tenth of the request, or used more */
    BASIS_KILLED,     /* never lowered; raised to double the limit that killed a run */
    BASIS_THRASHED,   /* the same, for a limit that slowed a run */
};

struct sizing {
    enum basis basis;
    int64_t value; /* what to ask for, in the request's own unit; whole MiB or minutes if changed */
    int64_t used;  /* the most that a run used, in the same unit; 0 if unmeasured */
    bool capped;   /* the rule wanted more than the cap, so `value` is the cap */
    const char *why; /* the words of the veto, floor or cap that applied, or NULL */
};

/* What Slurm may put on one node. Every count is at least 1. */
struct shape {
    int64_t tasks; /* of the whole job */
    int64_t cpus_per_task;
    int64_t min_tasks_per_node;
    int64_t max_tasks_per_node;
    int64_t gpus_per_node; /* the fewest; only MEM_PER_GPU reads it */
};

/* From --ntasks, --cpus-per-task, --ntasks-per-node and the least of --nodes, each 0 if not given.
 */
struct shape shape_of(int64_t tasks, int64_t cpus_per_task, int64_t tasks_per_node, int64_t nodes);

struct memory_request {
    enum mem_form form; /* MEM_PER_NODE, MEM_PER_CPU or MEM_PER_GPU */
    int64_t bytes;      /* for each of those */
    struct shape shape;
    int64_t more_heap_bytes; /* that Java is told to take beyond what it had */
};

struct sizing size_memory(const struct evidence *evidence, const struct memory_request *request,
                          enum margin margin);

struct time_request {
    maybe_int limit_s; /* unknown if unlimited; `value` is then TIME_UNLIMITED to keep it so */
    bool fewer_cpus;   /* than the runs' bursts used, which may double the time */
    int64_t warning_s; /* how long before the limit --signal comes, which stops the work */
};

#define TIME_UNLIMITED UNITS_MAX

struct sizing size_time(const struct evidence *evidence, const struct time_request *request,
                        enum margin margin);

/* How many times a job of at least `nodes` is sure to be granted the request. */
int64_t grants_in_job(const struct memory_request *request, int64_t nodes);

#endif
