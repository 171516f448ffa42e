/* Whether a run worked, and if not, why. */
#ifndef SRECEIPT_SHARED_DIAGNOSE_VERDICT_H
#define SRECEIPT_SHARED_DIAGNOSE_VERDICT_H

#include <time.h>

#include "shared/run/run.h"
#include "shared/text/prose.h"

struct verdict {
    enum tone tone;
    struct prose prose; /* ASCII, with users' text made inert */
};

struct verdict verdict_of(const struct run *run);

#endif
