/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of notes, and what its tests and wordings work from. Each subject has a file. */
#ifndef SRECEIPT_SHARED_USER_DIAGNOSE_NOTE_RULES_H
#define SRECEIPT_SHARED_USER_DIAGNOSE_NOTE_RULES_H

#include "shared/core/config/policy.h"
#include "shared/user/diagnose/bottlenecks.h"
#include "shared/user/diagnose/phases.h"
#include "shared/user/diagnose/traits.h"
#include "shared/user/run/cost.h"
#include "shared/user/text/human.h"
#include "shared/user/text/prose.h"

/* A run, with the traits that several notes need. */
struct subject {
    const struct run *run;
    const struct policy *policy;
    bool is_long; /* if not, those below that come from the timeline are not found */
    struct waste waste;
    struct gpu_census gpus;
    struct crowding crowding;
    const struct node_usage *thrashing_node;
    struct period hang;
    struct period idle_session;
    struct period gpu_pause;
    struct period gpu_spin;
    struct serial_phase serial_phase;
    struct memory_growth growth;
    /* Each of these says why CPUs or GPUs were idle. */
    const struct program_usage *slow_loader;
    double filesystem_wait;
    bool compresses;
};

/* Notes are shown in this order, and by cost within each kind. */
enum note_kind {
    NOTE_GAP,     /* the figures are incomplete */
    NOTE_TROUBLE, /* something went wrong */
    NOTE_RISK,    /* something nearly did */
    NOTE_SLOW,    /* as NOTE_WASTE, but also said of any run that ran out of time */
    NOTE_WASTE,   /* said only of a long run that did not hang, and of a failed one only if large */
};

struct note_rule {
    const char *id;
    enum note_kind kind;
    bool (*applies)(const struct subject *subject);
    /* Gives the evidence, the cost and what to do. Returns the cost, as in struct note. */
    double (*write)(struct prose *prose, const struct subject *subject);
};

/* Each ends with a row that has no id. */
extern const struct note_rule gap_rules[], memory_rules[], time_rules[], cpu_rules[], gpu_rules[],
    profile_rules[];

static inline struct inert_text note_name(const char *name)
{
    return human_text(name, CHARSET_ASCII, 60);
}

/* The end of a sentence, such as ": 1.5 CPU-hours wasted". Empty if that rounds to nothing. */
static inline struct prose note_waste(double hours, const char *unit)
{
    struct prose words = {""};
    if (hours >= WASTE_MIN_HOURS)
        prose_add(&words, ": %s %s-hours wasted", human_amount(hours).text, unit);
    return words;
}

static inline double hours_of(int64_t count, int64_t seconds)
{
    return (double)count * (double)seconds / 3600;
}

#endif
