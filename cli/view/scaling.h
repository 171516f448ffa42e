/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What more CPUs did for one work. It goes from the run with fewer to the run with more. */
#ifndef SRECEIPT_CLI_VIEW_SCALING_H
#define SRECEIPT_CLI_VIEW_SCALING_H

#include "shared/user/run/run.h"
#include "shared/user/text/prose.h"

struct scaling {
    bool found;
    const struct run *fewer, *more;
    double speedup;
    double cost;         /* in CPU-hours held, as a multiple; its inverse is the efficiency */
    enum cpu_class grew; /* CLASS_UNKNOWN if none did by much, or a run has no profile */
    bool idle_grew;      /* by much */
    bool was_crowded;    /* a run waited much for its CPUs */
    bool may_differ;     /* the script or its arguments changed */
};

/* Found only for two successes of one work, on as many GPUs. */
struct scaling scaling_of(const struct run *first, const struct run *second);

/* Without a final full stop. */
void scaling_explain(struct prose *prose, const struct scaling *scaling);

#endif
