/* Watching a job's GPUs. Drivers can hang or crash, so they are read by a process of their own,
 * which sends its samples down a pipe. Nothing here blocks. */
#ifndef SRECEIPT_PLUGIN_GPU_WATCH_H
#define SRECEIPT_PLUGIN_GPU_WATCH_H

#include "plugin/gpu/sampler.h"
#include "plugin/measure/history.h"
#include "plugin/os/child.h"

struct gpu_account {
    struct gpu_usage usage; /* its identity and memory; gpu_tally_usage adds the rest */
    int64_t watched_ms;
    int64_t idle_ms;
    int64_t busy_permille_ms;
};

/* The figures so far. It holds no pointers, so that the recorder can save and restore it. */
struct gpu_tally {
    size_t count;
    struct gpu_account accounts[GPU_MAX_DEVICES];
};

/* A zeroed watch is stopped. */
struct gpu_watch {
    struct child sampler;
    int64_t heard_at;
    int64_t patience_ms;
};

/* Starts sampling, and adds to what `tally` already holds. Every allocated device has a row in
 * `tally` from then on, even if nothing can be measured. */
void gpu_watch_start(struct gpu_watch *watch, struct gpu_tally *tally,
                     const struct gpu_assignment *assignment);

/* Takes in the samples that have arrived. `history` counts from `origin_ms`. */
void gpu_watch_collect(struct gpu_watch *watch, struct gpu_tally *tally, struct history *history,
                       int64_t origin_ms, const struct warnings *warnings);

/* Kills the sampler without waiting for it. */
void gpu_watch_stop(struct gpu_watch *watch);

struct gpu_usage gpu_tally_usage(const struct gpu_tally *tally, size_t row);

/* `sreceipt-recorder gpus [ARGUMENT...]`: samples without Slurm and prints the figures.
 * argv[0] is "gpus". Returns the exit status. */
int gpu_probe_main(int argc, char *argv[]);

#endif
