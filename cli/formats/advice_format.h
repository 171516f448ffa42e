/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The forms in which `advise` prints. Each has a file that defines one of these. */
#ifndef SRECEIPT_CLI_FORMATS_ADVICE_FORMAT_H
#define SRECEIPT_CLI_FORMATS_ADVICE_FORMAT_H

#include "cli/select/pools.h"
#include "shared/user/advice/advice.h"

/* The advice for one kind of work. */
struct advised_work {
    const struct run_list *runs;
    const struct run *model;
    struct work work;
    struct advice advice;
    size_t index;      /* how many were printed before it */
    bool name_cluster; /* the runs are from several */
};

struct advice_format {
    /* For a workflow engine's settings: its name, and the only kinds of work that it prints. */
    const char *engine;
    enum work_source source;
    size_t task_depth; /* how many folders below its workflow's own a job runs */

    const char *opening; /* before the first; may be NULL */
    void (*print)(const struct advised_work *advised);
    void (*close)(size_t count); /* may be NULL */
};

extern const struct advice_format advice_as_text;
extern const struct advice_format advice_as_json;
extern const struct advice_format advice_for_nextflow;
extern const struct advice_format advice_for_snakemake;

/* Whether a script gets that #SBATCH line. Unchanged lines for CPUs and GPUs are left out: the
 * script may well spell them another way. But CPUs that came with the memory go with its line,
 * which would give too little without them. */
static inline bool advice_prints_line(const struct advice *advice, enum resource resource)
{
    bool is_always_printed = resource < RESOURCE_CPUS;
    return !advice->frozen && *advice->of[resource].next.text &&
           (is_always_printed || advice_needs_line(advice, resource) ||
            advice->of[resource].origin == ORIGIN_CAP);
}

#endif
