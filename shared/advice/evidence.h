/* What a set of runs shows that the job needs. */
#ifndef SRECEIPT_SHARED_ADVICE_EVIDENCE_H
#define SRECEIPT_SHARED_ADVICE_EVIDENCE_H

#include "shared/run/run.h"

/* A run that was cut short shows only what the job needs at least. */
struct need {
    maybe_int max_used; /* by any run */
    size_t witnesses;   /* the runs that did all their work, and measured this */
    maybe_int fatal;    /* the highest limit that killed a run */
    bool outgrown;      /* each run that it killed has since succeeded with more */
};

struct evidence {
    size_t started;
    size_t succeeded;
    bool approximate;
    struct need memory; /* bytes on one node */
    struct need time;
    struct need cpus;  /* thousandths of a CPU on one node */
    struct need gpus;  /* on one node */
    int64_t cpu_burst; /* the same for the busiest second */
    bool serial;       /* in every witness */
    bool starved;
};

struct evidence evidence_of(const struct run *const runs[], size_t count);

#endif
