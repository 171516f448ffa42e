/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run's usage on this node: the sum of its steps, the job's memory, and the timeline. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_METER_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_METER_H

#include "plugin/root/measure/profile_watch.h"
#include "plugin/root/measure/program_watch.h"
#include "plugin/root/measure/timeline_track.h"
#include "shared/core/encoding/keyed.h"

#define METER_MAX_ROWS 12
#define METER_MAX_STEPS 2048

struct step_sums {
    enum source cpu_source;
    enum source mem_source;
#include "shared/core/capture/figure_members.def"
    int64_t cached_bytes;
    size_t row_count;
    struct step_usage rows[METER_MAX_ROWS];
};

/* What outlives a recorder. It holds no pointers. Times are milliseconds since `origin_ms`. */
struct meter_state {
    int64_t origin_ms; /* moves on while the job is suspended, so that its clock stands still */
    int64_t suspended_ms;
    int64_t steps_run;
    enum gap gap;
    bool stops_early; /* a step died with its slurmstepd: the totals hold as of `sampled_at` */
    struct step_sums ended;
    struct memory_track memory;
    ino_t job_cgroup;
    maybe_int earlier_job_figures[FIGURE_COUNT]; /* in cgroups that the job has had before */
    maybe_int job_figures[FIGURE_COUNT];
    struct program_table programs;

    struct timeline_track timeline;
    int64_t sampled_at;
    int64_t scanned_at;
    int64_t next_scan_at;
    int64_t scanned_kernel_bytes;  /* the job's kernel memory of no stated kind, at the last scan */
    int64_t charted[FIGURE_COUNT]; /* what the timeline already holds */
    int64_t log_position;          /* the same, of the script's output */
    struct profile_tally profile;
};

/* A zeroed meter is ready. It must not be moved once it has measured. */
struct meter {
    struct meter_state state;
    struct step *steps; /* those that are running */
    size_t step_count;
    struct program_watch programs;
    struct profile_watch profile;
    bool is_suspended;   /* at the last sample */
    bool skips_programs; /* the site's setting, for steps that begin */
};

/* Goes on with a step, new or saved. NULL if there is no room. */
struct step *meter_adopt(struct meter *meter, const struct step_state *state);
void meter_free(struct meter *meter);

/* Something ran unmeasured, so the totals are lower bounds. The first reason is kept. */
void meter_note_gap(struct meter *meter, enum gap gap);

/* A step's events. Any of them may come twice, late or not at all. */
void meter_step_began(struct meter *meter, const struct event *event);
void meter_task_started(struct meter *meter, const struct event *event);
void meter_task_exited(struct meter *meter, const struct event *event);
void meter_step_ended(struct meter *meter, const struct event *event);

/* The job has ended: reads and retires the steps that are left. */
void meter_finish(struct meter *meter);

/* Reads what is due, or everything if `thorough`. */
void meter_sample(struct meter *meter, bool thorough);

/* For each event. Once one is not `wanted`, the run has no profile. */
void meter_choose_profile(struct meter *meter, uint32_t job_id, bool wanted);
/* Takes the profile's samples if they cannot wait for meter_sample. Returns the instant of clock.h
 * at which to call it again, or NEVER. */
int64_t meter_tend_profile(struct meter *meter);

/* For a meter that was restored: notes a gap if its steps have gone unread for longer than this. */
void meter_resume(struct meter *meter, int64_t longest_pause_ms);

/* Retires the steps whose slurmstepd is gone, or `all`. Returns how many were unfinished. */
size_t meter_drop_orphans(struct meter *meter, bool all);

/* The working memory at the last sample. */
maybe_int meter_memory_now(const struct meter *meter);

/* What only a checkpoint has, so that a reader can subtract one from another. */
void meter_report_moment(const struct meter *meter, struct node_usage *usage);

/* Fills the figures, steps, programs, timeline and profile of `usage`. */
void meter_report(const struct meter *meter, struct node_usage *usage, struct arena *arena);

void meter_save(const struct meter *meter, struct encoder *encoder);
/* Takes in one section, in the order in which they were saved. Ignores those that are not its. */
void meter_restore(struct meter *meter, const struct keyed_section *section);

/* For the code that reports: adds a step to `sums`, keeping the rows that matter most. */
void step_sums_add(struct step_sums *sums, const struct step *step, int64_t now);

#endif
