/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/random_runs.h"

#include <inttypes.h>

#include "shared/core/util/base.h"
#include "tests/unit/support.h"

#define START 1750000000
#define HOUR_S 3600

static bool one_in(int64_t count)
{
    return random_below(count) == 0;
}

/* Mostly any amount up to a little over `limit`; sometimes unknown, zero, or nearly all. */
static maybe_int random_use(int64_t limit)
{
    if (one_in(10))
        return UNKNOWN_INT;
    if (one_in(10))
        return known_int(0);
    return known_int(one_in(2) ? limit * 8 / 10 : random_below(limit + limit / 20));
}

static const char *random_series(int64_t limit)
{
    const char *series = TEXT("%" PRId64, random_below(limit));
    for (int i = 1; i < 12; i++)
        series = TEXT("%s,%" PRId64, series, random_below(limit));
    return series;
}

static void add_programs(struct node_usage *usage)
{
    size_t count = (size_t)random_below(12);
    struct program_usage *programs = arena_alloc(&test_arena, count + 1, sizeof *programs);
    for (size_t i = 0; i < count; i++) {
        programs[i] = (struct program_usage){.start_s = known_int((int64_t)i * 100),
                                             .end_s = known_int(HOUR_S - random_below(1000)),
                                             .processes = known_int(1 + random_below(2000)),
                                             .threads_peak = known_int(1 + random_below(8))};
        programs[i].cpu_us = known_int(usage->cpu_us.value / (int64_t)count);
        programs[i].mem_peak_bytes = random_use(8 * GIB);
        programs[i].read_bytes = programs[i].write_bytes = random_use(GIB);
        snprintf(programs[i].name, sizeof programs[i].name, "python stage_%zu%.*s.py", i,
                 (int)random_below(26), "_of_a_very_long_pipeline");
    }
    usage->programs = programs;
    usage->program_count = count;
}

static void add_gpu(struct node_usage *usage)
{
    struct gpu_usage *gpu = arena_alloc(&test_arena, 1, sizeof *gpu);
    *gpu = (struct gpu_usage){.index = known_int(0),
                              .model = "NVIDIA A100-SXM4-80GB",
                              .watched_s = known_int(one_in(4) ? 10 : HOUR_S),
                              .util_permille = random_use(950),
                              .mem_peak_bytes = random_use(40 * GIB),
                              .energy_mj = random_use(GIB)};
    usage->gpus = gpu;
    usage->gpu_count = 1;
}

static void add_profile(struct node_usage *usage)
{
    struct profile totals = {.samples = known_int(random_below(one_in(2) ? 500 : 50000))};
    struct hot_functions functions = {.count = (size_t)random_below(PROFILE_MAX_FUNCTIONS)};
    struct mount_waits mounts = {1, {{"/scratch", known_int(random_below(HOUR_S) * 1000)}}};
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        totals.class_ms[each] = random_use(usage->cpu_us.value / 1000 / CLASS_COUNT + 1);
    totals.wait_ms[WAIT_FILESYSTEM] = mounts.items[0].wait_ms;
    totals.wait_ms[WAIT_LOCK] = random_use(INT64_C(8000) * HOUR_S);
    for (struct hot_function *one = functions.items; one < functions.items + functions.count;
         one++) {
        *one = (struct hot_function){"", "libsolver_with_a_long_name.so.3",
                                     (enum cpu_class)random_below(CLASS_COUNT),
                                     random_use(usage->cpu_us.value / 10000 + 1)};
        memset(one->name, 'f', (size_t)random_below(sizeof one->name));
    }
    assert_true(profile_write(&usage->profile, &test_arena, &totals, &mounts, NULL, &functions));
}

static void randomise_usage(struct node_usage *usage, bool has_gpu)
{
    usage->cpu_us = random_use(INT64_C(8) * HOUR_S * USEC_PER_SEC);
    usage->mem_peak_bytes = random_use(16 * GIB);
    usage->mem_peak_with_cache_bytes = maybe_max(usage->mem_peak_bytes, random_use(16 * GIB));
    usage->mem_mapped_bytes = random_use(one_in(4) ? 4 * GIB : MIB);
    usage->read_bytes = random_use(64 * GIB);
    usage->write_bytes = random_use(GIB);
    usage->timeline = (struct timeline){
        known_int(HOUR_S / 12),
        {[SERIES_CPU] = random_series(8000), [SERIES_MEM_PEAK] = random_series(16 * GIB)}};
    if (one_in(12))
        usage->gap = GAP_RECORDER_LATE;
    if (one_in(12)) {
        usage->stops_early = known_int(1);
        usage->measured_at = known_int(START + 1 + random_below(HOUR_S));
    }
    if (has_gpu)
        add_gpu(usage);
    add_programs(usage);
    if (one_in(2))
        add_profile(usage);
}

static void randomise_record(struct snapshot *head, int64_t nodes, bool has_gpus)
{
    static const struct {
        const char *state, *exit_code;
    } endings[] = {{"FAILED", "3:0"},     {"TIMEOUT", "0:15"},  {"OUT_OF_MEMORY", "0:125"},
                   {"CANCELLED", "0:15"}, {"BOOT_FAIL", "1:0"}, {"DEADLINE", "1:0"}};
    const char *tres = TEXT("cpu=%" PRId64 ",mem=%" PRId64 "G,node=%" PRId64 "%s", 8 * nodes,
                            16 * nodes, nodes, has_gpus ? TEXT(",gres/gpu=%" PRId64, nodes) : "");
    set_key(head, "JobId", TEXT("%" PRId64, head->job_id.value));
    set_key(head, "NumNodes", TEXT("%" PRId64, nodes));
    set_key(head, "NumCPUs", TEXT("%" PRId64, 8 * nodes));
    set_key(head, "NodeList", nodes > 1 ? TEXT("n[1-%" PRId64 "]", nodes) : "n1");
    set_key(head, "ReqTRES", tres);
    set_key(head, "AllocTRES", tres);
    if (one_in(8))
        set_key(head, "TimeLimit", "UNLIMITED");
    if (one_in(3)) {
        int64_t ending = random_below(COUNT_OF(endings));
        set_key(head, "JobState", endings[ending].state);
        set_key(head, "ExitCode", endings[ending].exit_code);
    }
}

const char *random_job(int64_t job_id)
{
    int64_t nodes = one_in(3) ? 2 + random_below(2) : 1;
    bool has_gpus = one_in(3);
    const char *text = "";
    for (int64_t node = 1; node <= nodes; node++) {
        struct snapshot snapshot = sample_snapshot(SNAPSHOT_END, TEXT("n%" PRId64, node), START);
        snapshot.job_id = known_int(job_id);
        randomise_usage(&snapshot.usage, has_gpus);
        randomise_record(&snapshot, nodes, has_gpus);
        if (node > 1)
            make_part(&snapshot);
        if (node == 1 || !one_in(6))
            text = TEXT("%s%s", text, written(&snapshot));
    }
    return text;
}
