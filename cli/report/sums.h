/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a report knows of a group of runs, and the columns that show it. */
#ifndef SRECEIPT_CLI_REPORT_SUMS_H
#define SRECEIPT_CLI_REPORT_SUMS_H

#include "cli/read/totals.h"
#include "cli/view/cell.h"

struct wait_band {
    int64_t below_s;
    const char *words;
};

#define WAIT_BAND_COUNT 6
extern const struct wait_band wait_bands[WAIT_BAND_COUNT];

struct waits {
    int64_t in_band[WAIT_BAND_COUNT];
    int64_t count;
    double total_s;
    maybe_int longest_s;
};

/* A zeroed one is of no runs. */
struct sums {
    int64_t runs;
    int64_t failed;
    int64_t approximate; /* runs whose use sreceipt did not measure itself */
    struct waste waste;
    struct class_hours classes;
    struct cost cost;
    struct waits waits;
};

struct sums sums_of(const struct run *run, const struct policy *policy);
struct sums sums_of_total(const struct monthly_total *total);
void sums_add(struct sums *total, const struct sums *part);

/* Both in CPU-hours, with the weights of waste_cost. What was spun is lost too. */
double sums_held(const struct sums *sums);
double sums_lost(const struct sums *sums);

enum sum {
    SUM_RUNS,
    SUM_FAILED,
    SUM_CPU_HOURS,
    SUM_CPU_USED,
    SUM_CPU_LOST,
    SUM_GPU_HOURS,
    SUM_GPU_USED,
    SUM_GPU_LOST,
    SUM_GIB_HOURS,
    SUM_GIB_USED,
    SUM_GIB_LOST,
    SUM_COST,
    SUM_COST_LOST,
    SUM_KWH,
    SUM_CO2,
    SUM_ENERGY_BASIS,
    SUM_BILLING_HOURS,
    SUM_MEAN_WAIT,
    SUM_LONGEST_WAIT,
    SUM_CPU_COMPUTE,
    SUM_CPU_SPUN,
    SUM_CLASS_HOURS, /* the first of a column for each enum cpu_class */
    SUM_COUNT = SUM_CLASS_HOURS + CLASS_COUNT,
};

struct sum_column {
    struct heading heading;
    const char *page_title;
};

extern const struct sum_column sum_columns[SUM_COUNT];

/* The hours in each class, with 0 for those that are not known. */
void sums_class_hours(double hours[CLASS_COUNT], const struct sums *sums);

struct cell sums_cell(const struct sums *sums, enum sum sum);

#endif
