/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run divided among its nodes, its models of GPU or its programs. The parts add up to the run. */
#ifndef SRECEIPT_CLI_REPORT_PARTS_H
#define SRECEIPT_CLI_REPORT_PARTS_H

#include "cli/report/sums.h"

enum part_resource {
    PART_CPU,
    PART_GPU,
    PART_MEMORY,
    PART_RESOURCE_COUNT,
};

struct portion {
    double size;     /* of what the part held, in any unit that all the run's parts share */
    maybe_real used; /* the share of that, where the part has a figure of its own */
};

struct part {
    const char *key; /* NULL if the run does not say; no two parts of a run have the same */
    struct portion of[PART_RESOURCE_COUNT];
    struct sums sums;
};

struct parts {
    struct part *items;
    size_t count;
};

/* These leave `sums` to parts_share. The parts point into `arena` and the run. */
struct parts parts_by_node(struct arena *arena, const struct run *run);
struct parts parts_by_gpu_model(struct arena *arena, const struct run *run); /* none without GPUs */
struct parts parts_by_program(struct arena *arena, const struct run *run);

/* Shares out the hours and the cost. Each part counts the run, its failure and its wait. Nothing
 * says which part had which class, so among several parts the classes are unknown. */
void parts_share(const struct parts *parts, const struct sums *whole);

#endif
