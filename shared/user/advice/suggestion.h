/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What advice is made from, and what it consists of. */
#ifndef SRECEIPT_SHARED_USER_ADVICE_SUGGESTION_H
#define SRECEIPT_SHARED_USER_ADVICE_SUGGESTION_H

#include "shared/user/advice/bounds.h"
#include "shared/user/text/prose.h"

/* An option of sbatch, such as "--mem=4G". It holds nothing that a shell would interpret. */
struct sbatch_option {
    char text[96];
};

/* Where the job's present request came from. Only a written one is a line to replace. */
enum origin {
    ORIGIN_WRITTEN,
    ORIGIN_DEFAULT,
    ORIGIN_CAP, /* MaxMemPerCPU may have rewritten it, and the record does not keep the original */
};

/* In a reason, these words begin the sentence on a veto. */
#define NOT_LOWERED "It is not lowered"

struct suggestion {
    struct sbatch_option now;  /* empty if the record does not say */
    struct sbatch_option next; /* the same as `now` to keep it, empty to remove it */
    enum origin origin;
    struct prose reason; /* a clause; empty if there is nothing to say */
    struct prose cap;    /* a sentence, if the job needs more than Slurm would give it */
    struct prose remark; /* a sentence, if something other than this line is the cure */
};

struct advice {
    struct evidence evidence;
    enum margin margin;
    bool has_partial_history;
    const char *frozen; /* why it has no lines at all, or NULL */
    struct suggestion of[RESOURCE_COUNT];
    struct prose caution; /* sentences on what the lines depend on, and the capture cannot show */
    /* The same as numbers, for a workflow engine. They leave the CPUs and GPUs as they are. */
    struct sizing node_memory; /* as for --mem */
    maybe_int node_cap_bytes;
    struct sizing time;
    maybe_int cap_s;
};

/* Samples of one kind of work, in any order. */
struct history_view {
    const struct sample *samples;
    size_t count;
    bool is_partial; /* a run may have been missed, so nothing is lowered */
};

struct advice_input {
    const struct run *model;       /* the next job asks as this one did, but for the advice */
    const struct run *const *runs; /* what was asked about */
    size_t run_count;
    /* In place of `runs`, where they are too many to hold. Each need last only until the next. */
    const struct run *(*run_at)(const void *list, size_t index);
    const void *list;
    struct history_view earlier; /* more of that kind; any that repeat `runs` are skipped */
    /* For a receipt. A request is then lowered only where the policy calls the model's use of it
     * waste, and raised only where `runs` were short of it. NULL goes by all the evidence. */
    const struct policy *policy;
    enum margin margin;
    bool raise_only;
};

static inline bool suggestion_is_change(const struct suggestion *suggestion)
{
    return strcmp(suggestion->now.text, suggestion->next.text) != 0;
}

/* Whether a script needs that line. Under a cap, memory and CPUs are right only together. */
static inline bool advice_needs_line(const struct advice *advice, enum resource resource)
{
    if (advice->frozen)
        return false;
    if (advice->of[resource].origin != ORIGIN_CAP)
        return suggestion_is_change(&advice->of[resource]);
    return suggestion_is_change(&advice->of[RESOURCE_MEMORY]) ||
           suggestion_is_change(&advice->of[RESOURCE_CPUS]);
}

#endif
