/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Measuring one step while it runs, from the best source that the node has. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_STEP_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_STEP_H

#include "plugin/common/protocol/event.h"
#include "plugin/root/measure/memory_track.h"
#include "plugin/root/measure/process_table.h"
#include "plugin/root/sources/task_clock.h"

/* What outlives a recorder. It holds no pointers. Times are milliseconds since the node first saw
 * the run, and process ids are those of our own namespace. */
struct step_state {
    struct step_usage usage;
    uid_t uid;
    bool lists_programs;
    pid_t stepd; /* 0 if it is hidden from us */
    int64_t stepd_birth_us;
    pid_t last_task; /* an event can come twice, and must not start a second clock */
    int64_t begun_ms;
    int64_t scanned_ms;
    int64_t tasks_started;
    int64_t tasks_exited;
    bool final; /* its counters were read after its last task */
    struct cgroup_place place;
    struct counters baseline;
    enum source cpu_source;
    enum source mem_source;
    struct memory_track memory;
    int64_t cached_bytes;          /* the most cache that its I/O can have filled */
    int64_t kernel_estimate_bytes; /* for its processes, at the last scan */
    int64_t max_working_bytes;     /* no one process can have held more */
    int64_t huge_fault_bytes;      /* the node's, at the last scan */
    int64_t scanned_cpu_us;        /* its CPU time then */
};

struct step {
    struct step_state state;
    struct process_table processes;
    struct task_clocks clocks;
    maybe_int saved_figures[FIGURE_COUNT]; /* as an earlier recorder left them */
    bool is_resumed;                       /* another recorder made its last scan */
    bool has_large_pages; /* so that page faults do not tell its heap from its mapped files */
    int64_t unchanged_ms; /* when it still had the processes of its last scan */
    int64_t new_kills;    /* for memory, found by its last scan */
};

/* The state of a step that this event is the first of. */
struct step_state step_state_from(const struct event *event, int64_t now_ms);

void step_open(struct step *step, const struct step_state *state);
void step_close(struct step *step);

bool step_is_extern(const struct step *step);
/* Whether its slurmstepd still runs, and not just some process with the same id. */
bool step_is_alive(const struct step *step);

/* Before the task runs. False if the step's first task has already been reaped, so that what it
 * did can no longer be seen in full. */
bool step_start_task(struct step *step, const struct event *event);
/* Returns true if it was the last. */
bool step_end_task(struct step *step, const struct event *event);

/* Slurm has frozen it, or stopped its tasks. */
bool step_is_suspended(const struct step *step);

/* Cheap enough for every sample. False if the counter is gone. */
bool step_read_cpu(struct step *step);

/* Whether a process has come or gone since the last scan, or waits for its name. It reads none of
 * them. */
bool step_has_changed(struct step *step, int64_t now_ms);

/* Reads its processes and its cgroups; if `thorough`, also what slurmstepd has reaped. False if
 * slurmstepd is gone. Those processes that have ended stay in its table until step_end_scan. */
bool step_scan(struct step *step, bool thorough);
void step_end_scan(struct step *step, int64_t now_ms);

/* Takes in what slurmstepd says of the processes that it has reaped. */
void step_note_reaped(struct step *step, const struct event *event);

#endif
