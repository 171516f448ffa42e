/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a set of runs of one kind of work shows that it needs. */
#ifndef SRECEIPT_SHARED_USER_ADVICE_EVIDENCE_H
#define SRECEIPT_SHARED_USER_ADVICE_EVIDENCE_H

#include "shared/core/capture/fingerprint.h"
#include "shared/user/advice/sample.h"

/* In each part, the figures are the highest of any run, unless they say otherwise. A run that was
 * cut short still shows what the work needs at least, but only `successes` can justify asking for
 * less. Each figure here has a row in the table of extremes. */

/* A kill is open until later successes have shown what the work needs. */
enum kill_state {
    KILL_NONE,
    KILL_SETTLED,
    KILL_OPEN,
};

struct memory_evidence {
    size_t successes;
    struct footprint working;
    struct footprint resident; /* and no less than any limit that proved too small */
    struct footprint steps;
    maybe_int process_bytes;
    maybe_int share_bytes;
    maybe_int jvm_bytes;
    maybe_int node_limit_bytes;
    maybe_int min_tasks;
    maybe_int max_cpus_per_task; /* of a success, like the next two */
    maybe_int max_used_gpus;
    maybe_int max_limit_bytes; /* on a node */
    enum kill_state kill;
    bool thrashed;              /* every open kill was a run that thrashed and lived */
    struct footprint killed_at; /* by open kills, if there are any */
    bool approximate;
};

struct time_evidence {
    size_t successes;
    maybe_int longest_s;
    maybe_int limit_s;
    maybe_int warning_s;
    enum kill_state kill;
    maybe_int killed_at_s;
    maybe_int needed_s; /* by the logs of open kills */
};

struct cpu_evidence {
    size_t successes;
    maybe_int busy; /* thousandths of a CPU on a node, like `burst` */
    maybe_int burst;
    maybe_int workers;
    maybe_int max_held; /* by a success, on all its nodes */
    bool few_tasks;     /* in any run, like the next two */
    bool spans_nodes;
    bool spun;
    bool waited;
    bool serial; /* in every success, like `starved_gpus` */
    bool starved_gpus;
};

struct gpu_evidence {
    size_t successes;
    maybe_int used; /* on a node */
};

/* Of the successes that have a fingerprint. An array counts as one submission. */
struct script_evidence {
    size_t submissions;
    size_t texts;
    uint8_t succeeded[FINGERPRINT_MAX / 8 + 1]; /* a bit for each fingerprint */
};

struct evidence {
    size_t runs;
    size_t successes;
    struct memory_evidence memory;
    struct time_evidence time;
    struct cpu_evidence cpus;
    struct gpu_evidence gpus;
    struct script_evidence scripts;
};

/* The samples may be in any order. The cost is linear in their number. */
struct evidence evidence_of(const struct sample samples[], size_t count);

/* Whether the successes speak for a script with this fingerprint, which may be unknown. They do if
 * one of them had it, or if the work's script is written anew for each run. */
bool evidence_covers_script(const struct evidence *evidence, maybe_int script);

/* Whether any kill of `sample` is still open, given those runs. */
bool evidence_has_open_kill(const struct sample *sample, const struct sample samples[],
                            size_t count);

#define EXTREME_COUNT 35

/* For each figure of the evidence, the most extreme so far and the sample that has it. Whoever
 * keeps only some runs must keep these, or advice could lower a request too far. A zeroed one has
 * none. */
struct extremes {
    maybe_int records[EXTREME_COUNT];
    size_t holders[EXTREME_COUNT];
};

/* `sample`, whose number is `index`, takes each record that it beats. A tie leaves the holder. */
void extremes_contest(struct extremes *extremes, const struct sample *sample, size_t index);

/* Sets `keep` at the number of each holder. */
void extremes_mark_holders(const struct extremes *extremes, bool keep[]);

#endif
