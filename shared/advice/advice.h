/* What to ask for next time, in the form that the job used. docs/users.md has the rules. */
#ifndef SRECEIPT_SHARED_ADVICE_ADVICE_H
#define SRECEIPT_SHARED_ADVICE_ADVICE_H

#include "shared/advice/evidence.h"
#include "shared/config/policy.h"
#include "shared/text/prose.h"

enum resource {
    RESOURCE_MEMORY,
    RESOURCE_TIME,
    RESOURCE_CPUS,
    RESOURCE_GPUS,
    RESOURCE_COUNT,
};

/* An option of sbatch, such as "--mem=4G". It holds nothing that a shell would interpret. */
struct sbatch_option {
    char text[96];
};

struct suggestion {
    struct sbatch_option now;  /* empty if the job did not say */
    struct sbatch_option next; /* the same as `now` to keep it, empty to remove it */
    struct prose reason;       /* empty if there is nothing to say */
};

struct advice {
    struct evidence evidence;
    struct suggestion of[RESOURCE_COUNT];
};

/* For a job that asks as `model` did, from `runs`. With a `policy`, a request is lowered only
 * where that calls the model's use of it waste; with NULL, wherever the evidence allows. */
void advice_for(struct advice *advice, const struct run *model, const struct run *const runs[],
                size_t count, const struct policy *policy);

bool suggestion_is_change(const struct suggestion *suggestion);

#endif
