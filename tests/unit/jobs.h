/* Snapshots of typical jobs, from which the tests of notes, verdicts and advice make variants. */
#ifndef SRECEIPT_TEST_JOBS_H
#define SRECEIPT_TEST_JOBS_H

#include "tests/unit/support.h"

/* An hour of two, 7 CPUs busy of 8, and 12 GiB of 16. */
static inline struct snapshot healthy(void)
{
    return sample_snapshot(SNAPSHOT_END, "n1", 1750000000);
}

static inline struct snapshot with_cpus_busy(const char *timeline, int64_t hours)
{
    struct snapshot job = healthy();
    job.usage.timeline.series[SERIES_CPU] = timeline;
    job.usage.cpu_us = known_int(hours * 3600 * USEC_PER_SEC);
    return job;
}

static inline struct snapshot with_gpus(int64_t first_permille, int64_t second_permille)
{
    struct snapshot job = healthy();
    struct gpu_usage *gpus = arena_alloc(&test_arena, 2, sizeof *gpus);
    for (int i = 0; i < 2; i++) {
        int64_t permille = i ? second_permille : first_permille;
        gpus[i] = (struct gpu_usage){.watched_s = known_int(3600),
                                     .util_permille = known_int(permille),
                                     .idle_s = known_int(permille ? 0 : 3600)};
    }
    job.usage.gpus = gpus;
    job.usage.gpu_count = 2;
    set_key(&job, "TresPerNode", "gres/gpu:a100:2");
    return job;
}

#endif
