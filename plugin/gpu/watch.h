/* Watching a job's GPUs. Drivers can hang or crash, so they are read by a process of their own,
 * which sends its samples down a pipe. Nothing here blocks. */
#ifndef SRECEIPT_GPU_WATCH_H
#define SRECEIPT_GPU_WATCH_H

#include "shared/problem.h"
#include "shared/settings.h"
#include "shared/usage.h"

#define GPU_MAX_DEVICES 64

/* The job's devices on this node, as Slurm numbers them. */
struct gpu_allocation {
    uint64_t indices; /* bit i stands for IDX i */
    bool shared;      /* through shards or MPS */
};

/* The figures so far. It holds no pointers, so that the recorder can save and restore it. */
struct gpu_tally {
    size_t count;
    struct gpu_usage devices[GPU_MAX_DEVICES];
};

/* The node's devices at one instant, for the timeline. */
struct gpu_moment {
    maybe_int util_permille;
    maybe_int mem_bytes;
};

struct gpu_site {
    const struct settings *settings;
    const char *slurm_conf; /* its path; gres.conf lies beside it */
    const char *node;
    int slot_fd; /* the sampler keeps this open for as long as it lives; may be -1 */
    const struct complaints *complaints;
};

struct gpu_watch;

/* Starts sampling, and adds to what `tally` already holds. Every allocated device has a row in
 * `tally` from then on, even if nothing can be measured. NULL if no sampler could be started. */
struct gpu_watch *gpu_watch_start(struct gpu_tally *tally, struct gpu_allocation allocation,
                                  const struct gpu_site *site);
/* Takes in the samples that have arrived, and gives the latest. Accepts NULL. */
struct gpu_moment gpu_watch_collect(struct gpu_watch *watch);
/* Collects once more, kills the sampler without waiting for it, and frees. Accepts NULL. */
void gpu_watch_stop(struct gpu_watch *watch);

/* `sreceipt-recorder gpus [ARGUMENT...]`: samples without Slurm and prints the figures.
 * argv[0] is "gpus". Returns the exit status. */
int gpu_probe_main(int argc, char *argv[]);

#endif
