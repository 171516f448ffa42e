/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The step that looks into a running job, from the side of srun; see shared/core/capture/look.h.
 *
 * srun is neither a child of this process nor in its session, and is never signalled, since it
 * would kill its tasks. However this process ends, srun's input closes, and the tasks exit with 0.
 */
#ifndef SRECEIPT_CLI_READ_LOOK_STEP_H
#define SRECEIPT_CLI_READ_LOOK_STEP_H

#include "shared/core/util/error.h"
#include "shared/core/util/files.h"
#include "shared/user/run/run.h"

struct look_task {
    struct buffer answer; /* the last whole one; empty unless it came in this round */
    struct buffer coming;
    bool has_left;
};

/* A zeroed one is closed. */
struct look_step {
    bool is_open;
    bool is_new; /* its first answers come unasked */
    int socket;
    struct buffer unread;
    struct look_task *tasks; /* one for each node */
    size_t task_count;
    struct error complaint; /* the last line that srun wrote itself */
};

/* `run` is the controller's word on the job. With `goes_on`, the step can be asked many times. */
void look_step_open(struct look_step *step, const struct run *run, bool goes_on);

/* Waits until each task has answered or left, or until `deadline`. */
void look_step_ask(struct look_step *step, int64_t deadline);

void look_step_close(struct look_step *step);

/* For root's grant: runs what the CLI may ask of srun, sacct and squeue, or returns. */
void become_slurm_command(char *const words[]);

#endif
