/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a running job has done in about the last minute, over the nodes that answered a look. */
#ifndef SRECEIPT_CLI_VIEW_LAST_MINUTE_H
#define SRECEIPT_CLI_VIEW_LAST_MINUTE_H

#include "cli/read/look.h"
#include "shared/user/receipt/gauges.h"

#define LAST_MINUTE_PROGRAMS 16

struct recent_program {
    const char *name;
    double cpus;
    maybe_int mem_bytes; /* unknown if it has ended */
};

struct last_minute {
    const struct run *run;
    size_t nodes;
    int64_t length_s;
    maybe_real cpus; /* busy, on average */
    maybe_int cpus_allocated;
    maybe_int mem_bytes; /* at this moment, on the fullest node */
    maybe_int mem_alloc_bytes;
    const char *fullest_node;
    maybe_real read_bytes_per_s;
    maybe_real write_bytes_per_s;
    maybe_real gpu_utilisation;
    int64_t samples;
    double class_cpus[CLASS_COUNT];
    double waiting[WAIT_KIND_COUNT];                      /* threads, on average */
    struct recent_program programs[LAST_MINUTE_PROGRAMS]; /* busiest first */
    size_t program_count;
};

/* It points into `run` and the look's collection. */
void last_minute_of(struct last_minute *minute, const struct run *run, const struct look *look);

/* From 0 to 1. Unknown with too few samples. */
maybe_real last_minute_share(const struct last_minute *minute, enum cpu_class cpu_class);

/* "Job 123 in the last 58s" */
struct prose last_minute_title(const struct last_minute *minute);
void last_minute_gauges(struct gauges *gauges, const struct last_minute *minute,
                        const struct receipt_style *style);

#endif
