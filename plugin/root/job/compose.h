/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The text of this node's capture of a run. */
#ifndef SRECEIPT_PLUGIN_ROOT_JOB_COMPOSE_H
#define SRECEIPT_PLUGIN_ROOT_JOB_COMPOSE_H

#include "plugin/root/job/job.h"
#include "shared/core/capture/capture.h"

struct moment {
    enum snapshot_kind kind; /* of the last snapshot */
    time_t now;
    maybe_int next_due_at;
    enum ending ending;    /* unless the controller's answer gives a better one */
    const char *end_reply; /* that answer; may be NULL */
};

/* For the caller to free; NULL when memory runs out. */
char *compose(const struct job *job, const struct node *node, const struct moment *moment);

/* The same for a run that has ended. `end_reply` may be NULL. */
char *compose_end(const struct job *job, const struct node *node, const char *end_reply);

/* True if this node has to tell how the run ended, and `end_reply` does not say. */
bool compose_lacks_ending(const struct job *job, const struct node *node, const char *end_reply);

#endif
