/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/user/diagnose/notes.h"

#include "shared/user/diagnose/gpu_traits.h"
#include "shared/user/diagnose/note_rules.h"
#include "shared/user/run/failure.h"

/* In CPU-hours. Whoever must mend a failed job has no use for a word on less. */
#define FAILED_RUN_MIN_WASTE 1.0

static const struct note_rule *const tables[] = {gap_rules, memory_rules, time_rules,
                                                 gpu_rules, cpu_rules,    profile_rules};

static struct subject subject_of(const struct run *run, const struct policy *policy)
{
    struct subject subject = {
        .run = run,
        .policy = policy,
        .is_long = trait_is_long(run, policy),
        .waste = waste_of(run),
        .gpus = trait_gpus(run),
        .crowding = trait_shares_cores(run),
        .thrashing_node = trait_thrashing_node(run),
    };
    /* Whoever meets a limit wants to know why, however soon that was. */
    if (subject.is_long || run_is(run, "TIMEOUT")) {
        subject.hang = trait_hang(run);
        if (!run_ran_nothing(run))
            subject.idle_session = trait_idle_session(run);
    }
    if (subject.is_long || run_was_killed_for_memory(run))
        subject.growth = trait_memory_growth(run);
    if (subject.is_long) {
        subject.gpu_pause = trait_gpu_pause(run);
        subject.gpu_spin = trait_gpu_spin(run);
        subject.serial_phase = trait_serial_phase(run);
        subject.filesystem_wait = trait_filesystem_wait(run);
        subject.compresses = trait_is_compression_bound(run);
        if (policy->gpu_low_percent > 0 && !subject.gpu_pause.found)
            subject.slow_loader = trait_slow_loader(run);
    }
    return subject;
}

/* Those before `first` are of a more urgent kind, and keep their places. */
static void insert(struct notes *notes, size_t first, const struct note *note)
{
    size_t place = notes->count++;
    for (; place > first && notes->items[place - 1].cost < note->cost; place--)
        notes->items[place] = notes->items[place - 1];
    notes->items[place] = *note;
}

static void add_notes(struct notes *notes, const struct subject *subject, enum note_kind kind,
                      double min_cost)
{
    size_t first = notes->count;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct note_rule *rule = tables[i]; rule->id; rule++) {
            if (rule->kind != kind || notes->count == NOTES_MAX || !rule->applies(subject))
                continue;
            struct note note = {.id = rule->id};
            note.cost = rule->write(&note.prose, subject);
            if (note.cost >= min_cost)
                insert(notes, first, &note);
        }
    }
}

void notes_of(struct notes *notes, const struct run *run, const struct policy *policy)
{
    struct subject subject = subject_of(run, policy);
    notes->count = 0;
    add_notes(notes, &subject, NOTE_GAP, 0);
    add_notes(notes, &subject, NOTE_TROUBLE, 0);
    add_notes(notes, &subject, NOTE_RISK, 0);
    if (!subject.is_long || subject.hang.found || subject.gpu_spin.found ||
        subject.idle_session.found || run_ran_nothing(run))
        return;
    double min_waste = run_went_wrong(run) ? FAILED_RUN_MIN_WASTE : 0;
    add_notes(notes, &subject, NOTE_SLOW, run->cause == CAUSE_TIMEOUT ? 0 : min_waste);
    add_notes(notes, &subject, NOTE_WASTE, min_waste);
}
