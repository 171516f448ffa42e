/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a run used on one node. docs/measurements.md defines each number. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_USAGE_H
#define SRECEIPT_SHARED_CORE_CAPTURE_USAGE_H

#include <stddef.h>

#include "shared/core/capture/figures.h"
#include "shared/core/capture/gap.h"
#include "shared/core/capture/profile.h"

/* Where a figure was read, most exact first. */
enum source {
    SOURCE_NONE,
    SOURCE_CGROUP_V2,
    SOURCE_CGROUP_V1,
    SOURCE_TASK_CLOCK, /* the kernel's CPU clock for a task and its descendants; exact */
    SOURCE_PROC,       /* process counters; misses what a process did after its last sample */
    SOURCE_NO_STEPS,   /* the node ran nothing, so its figures are zero */
    SOURCE_SITE,       /* the usage block of a capture without a format version; approximate */
    SOURCE_SACCT,      /* Slurm's accounting, for all of a job's nodes together; approximate */
};

#define PROGRAM_NAME_SIZE 64

struct step_usage {
    char id[16];       /* "batch", "extern", "interactive" or a number */
    char name[32];     /* empty if unknown */
    maybe_int start_s; /* after the node's first_seen */
    maybe_int elapsed_s;
    maybe_int tasks;
    maybe_int mem_limit_bytes;          /* on this node; known only where it is below the job's */
    maybe_int oom_limit_bytes;          /* the limit that its first kill met: that, or the job's */
    char oom_victim[PROGRAM_NAME_SIZE]; /* the program that was killed then; empty if unknown */
#include "shared/core/capture/figure_members.def"
    maybe_int exit_code; /* with exit_signal, of its worst task; unknown while it runs */
    maybe_int exit_signal;
    maybe_int command_id; /* the same for steps of one job that ran the same command line */
};

/* What stands for the batch script, whose file slurmd has renamed: alone, or after "bash ". */
#define PROGRAM_JOB_SCRIPT "job script"
/* The row for the programs that have none of their own, and for CPU time that none explains. */
#define PROGRAM_OTHERS "(others)"
/* What a shell started and no scan saw. */
#define PROGRAM_BRIEF "(brief programs)"

/* What a program was doing when the batch script ended. */
enum leftover {
    LEFTOVER_NONE,
    LEFTOVER_WAITING,
    LEFTOVER_COMPUTING,
};

/* The processes of one name. */
struct program_usage {
    /* A base name, and for an interpreter its script's too: "python train.py". */
    char name[PROGRAM_NAME_SIZE];
    maybe_int start_s; /* after the node's first_seen; in a run's own list, after its start */
    maybe_int end_s;   /* when it was last seen */
    maybe_int processes;
    maybe_int threads_peak;  /* the most at once, in all its processes */
    maybe_int cpus_allowed;  /* the CPUs that its threads could run on, all together */
    maybe_int largest_bytes; /* the working peak of one process, if it had several */
    maybe_int mem_now_bytes; /* known only if it was alive at the last scan */
    maybe_int cpu_wait_us;   /* the time that its threads were ready, but had no CPU */
#include "shared/core/capture/figure_members.def"
    maybe_int exit_code; /* with exit_signal, of its worst process; unknown if none was seen */
    maybe_int exit_signal;
    /* Its workers, which it started itself, are no invocations. One counts once it has ended. */
    maybe_int invocations;
    maybe_int last_status; /* of the last invocation, as a shell would give it */
    maybe_int failures;    /* invocations that ended on an error of their own */
    /* Those of them that the script started itself and no retry made good, and their lengths. */
    maybe_int script_failures;
    maybe_int script_failures_s;
    enum leftover leftover;
    /* The soft limits of its first process, if it failed. Unknown where there was none. */
    maybe_int stack_limit_bytes;
    maybe_int address_limit_bytes;
    maybe_int cpu_limit_s;
};

enum gpu_sharing {
    GPU_WHOLE,
    GPU_SHARED, /* shards or MPS: the figures would include other jobs, and are unknown */
    GPU_MIG,    /* a slice: only its memory, its activity and its Xid errors can be attributed */
};

struct gpu_usage {
    maybe_int index; /* Slurm's, as in IDX */
    char uuid[96];   /* empty if unknown, like model and source */
    char model[96];
    char source[16]; /* "nvml" or "amdgpu" */
    enum gpu_sharing sharing;
    maybe_int watched_s;      /* the time that utilisation was sampled for */
    maybe_int util_permille;  /* the mean over watched_s, of whichever engine was busiest */
    maybe_int media_permille; /* the same of the engines for video and images alone */
    maybe_int idle_s;         /* the part of watched_s with no activity */
    maybe_int mem_peak_bytes;
    maybe_int mem_total_bytes;
    maybe_int energy_mj;   /* millijoules */
    maybe_int host_memory; /* 1 if its memory is also the host's, and so has no figures here */
    maybe_int opened;      /* 1 if a program was seen to have it open */
    maybe_int traced_s;    /* the part of watched_s of which the driver told more than a poll */

    /* Means, as shares of what the device or slice can do. */
    maybe_int sm_permille;
    maybe_int tensor_permille;
    maybe_int bandwidth_permille; /* of its memory */
    maybe_int power_permille;     /* of its limit */

    maybe_int power_capped_s; /* held at its power limit, as is usual under a full load */
    maybe_int throttled_s;    /* slowed by heat, or by the hardware's brake */
    maybe_int stalled_s;      /* since it last did more than idle or spin */
    maybe_int spinning_s;     /* the part of that in which it was busy, yet moved no data */

    maybe_int ecc_corrected;
    maybe_int ecc_uncorrected;
    maybe_int xid_errors;
    maybe_int xid; /* the first that is the device's own fault, or else the first */
};

#define TIMELINE_MAX_POINTS 64

/* Series named PEAK keep their largest value as the timeline coarsens. */
enum series {
    SERIES_CPU,      /* mean, in thousandths of a CPU */
    SERIES_CPU_PEAK, /* the busiest sample, in thousandths of a CPU */
    SERIES_MEM_PEAK, /* working memory, bytes */
    SERIES_READ,     /* bytes in the interval */
    SERIES_WRITE,
    SERIES_LOG,          /* how far the script's stdout and stderr moved on, in bytes */
    SERIES_GPU,          /* mean utilisation of the node's devices, in thousandths */
    SERIES_GPU_MEM_PEAK, /* bytes, of the fullest device */
    SERIES_COUNT,
};

/* Point i covers step_s seconds from first_seen + i * step_s; the last may cover less. Most
 * readers never look at the points, so they stay as the capture's text: "980,1000,,20". */
struct timeline {
    maybe_int step_s;
    const char *series[SERIES_COUNT]; /* NULL if never measured */
};

struct points {
    size_t count;
    maybe_int items[TIMELINE_MAX_POINTS];
    maybe_int largest;
};

struct points timeline_points(const struct timeline *timeline, enum series series);

/* The energy of a node's processors and memory, from RAPL. See shared/user/run/energy.h. */
struct energy_usage {
    maybe_int node_mj;   /* all of it, whoever used it */
    maybe_int share_mj;  /* the job's part of that */
    maybe_int watched_s; /* the time that both are of */
    maybe_int node_cpus; /* that the kernel has online */
};

struct node_usage {
    const char *node;     /* NULL if the capture does not say whose usage it holds */
    maybe_int first_seen; /* when the node first saw the run, by its own clock */
    maybe_int measured_at;
    maybe_int measured_ms; /* the same, after first_seen; only in a checkpoint, like the next 3 */
    maybe_int mem_now_bytes;
    maybe_int gpu_watched_ms;
    maybe_int gpu_busy_ms; /* of that, on average over the node's devices */
    maybe_int looks;       /* steps of `show --now` and `watch`, which are in no other figure */
    maybe_int stops_early; /* 1 if the run went on after measured_at, as when the node died */
    maybe_int
        suspended_s; /* known if it was; all its other times and its timeline leave that out */
    enum gap gap;    /* the first, if there were several */
    maybe_int cpus;  /* allocated on this node, like mem_alloc_bytes */
    maybe_int mem_alloc_bytes;
    maybe_int threads_per_core; /* the CPUs that Slurm counts for each core */
    maybe_int node_mem_bytes;   /* all that the node has */

    enum source cpu_source;
    enum source mem_source;
    enum source io_source;
#include "shared/core/capture/figure_members.def"

    maybe_int steps_run;            /* all of them, without the extern step */
    const struct step_usage *steps; /* those killed for memory, then the costliest */
    size_t step_count;
    const struct gpu_usage *gpus;
    size_t gpu_count;
    const char *gpu_types; /* all that the cluster has, as "a100,1g.10gb"; NULL if unknown */
    const struct program_usage *programs;
    size_t program_count;
    struct energy_usage energy;
    /* A summary leaves out these last two. */
    struct timeline timeline;
    struct profile_text profile;
};

/* Whether it holds any figure of use. */
bool usage_is_measured(const struct node_usage *usage);

/* True if a GPU was watched and never did any work. */
bool gpu_was_idle(const struct gpu_usage *gpu);

/* What an Xid error of NVIDIA's driver means, if no program is to blame for it. Otherwise NULL. */
const char *gpu_xid_fault(maybe_int xid);
bool gpu_xid_stops_all_slices(maybe_int xid);
#define GPU_XID_LOST 79

/* The one of two Xid errors that a row keeps. */
maybe_int gpu_graver_xid(maybe_int earlier, maybe_int later);

/* It had such an error, or one in its memory that could not be corrected. */
bool gpu_has_fault(const struct gpu_usage *gpu);

/* A zeroed one is a success. */
struct termination {
    int64_t code;
    int64_t signal; /* also where a shell has passed it on as a code of 128 more */
};
struct termination termination_of(maybe_int code, maybe_int signal);
bool termination_was_told_to_stop(struct termination status);

/* One that srun started, unlike the script itself or a login to the node. */
bool step_is_numbered(const struct step_usage *step);

/* Such a step that failed by itself, and was not told to stop. */
bool step_has_erred(const struct step_usage *step);

/* It was killed for memory, or by a signal other than the one with which scripts stop their
 * helpers. */
bool program_was_killed(const struct program_usage *program);

/* Gives the program this ending of one of its processes, unless it has a worse one. */
void program_keep_worse_ending(struct program_usage *program, maybe_int code, maybe_int signal);

#endif
