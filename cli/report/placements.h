/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which nodes each user's kinds of work ran on, and how they ended there. Its memory is bounded:
 * past 196,608 placements, it keeps a part of the runs of the users who have most, chosen by
 * their hashes. That part is the same in whatever order they come. */
#ifndef SRECEIPT_CLI_REPORT_PLACEMENTS_H
#define SRECEIPT_CLI_REPORT_PLACEMENTS_H

#include "shared/user/run/run.h"

enum fate {
    FATE_SUCCEEDED,
    FATE_FAILED,
    FATE_HUNG,
    FATE_TIMED_OUT, /* and was not seen to hang */
    FATE_STOPPED,
    FATE_GPU_FAULT, /* on this node, however it ended; such a run has no other placements */
};

/* One run on one of its nodes. */
struct placement {
    uint32_t uid;
    uint32_t work;     /* a hash of its kind of work, its partition, its size and its limit */
    uint32_t hardware; /* a hash of what its captures tell of the nodes' make */
    uint32_t run;      /* a hash too */
    uint32_t node;     /* an index of `nodes` */
    uint32_t start_at;
    uint32_t elapsed_s : 28;
    uint32_t fate : 3;
    uint32_t is_excused : 1; /* see bursts.h */
};

struct placed_node {
    const char *name;
    const char *cluster; /* may be empty */
    uint32_t index;
};

/* A zeroed one is empty. */
struct placements {
    struct placement *items;
    size_t count;
    struct placed_node **nodes;
    size_t node_count;

    size_t share; /* the most that one user keeps */
    size_t node_capacity;
    uint64_t *slots; /* a hash table of `nodes`, kept small so that it stays in the CPU's cache */
    unsigned slot_bits;
    struct placement_quota *quotas;
    struct arena arena;
    struct arena scratch;
};

/* A summary will do. It leaves out a run that says nothing of a node, such as one that has not
 * ended, or that nothing can be compared with. Exits if memory runs out. */
void placements_add(struct placements *placements, const struct run *run);

/* By uid, work and hardware, in that order. A run's placements stay together. */
void placements_sort(struct placements *placements);

void placements_free(struct placements *placements);

#endif
