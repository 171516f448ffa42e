/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a node's time went. A capture holds it as a few lines of text, which stay text until a
 * reader asks for them. docs/measurements.md defines each number. */
#ifndef SRECEIPT_SHARED_CORE_CAPTURE_PROFILE_H
#define SRECEIPT_SHARED_CORE_CAPTURE_PROFILE_H

#include "shared/core/util/arena.h"
#include "shared/core/util/maybe.h"

/* The most that a profile adds to a capture. */
#define PROFILE_MAX_BYTES 2048
#define PROFILE_MAX_FUNCTIONS 12
#define PROFILE_MAX_MOUNTS 3
#define PROFILE_MAX_POINTS 64
/* A thousand CPUs for a year, which leaves room for sums over any number of nodes. */
#define PROFILE_MAX_MS (INT64_C(1) << 45)

enum cpu_class {
    CLASS_UNKNOWN, /* CPU time that could not be placed; it is never spread over the others */
    CLASS_OWN,
    CLASS_INTERPRETER,
    CLASS_MATH,
    CLASS_MPI,
    CLASS_THREADS,
    CLASS_GPU,
    CLASS_COMPRESSION,
    CLASS_KERNEL,
    CLASS_COUNT,
};

/* As in captures and JSON. Ends with NULL. */
extern const char *const class_words[CLASS_COUNT + 1];

/* What the kernel was doing in CLASS_KERNEL, as far as the function that entered it tells. */
enum kernel_work {
    KERNEL_READ,
    KERNEL_WRITE,
    KERNEL_FILES,     /* opening, closing, making, listing and removing them */
    KERNEL_MEMORY,    /* page faults, and mapping memory */
    KERNEL_PROCESSES, /* starting and ending them */
    KERNEL_OTHER,
    KERNEL_WORK_COUNT,
};

enum wait_kind {
    WAIT_FILESYSTEM,
    WAIT_PIPE,
    WAIT_NETWORK,
    WAIT_LOCK,
    WAIT_TIMER,
    WAIT_KIND_COUNT,
};

extern const char *const wait_words[WAIT_KIND_COUNT + 1];

struct rank_time {
    maybe_int rank; /* MPI's, or else Slurm's task id */
    maybe_int cpu_ms;
    maybe_int mpi_ms;
};

/* A time that is not known was not seen, so its value is 0. */
struct profile {
    maybe_int samples;               /* unknown if there is no profile of CPU time */
    maybe_int class_ms[CLASS_COUNT]; /* these add up to the CPU time */
    maybe_int kernel_ms[KERNEL_WORK_COUNT];
    maybe_int wait_ms[WAIT_KIND_COUNT]; /* summed over threads */

    /* Ranks are the processes that have at least a quarter of the samples of the most sampled. */
    maybe_int ranks;
    maybe_int mpi_ranks; /* those of them that were ever seen in MPI */
    maybe_int ranks_cpu_ms;
    maybe_int ranks_mpi_ms;
    struct rank_time busiest; /* the one with most time outside MPI, and the one with least */
    struct rank_time idlest;

    /* For how long, up to MeasuredAt, every busy process has waited in one and the same call of
     * MPI. */
    maybe_int stuck_s;
};

/* A sample in the kernel counts for the function that entered it. */
struct hot_function {
    char name[72];    /* empty for those of the library's functions that have no known name */
    char library[64]; /* the base name of a library or program */
    enum cpu_class cpu_class;
    maybe_int cpu_ms;
};

struct hot_functions {
    size_t count;
    struct hot_function items[PROFILE_MAX_FUNCTIONS]; /* hottest first */
};

/* An order in which the rows of one function are equal, whatever their time. */
int hot_function_compare(const struct hot_function *a, const struct hot_function *b);

/* Sorts `all`, hottest first, and returns the first of them. */
struct hot_functions hot_functions_choose(struct hot_function all[], size_t count);

struct mount_wait {
    char mount[64];
    maybe_int wait_ms; /* a part of wait_ms[WAIT_FILESYSTEM] */
};

struct mount_waits {
    size_t count;
    struct mount_wait items[PROFILE_MAX_MOUNTS]; /* longest first */
};

/* Sorts `all`, longest first, and returns the first of them. */
struct mount_waits mount_waits_choose(struct mount_wait all[], size_t count);

/* Point i covers step_s seconds from first_seen + i * step_s. A capture keeps each time to a
 * fiftieth of the fullest point, but one is 0 only if there was no such sample. */
struct class_timeline {
    int64_t step_s;
    size_t count;
    int64_t cpu_ms[PROFILE_MAX_POINTS][CLASS_COUNT];
};

/* The values of a capture's keys. Each may be NULL. */
struct profile_text {
    const char *totals;
    const char *mounts;
    const char *timeline;
    const char *functions;
    const char *raw; /* see spots.h */
};

/* Any text is safe to read. One that makes no sense reads as empty. */
struct profile profile_totals(const struct profile_text *text);
struct mount_waits profile_mounts(const struct profile_text *text);
struct hot_functions profile_functions(const struct profile_text *text);
void profile_timeline(struct class_timeline *timeline, const struct profile_text *text);

/* Replaces all of `text` but `raw`, in `arena`. To keep within PROFILE_MAX_BYTES it coarsens the
 * timeline, and leaves out the coldest functions. Any but `totals` may be NULL. False when memory
 * runs out. */
bool profile_write(struct profile_text *text, struct arena *arena, const struct profile *totals,
                   const struct mount_waits *mounts, const struct class_timeline *timeline,
                   const struct hot_functions *functions);

#endif
