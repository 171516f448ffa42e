/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tasks of an array taken together: grouped by how they ended, and the spread of their use. */
#ifndef SRECEIPT_CLI_VIEW_ARRAY_H
#define SRECEIPT_CLI_VIEW_ARRAY_H

#include "cli/read/collection.h"
#include "shared/core/config/policy.h"
#include "shared/user/receipt/gauges.h"
#include "shared/user/run/cost.h"
#include "shared/user/text/prose.h"

#define ARRAY_MAX_OUTCOMES 32
#define ARRAY_MEASURE_COUNT 4

/* The tasks that have one state and one cause. */
struct task_group {
    const struct run *first;
    size_t task_count;
};

struct task_value {
    int64_t amount;
    const struct kept_run *run;
};

/* One measure, such as time, over the tasks for which it is known. */
struct spread {
    const char *label;
    struct short_text (*words)(int64_t amount);
    struct task_value *values; /* least first */
    size_t count;
    maybe_int limit;         /* in the unit of the values */
    struct short_text asked; /* "-" if unknown */
};

struct array {
    struct run_list runs; /* by task, with the earlier runs of tasks that were requeued */
    struct array_task {
        int64_t id;
        size_t outcome; /* of its last run; ARRAY_MAX_OUTCOMES if that found no room */
    } * tasks;
    size_t task_count;
    size_t size; /* with the tasks of which nothing is known */
    size_t failed, doubtful, succeeded;
    const struct run *model; /* for advice: the longest success, or else the first run */
    struct task_group outcomes[ARRAY_MAX_OUTCOMES]; /* in the order of their first tasks */
    size_t outcome_count;
    struct spread spreads[ARRAY_MEASURE_COUNT];

    /* Of all the runs. */
    struct waste waste; /* only what the policy counts */
    struct cost cost;
    double class_ms[CLASS_COUNT];
    int64_t profile_samples;

    struct arena arena;
};

/* How many of the runs, from the first, belong to one array that has several tasks; else 0. */
size_t array_extent(const struct run_list *runs);

/* Sorts the runs by task, reads each once, and keeps pointing to them. */
void array_create(struct array *array, const struct run_list *runs, const struct policy *policy);
void array_destroy(struct array *array);

/* The spread must not be empty. */
int64_t spread_median(const struct spread *spread);

struct array_title {
    struct prose what;  /* "Array 14" */
    struct prose state; /* "3 of 8 failed" */
    enum tone tone;
};
struct array_title array_title_of(const struct array *array);

/* Which runs the summary counts. */
struct prose array_scope(const struct array *array);

/* "2 FAILED (crash): tasks 4,9", and for a failure the verdict of the first. */
struct prose outcome_in_words(const struct array *array, const struct task_group *outcome);

/* The tasks that were far slower or larger than most, what all left unused, and what all cost.
 * Each may be empty. */
struct prose array_outliers(const struct array *array);
struct prose array_waste(const struct array *array);
struct prose array_cost(const struct array *array, const struct policy *policy);

/* The commands that show single tasks. */
struct prose array_more(const struct array *array);

/* Writes the lines for next time, laid out for a terminal. */
void array_write_advice(FILE *out, const struct array *array, const struct receipt_style *style);

#endif
