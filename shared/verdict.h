/* Whether a run worked, and if not, why. */
#ifndef SRECEIPT_VERDICT_H
#define SRECEIPT_VERDICT_H

#include <time.h>

#include "shared/prose.h"
#include "shared/run.h"

enum tone {
    TONE_GOOD,
    TONE_NEUTRAL,
    TONE_BAD,
};

struct verdict {
    enum tone tone;
    struct prose prose; /* ASCII, with users' text made inert */
};

struct verdict verdict_of(const struct run *run);

#endif
