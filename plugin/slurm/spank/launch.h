/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts the recorder from inside a Slurm process. */
#ifndef SRECEIPT_PLUGIN_SLURM_SPANK_LAUNCH_H
#define SRECEIPT_PLUGIN_SLURM_SPANK_LAUNCH_H

#include <stdint.h>
#include <sys/types.h>

/* The hook's surroundings. */
struct host {
    const char *node;
    pid_t outside_pid; /* a process in slurmd's mount namespace */
    int word_count;    /* the plugin's settings */
    char **words;
};

/* The recorder's path, beside this plugin. */
const char *launch_path(void);

/* Returns a socket whose other end is the new recorder's standard input, or -1. The recorder is
 * no child of the caller, so slurmstepd neither reaps it nor counts it as the job's.
 * `folder` is the node's in the spool, or -1. */
int launch_recorder(const struct host *host, int folder, uint32_t job_id);

/* Reaps the go-between of the last launch, if it ends within `wait_ms`. Until it has, the recorder
 * may still be in the process group that slurmd kills after a prolog or epilog. */
void launch_tidy(int wait_ms);

#endif
