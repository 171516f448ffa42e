/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of advice, and what they share. */
#ifndef SRECEIPT_SHARED_USER_ADVICE_ADVISER_H
#define SRECEIPT_SHARED_USER_ADVICE_ADVISER_H

#include "shared/user/advice/rounding.h"
#include "shared/user/advice/suggestion.h"

struct adviser {
    struct advice *advice;
    const struct advice_input *input;
    const struct run *model;
    const struct evidence *evidence; /* of all the runs */
    const struct evidence *own;      /* of those that were asked about */
    struct next_job job;
    struct shape now;  /* with the CPUs that memory was counted for */
    struct shape next; /* its gpus_per_node is 0 if the GPUs go */
    int64_t nodes;     /* of the next job */
    bool shares_node;  /* --exclusive goes */
    bool raises;       /* memory or time goes up */
    bool cpus_by_task; /* the CPUs' line is --cpus-per-task */
};

struct sbatch_option text_option(const char *name, const char *value);
struct sbatch_option count_option(const char *name, int64_t count);

/* What the rule made of all the runs, held to the table. A receipt raises only what its own runs
 * were short of, which `own` says. */
struct sizing adviser_choose(const struct adviser *adviser, const struct proposal *proposal,
                             struct sizing all, struct sizing own);

/* Where sbatch --fit lowered a request, the advice starts from what the user typed. `fitted` is
 * what the run had. A receipt does not advise that again, and says so if it was too little. */
void adviser_mention_fit(const struct adviser *adviser, struct suggestion *suggestion,
                         struct sbatch_option fitted, bool was_short);

/* Ends a reason with why the request is not lowered, if the table holds it and says why. */
void explain_veto(struct prose *reason, const struct sizing *sizing);

/* On any one node. */
int64_t most_srun_steps(const struct run *model);

/* The tasks on a node as the model was placed, rounded down; at least 1. */
int64_t usual_tasks_per_node(const struct run *model);

/* The steps of advice, in the order in which they run. Each fills the suggestion for one resource,
 * and later steps read what it decided: fewer GPUs or CPUs change the memory and time to ask for.
 */

void advise_gpus(struct adviser *adviser);
void advise_nodes(struct adviser *adviser);
void advise_exclusive(struct adviser *adviser);
void advise_cpus(struct adviser *adviser);
void advise_memory(struct adviser *adviser);
void advise_time(struct adviser *adviser);

#endif
