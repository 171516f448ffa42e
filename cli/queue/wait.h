/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One pending job, while it is being explained. */
#ifndef SRECEIPT_CLI_QUEUE_WAIT_H
#define SRECEIPT_CLI_QUEUE_WAIT_H

#include "cli/queue/controller.h"
#include "shared/user/advice/evidence.h"
#include "shared/user/text/human.h"
#include "shared/user/text/prose.h"

struct needs {
    struct evidence evidence;
    bool is_partial; /* a run may be missing */
};

/* For the pending runs of one job or array. The caller sets `needs_of`, and frees the controller's
 * arena. */
struct waiting {
    struct controller controller;
    struct needs (*needs_of)(const struct run *run); /* asked once, before a request is lowered */
    struct needs needs;
    bool has_needs;
    size_t explained;
};

struct wait {
    struct waiting *waiting;
    struct controller *controller;
    const struct run *run;
    const char *id;      /* for scontrol: only the tasks that wait, and safe in a shell */
    struct prose detail; /* inert sentences, each after a space */
    const char *command; /* to which the last of them leads, or NULL */
};

const char *wait_value(struct wait *wait, const char *line, const char *key);
/* The number that such a value starts with. */
maybe_int wait_number(struct wait *wait, const char *line, const char *key);
/* Slurm's word, made inert. */
struct inert_text wait_name(const char *text);

/* The unfinished jobs of its user, and among them its own line, which may be NULL. */
struct lines wait_users_jobs(struct wait *wait);
const char *wait_own_line(struct wait *wait);

/* Of its partitions, the line of the one with the largest `key`, as `parse` reads that. What it
 * cannot read is unlimited. NULL if none is known. */
const char *wait_partition(struct wait *wait, const char *key, maybe_int (*parse)(const char *));

/* Offers "scontrol update JobId=ID KEY=VALUE" after these words. The value must be safe in a shell.
 */
void wait_offer(struct wait *wait, const char *words, const char *key, const char *value);

/* These offer a smaller request, if earlier runs show that it is enough, or say why not. */
void wait_offer_time_limit(struct wait *wait, int64_t seconds);
void wait_offer_time_min(struct wait *wait, int64_t seconds);
void wait_offer_memory(struct wait *wait, int64_t mib_per_node);

#endif
