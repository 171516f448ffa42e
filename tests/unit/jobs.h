/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Snapshots of typical jobs, from which the tests of notes, verdicts and advice make variants. */
#ifndef SRECEIPT_TEST_JOBS_H
#define SRECEIPT_TEST_JOBS_H

#include "tests/unit/support.h"

/* An hour of two, 7 CPUs busy of 8, and 12 GiB of 16. */
static inline struct snapshot healthy(void)
{
    return sample_snapshot(SNAPSHOT_END, "n1", 1750000000);
}

static inline const struct run *run_of(struct snapshot job)
{
    return only_run(written(&job));
}

static inline struct snapshot ended_as(const char *state, const char *exit_code)
{
    struct snapshot job = healthy();
    set_key(&job, "JobState", state);
    set_key(&job, "ExitCode", exit_code);
    return job;
}

/* One process that ran for the whole hour and used all the CPU time, to be changed at will. */
static inline struct program_usage *add_program(struct snapshot *job, const char *name)
{
    size_t count = job->usage.program_count++;
    struct program_usage *all = arena_alloc(&test_arena, count + 1, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = job->usage.programs[i];
    all[count] = (struct program_usage){.start_s = known_int(0),
                                        .end_s = known_int(3599),
                                        .processes = known_int(1),
                                        .cpu_us = job->usage.cpu_us};
    snprintf(all[count].name, sizeof all[count].name, "%s", name);
    job->usage.programs = all;
    return &all[count];
}

/* The job's only step. */
static inline struct step_usage *set_step(struct snapshot *job, const char *id)
{
    struct step_usage *step = arena_alloc(&test_arena, 1, sizeof *step);
    snprintf(step->id, sizeof step->id, "%s", id);
    job->usage.steps = step;
    job->usage.step_count = 1;
    return step;
}

static inline struct snapshot with_cpus_busy(const char *timeline, int64_t hours)
{
    struct snapshot job = healthy();
    job.usage.timeline.series[SERIES_CPU] = timeline;
    job.usage.cpu_us = known_int(hours * 3600 * USEC_PER_SEC);
    return job;
}

/* Divides the node's CPU time among the classes, and gives it these totals. */
static inline void set_profile(struct snapshot *job, struct profile totals,
                               const int percent[CLASS_COUNT])
{
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        if (percent[each])
            totals.class_ms[each] = known_int(job->usage.cpu_us.value / 100000 * percent[each]);
    totals.samples = known_int(int_or(totals.samples, 5000));
    assert_true(profile_write(&job->usage.profile, &test_arena, &totals, NULL, NULL, NULL));
}

static inline struct snapshot with_gpus(int64_t first_permille, int64_t second_permille)
{
    struct snapshot job = healthy();
    struct gpu_usage *gpus = arena_alloc(&test_arena, 2, sizeof *gpus);
    for (int i = 0; i < 2; i++) {
        int64_t permille = i ? second_permille : first_permille;
        gpus[i] = (struct gpu_usage){.watched_s = known_int(3600),
                                     .traced_s = known_int(3600),
                                     .util_permille = known_int(permille),
                                     .idle_s = known_int(permille ? 0 : 3600)};
    }
    job.usage.gpus = gpus;
    job.usage.gpu_count = 2;
    set_key(&job, "TresPerNode", "gres/gpu:a100:2");
    return job;
}

#endif
