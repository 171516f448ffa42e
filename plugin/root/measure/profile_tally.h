/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counts behind a node's profile, in tables of bounded size. */
#ifndef SRECEIPT_PLUGIN_ROOT_MEASURE_PROFILE_TALLY_H
#define SRECEIPT_PLUGIN_ROOT_MEASURE_PROFILE_TALLY_H

#include "plugin/root/measure/timeline_track.h"

#define TALLY_PATH_SIZE 256
#define TALLY_MAX_FILES 96
#define TALLY_MAX_SPOTS 512
#define TALLY_MAX_RANKS 512
#define TALLY_MAX_MOUNTS 8

struct tallied_file {
    char path[TALLY_PATH_SIZE]; /* the end of one that is longer; empty for generated code */
    maybe_int inode;
    int64_t seen_at;
};

struct tallied_spot {
    uint32_t file;
    enum cpu_class cpu_class;
    uint64_t offset;
    int64_t us;
};

/* Only ranks of one kind are compared with each other. The numbers are in saved state. */
enum rank_kind {
    RANK_OF_MPI = 0,  /* it has a number, and an MPI library */
    RANK_OF_STEP = 1, /* it has a number */
    RANK_PROCESS = 2, /* its process id stands for one */
    RANK_KIND_COUNT,
};

struct tallied_rank {
    enum rank_kind kind;
    int number;
    int64_t us;
    int64_t mpi_us;
};

/* Each sample counts for its period. CLASS_UNKNOWN has those that may be the job's, but found no
 * place. */
struct class_times {
    int64_t us[CLASS_COUNT];
    int64_t cpu_us; /* what the job really used meanwhile */
};

/* A zeroed one is empty. It holds no pointers. Times are those of the meter. */
struct profile_tally {
    bool is_off;
    uint32_t job_id;
    int64_t counted_ms; /* up to which the rest is complete */
    int64_t counted_cpu_us;

    int64_t samples;
    struct class_times sampled; /* while there were clocks */
    int doublings;
    struct class_times points[PROFILE_MAX_POINTS];
    int64_t stuck_ms;

    size_t file_count, spot_count, rank_count, mount_count;
    int64_t wait_ms[WAIT_KIND_COUNT];
    struct mount_wait mounts[TALLY_MAX_MOUNTS];
    struct tallied_spot spots[TALLY_MAX_SPOTS];
    struct tallied_rank ranks[TALLY_MAX_RANKS];
    struct tallied_file files[TALLY_MAX_FILES];
};

/* `spot.file` is ignored. `dice` is any random number. */
void profile_tally_add_spot(struct profile_tally *tally, const struct tallied_file *file,
                            struct tallied_spot spot, uint64_t dice);
void profile_tally_add_rank(struct profile_tally *tally, struct tallied_rank rank);
/* `mount` is empty unless it is that of a filesystem, and known. */
void profile_tally_add_wait(struct profile_tally *tally, enum wait_kind kind, const char *mount,
                            int64_t ms);
/* Spreads the times over the points from `counted_ms` to `now_ms`. */
void profile_tally_chart(struct profile_tally *tally, struct class_times times, int64_t now_ms);

/* Sets the profile of `usage`, whose CPU time must be there already. */
void profile_tally_report(const struct profile_tally *tally, struct node_usage *usage,
                          struct arena *arena);

#endif
