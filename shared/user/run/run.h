/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The summary of one run of a job: its snapshots merged, from all its nodes. */
#ifndef SRECEIPT_SHARED_USER_RUN_RUN_H
#define SRECEIPT_SHARED_USER_RUN_RUN_H

#include <time.h>

#include "shared/core/capture/capture.h"
#include "shared/core/slurm/states.h"
#include "shared/core/util/units.h"

enum run_source {
    FROM_CAPTURE,
    FROM_SACCT,
    FROM_SQUEUE,
};

/* How a run went, all things weighed. See outcome.h. */
enum outcome {
    OUTCOME_UNKNOWN, /* it has not ended, or how it did is not known */
    OUTCOME_SUCCEEDED,
    OUTCOME_DOUBTFUL, /* exit 0, but some of its work failed, was refused or was cut off */
    OUTCOME_FAILED,
    OUTCOME_STOPPED, /* cancelled, preempted or requeued, or a session that was left to end */
    OUTCOME_COUNT,
};

/* How the job asked for memory. */
enum mem_form {
    MEM_UNSTATED,
    MEM_PER_NODE,
    MEM_PER_CPU,
    MEM_PER_GPU,
    MEM_WHOLE_NODE, /* --mem=0 */
};

/* The name of sbatch's option for it, without the dashes. */
const char *mem_form_option(enum mem_form form);

/* How the job asked for GPUs. */
enum gpu_form {
    GPUS_UNSTATED,
    GPUS_PER_NODE,
    GPUS_PER_JOB,
    GPUS_PER_TASK,
    GPUS_PER_SOCKET,
};

/* What the user asked for, in the form that they used. */
struct request {
    maybe_int nodes; /* the fewest that it would take */
    maybe_int tasks;
    maybe_int tasks_per_node;
    maybe_int cpus_per_task;
    maybe_int cpus_per_gpu;
    bool cpus_per_gpu_is_default;
    bool cpus_follow_memory; /* MaxMemPerCPU has, or may have, added CPUs to give the memory */
    maybe_int cpus; /* in all; fewer than allocated where Slurm rounds up to cores or nodes */
    enum mem_form mem_form;
    maybe_int mem_bytes; /* for each node, CPU or GPU */
    bool mem_is_default;
    bool whole_node;
    bool shares_cpus; /* with other jobs, by its own wish or its partition's */
    enum gpu_form gpu_form;
    maybe_int gpus; /* for each node, job, task or socket; 0 for gres/gpu:0 */
    const char *gpu_type;
    /* What the user wrote, only where sbatch --fit lowered it; memory is in `mem_form`. */
    maybe_int typed_mem_bytes;
    maybe_int typed_time_s;
};

/* What a job that shrank did not hold of its first allocation. All zero for any other. */
struct released {
    double cpu_s;
    double gpu_s;
    double mem_byte_s;
};

struct run_node {
    struct node_usage usage;
    bool finished;     /* its figures cover the whole run */
    int64_t covered_s; /* the seconds of the run that they do cover */
    maybe_real cpu_efficiency;
    maybe_real mem_efficiency;
};

/* All the strings of a run, so that a copy finds them. They are NULL when unknown, and hold users'
 * bytes unescaped. */
#define RUN_TEXTS                                                                               \
    const char *cluster;                                                                        \
    const char *sluid;                                                                          \
    const char *array_range; /* the tasks of a pending record, such as "5-19:2%2" */            \
    const char *name;                                                                           \
    const char *user;                                                                           \
    const char *group;                                                                          \
    const char *account;                                                                        \
    const char *partition;                                                                      \
    const char *node_list;                                                                      \
    const char *state; /* Slurm's word; NULL if silent, or if the ending could not be learnt */ \
    const char *reason;                                                                         \
    const char *missing_nodes; /* as a Slurm host list */                                       \
    const char *dependency;                                                                     \
    const char *wait_detail; /* these two only in the command; see cli/queue/waiting.h */       \
    const char *start_command;                                                                  \
    const char *qos;                                                                            \
    const char *constraint;                                                                     \
    const char *comment;                                                                        \
    const char *command; /* the script or program; before Slurm 23.02, with its arguments */    \
    const char *output;  /* the file of standard output */                                      \
    const char *work_dir;                                                                       \
    const char *cause_line; /* these four from the log, never a capture; see log_quote.h */     \
    const char *last_line;                                                                      \
    const char *last_lines;  /* a few, which end with last_line */                              \
    const char *quoted_path; /* NULL if they are from log_path */                               \
    const char *log_path;    /* the file of standard error */

struct run_texts {
    RUN_TEXTS
};

struct run {
    union {
        const char *texts[sizeof(struct run_texts) / sizeof(const char *)];
        struct {
            RUN_TEXTS
        };
    };
    maybe_int job_id;
    maybe_int array_job_id;
    maybe_int array_task_id;
    maybe_int array_throttle; /* the most tasks at once, from --array=...%N */
    maybe_int het_job_id;
    maybe_int het_offset;
    maybe_int het_size; /* how many components the heterogeneous job has */
    maybe_int restart;
    maybe_int uid;

    enum run_source source;
    enum phase phase;
    enum ending ending;
    enum outcome outcome;
    enum cause cause; /* CAUSE_NONE unless something went wrong */
    struct logged_cause logged_cause;
    struct script_facts script;
    bool cause_line_is_echo; /* it says only that something failed */
    bool log_is_gone;        /* both set with cause_line */
    maybe_int exit_code;     /* all four unknown until the run has ended */
    maybe_int exit_signal;
    maybe_int derived_exit_code;
    maybe_int derived_exit_signal;
    bool preempted;

    /* Epochs. In a foreign capture the zone is unknown, and the reader's is assumed. */
    maybe_int submit_at;
    maybe_int start_at;
    maybe_int end_at;
    maybe_int expected_start_at; /* Slurm's estimate for a pending job */
    maybe_int measured_at;       /* the oldest of the nodes' latest figures */
    maybe_int filed_at;  /* when its head last reported, which is its age to pack and prune */
    maybe_int wait_s;    /* from submitted to started */
    maybe_int queue_s;   /* from eligible to started: without holds, dependencies and --begin */
    maybe_int elapsed_s; /* without time suspended */
    maybe_int time_limit_s;

    maybe_int nodes; /* allocated to the whole job; requested, if it never started */
    maybe_int cpus;
    maybe_int gpus;
    maybe_int mem_alloc_bytes;
    maybe_int billing; /* Slurm's billing units, which it charges for each hour */
    maybe_int threads_per_core;
    /* A job can give up nodes as it runs. The figures above are then those of its start. */
    bool has_shrunk;
    struct released released;
    struct request request;
    struct limits limits;

    /* Over the nodes that reported. Unknown if one of them could not measure it. */
#include "shared/core/capture/figure_members.def"
    maybe_int gpu_energy_mj;
    bool approximate; /* the usage is a site capture's, or sacct's */

    /* Ratios from 0, over the nodes, devices and time that were measured. See shares.h. */
    maybe_real time_efficiency;
    maybe_real cpu_efficiency;
    maybe_real cpu_compute_efficiency; /* that without the classes mpi and threads */
    maybe_real mem_efficiency;         /* of the fullest node */
    maybe_real mem_total_efficiency;   /* of the nodes together */
    maybe_real gpu_utilisation;

    /* What those are shares of. */
    maybe_real cpu_covered_s; /* CPU-seconds */
    maybe_int mem_covered_bytes;
    maybe_real gpu_covered_s;    /* device-seconds */
    maybe_int gpu_short_watch_s; /* known if a GPU was watched for only this part of the run */

    /* Where the CPU time went. See profile.h. */
    maybe_int profile_samples;
    int64_t class_ms[CLASS_COUNT];

    const struct program_usage *programs; /* over all nodes, in the order of their start */
    size_t program_count;
    const struct run_node *per_node; /* by name */
    size_t per_node_count;
    const struct run_node *fullest; /* nearest to its memory limit; NULL if memory is unknown */
    size_t missing_count;           /* nodes of one of our own captures that did not report */
    bool complete;                  /* it ended, and every node's figures cover all of it */

    /* Known only in a pack's index; see work_key_of, run_has_hung and run_spun_share. */
    maybe_int work_key, has_hung;
    maybe_real spun_share;
    const struct hang *hang; /* NULL unless it comes from run_study */

    bool batch;
    bool is_from_store; /* read from its owner's folder there, beside its history */
    bool is_live;       /* every node has just been asked; never stored */
};

struct runs {
    struct run *items;
    size_t count;
    size_t capacity;
};

/* Appends a run for each that `capture` holds: jobs in order of first appearance, a job's runs
 * oldest first. Parts join their run by time; parts with no head make a run of their own. `now`
 * tells a running job from a silent one. The runs point into `capture` and `arena`. Values that
 * make no sense become unknown, with a warning. Returns true if there was none. */
bool runs_summarise(struct runs *runs, struct arena *arena, const struct capture *capture,
                    time_t now, const struct warnings *warnings);

/* A copy in `arena` that points into nothing else. False when memory runs out. */
bool run_copy(struct run *copy, struct arena *arena, const struct run *run);

/* "123", "123_4" or "123+1", as the user knows the job. */
struct short_text run_label(const struct run *run);

/* By id as the user knows it, then by start. A run that never started comes last. */
int run_compare_ids(const struct run *a, const struct run *b);

/* By name. One that is not known comes first. */
int run_compare_clusters(const struct run *a, const struct run *b);

/* Its end, or failing that the last moment at which it is known to have been going. */
int64_t run_last_seen(const struct run *run);

/* Slurm's word for the state, or UNKNOWN. */
const char *run_state(const struct run *run);
bool run_is(const struct run *run, const char *state);

/* Only such a run may lower a request. */
static inline bool run_succeeded(const struct run *run)
{
    return run->outcome == OUTCOME_SUCCEEDED;
}

/* Only such a run counts as a failure in totals. */
static inline bool run_has_failed(const struct run *run)
{
    return run->outcome == OUTCOME_FAILED;
}

/* It failed or is doubtful, so its user has something to mend. */
static inline bool run_went_wrong(const struct run *run)
{
    return run->outcome == OUTCOME_FAILED || run->outcome == OUTCOME_DOUBTFUL;
}

static inline bool run_was_killed_for_memory(const struct run *run)
{
    return run->cause == CAUSE_OUT_OF_MEMORY;
}

/* It is pending, or left the queue without having started. */
bool run_never_started(const struct run *run);

/* It is complete, and no GPU's figures are of only a part of it. */
bool run_is_fully_measured(const struct run *run);

/* A node counts time from when it first saw the job, which was this long after the job started. */
int64_t node_lag_s(const struct run *run, const struct node_usage *node);

/* How long a node saw it suspended, which is no part of its elapsed time or its timelines. */
int64_t run_suspended_s(const struct run *run);

/* The node's memory limit. Where its capture does not say, it is known only if the job's nodes
 * must all have had the same. */
maybe_int run_node_limit(const struct run *run, const struct node_usage *node);
/* The job's memory divided by its nodes, for when the node in question is not known. */
maybe_int run_mean_node_limit(const struct run *run);

#endif
