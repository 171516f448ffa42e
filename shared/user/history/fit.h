/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What history says about a job that is being submitted. docs/fit.md has the rules. */
#ifndef SRECEIPT_SHARED_USER_HISTORY_FIT_H
#define SRECEIPT_SHARED_USER_HISTORY_FIT_H

#include "shared/core/config/fit_mode.h"
#include "shared/core/config/policy.h"
#include "shared/user/advice/bounds.h"
#include "shared/user/history/history.h"
#include "shared/user/text/prose.h"

/* The request as the user typed it. What they left to a default is never fitted, since a figure in
 * its place might be more than the default. */
struct submission {
    struct memory_request memory; /* MEM_UNSTATED or MEM_WHOLE_NODE to leave it alone */
    maybe_int time_limit_s;       /* TIME_UNLIMITED if they asked for that */
    int64_t time_min_s;
    int64_t warning_s; /* how long before the limit --signal comes */
    bool whole_nodes;  /* --exclusive */
    int64_t nodes;     /* the least */
    int64_t gpus;      /* on an average node; 0 if none, or not known */
    bool may_get_more; /* than the shape's CPUs or GPUs, and so more of the memory that goes by them
                        */
    maybe_int script;  /* fingerprints */
    maybe_int queue;
    struct site_floors site;
    /* What the controller says now, if it has been asked. */
    maybe_int min_mem_bytes;
    bool floor_is_unknown;
};

enum fit_outcome {
    FIT_UNSTATED,
    FIT_HELD, /* by a veto or a floor; `why` has its words */
    FIT_NO_SAVING,
    FIT_LOWERS,
    FIT_LIKELY_KILL, /* as typed; `value` is what to ask for instead */
};

/* In the request's own unit: bytes for each node, CPU or GPU, or seconds. */
struct fit_verdict {
    enum fit_outcome outcome;
    int64_t typed;
    int64_t value;
    int64_t used;
    size_t successes;
    const char *why;
    bool killed; /* a run was, and the work has not succeeded since */
};

struct fit {
    enum mem_form mem_form;
    struct queue queue; /* of the last run that was submitted alike */
    struct fit_verdict memory;
    struct fit_verdict time;
};

/* False when memory runs out. */
bool fit_decide(struct fit *fit, const struct submission *submission, struct work_history *history);

/* One line for a terminal, or an empty one. With FIT_OFF it speaks only of a large saving or a
 * likely kill; otherwise it also says what was fitted, or why nothing was. `work` must be inert. */
struct prose fit_line(const struct fit *fit, enum fit_mode mode, const char *work,
                      const struct policy *policy);

#endif
