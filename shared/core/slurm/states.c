/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/states.h"

#include <strings.h>

#include "shared/core/util/base.h"

static const struct job_state states[] = {
    {"COMPLETED", "CD", PHASE_ENDED, TONE_GOOD},
    {"FAILED", "F", PHASE_ENDED, TONE_BAD},
    {"TIMEOUT", "TO", PHASE_ENDED, TONE_BAD},
    {"OUT_OF_MEMORY", "OOM", PHASE_ENDED, TONE_BAD},
    {"NODE_FAIL", "NF", PHASE_ENDED, TONE_BAD},
    {"BOOT_FAIL", "BF", PHASE_ENDED, TONE_BAD},
    {"DEADLINE", "DL", PHASE_ENDED, TONE_BAD},
    {"CANCELLED", "CA", PHASE_ENDED, TONE_NEUTRAL},
    {"PREEMPTED", "PR", PHASE_ENDED, TONE_NEUTRAL},
    {"REQUEUED", "RQ", PHASE_ENDED, TONE_NEUTRAL},
    {"UNKNOWN", "UN", PHASE_ENDED, TONE_NEUTRAL}, /* ours: the ending could not be learnt */
    {"RUNNING", "R", PHASE_RUNNING, TONE_NEUTRAL},
    {"SUSPENDED", "S", PHASE_RUNNING, TONE_NEUTRAL},
    {"CONFIGURING", "CF", PHASE_RUNNING, TONE_NEUTRAL},
    {"COMPLETING", "CG", PHASE_RUNNING, TONE_NEUTRAL},
    {"RESIZING", "RS", PHASE_RUNNING, TONE_NEUTRAL},
    {"SIGNALING", "SI", PHASE_RUNNING, TONE_NEUTRAL},
    {"STOPPED", "ST", PHASE_RUNNING, TONE_NEUTRAL},
    {"STAGE_OUT", "SO", PHASE_RUNNING, TONE_NEUTRAL},
    {"PENDING", "PD", PHASE_PENDING, TONE_NEUTRAL},
    {"REQUEUE_HOLD", "RH", PHASE_PENDING, TONE_NEUTRAL},
    {"REQUEUE_FED", "RF", PHASE_PENDING, TONE_NEUTRAL},
    {"RESV_DEL_HOLD", "RD", PHASE_PENDING, TONE_NEUTRAL},
};

const struct job_state *job_state_at(size_t index)
{
    return index < COUNT_OF(states) ? &states[index] : NULL;
}

const struct job_state *job_state_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (strcasecmp(name, states[i].word) == 0 || strcasecmp(name, states[i].code) == 0)
            return &states[i];
    return NULL;
}

static const struct job_state *find_word(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (text_is(word, states[i].word))
            return &states[i];
    return NULL;
}

enum phase phase_of_state(const char *word)
{
    if (!word)
        return PHASE_RUNNING;
    const struct job_state *state = find_word(word);
    return state ? state->phase : PHASE_ENDED;
}

enum tone tone_of_state(const char *word)
{
    const struct job_state *state = find_word(word);
    return state ? state->tone : TONE_NEUTRAL;
}
