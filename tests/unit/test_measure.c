/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The arithmetic of measuring, and finding what to measure. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "plugin/root/measure/meter.h"
#include "plugin/root/sources/membership.h"
#include "shared/core/util/files.h"
#include "tests/unit/stand_in_kernel.h"

static struct cgroup_place located(const char *membership)
{
    struct cgroup_place place = {0};
    cgroup_locate(&place, TEXT("%s", membership), 7);
    return place;
}

TEST(a_steps_cgroups_are_found_under_every_naming)
{
    kernel_begin(SOURCE_NONE);
    struct cgroup_place place =
        located("0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_1\n");
    assert_string_equal(place.cpu, CGROUP_MOUNT "/system.slice/slurmstepd.scope/job_7/step_0/user");
    assert_string_equal(located("0::/s.scope/s8FK2B/step_batch/user/task_0\n").job_memory,
                        CGROUP_MOUNT "/s.scope/s8FK2B");
    place = located("4:memory:/slurm/uid_1/job_7/step_0\n3:cpu,cpuacct:/slurm/uid_1/job_7/step_0/"
                    "task_0\n0::/init.scope\n");
    assert_int_equal(place.version, SOURCE_CGROUP_V1);
    assert_string_equal(place.cpu, CGROUP_MOUNT "/cpuacct/slurm/uid_1/job_7/step_0");
    assert_string_equal(place.members, place.memory);
    assert_int_equal(located("0::/s.scope/job_77/step_0/user/task_0\n").version, SOURCE_NONE);
}

static struct memory_reading reading(int64_t peak, int64_t working, int64_t cache)
{
    return (struct memory_reading){.is_known = true,
                                   .kinds.heap = working * MIB,
                                   .kernel_peak = known_int(peak * MIB),
                                   .cache = cache * MIB,
                                   .total = (working + cache) * MIB};
}

static int64_t peak_after(struct memory_reading second, int64_t io_mib)
{
    struct memory_track track = {0};
    struct memory_reading first = reading(150, 50, 100);
    memory_track_add(&track, &first, 0);
    memory_track_add(&track, &second, io_mib * MIB);
    return track.working_peak.value / MIB;
}

TEST(a_jump_of_the_kernels_peak_is_a_spike_unless_cache_or_io_explains_it)
{
    assert_int_equal(peak_after(reading(1100, 50, 100), 0), 1000);
    assert_int_equal(peak_after(reading(1100, 50, 1050), 0), 50);
    assert_int_equal(peak_after(reading(1100, 50, 10), 950), 50);
}

TEST(counts_that_are_read_while_memory_moves_neither_hide_nor_invent_a_spike)
{
    struct memory_reading freeing = reading(1100, 50, 100), writing = reading(150, 50, 100),
                          deleted = reading(1100, 0, 0);
    freeing.total = 900 * MIB;
    assert_int_equal(peak_after(freeing, 0), 1000);

    struct memory_track track = {0};
    memory_track_add(&track, &writing, 900 * MIB);
    memory_track_add(&track, &deleted, 1050 * MIB);
    assert_known(track.working_peak, 50 * MIB);
}

static void scan(struct process_table *table, int64_t parent_gain, bool child_gone)
{
    table->processes[0].gain.of[0] = parent_gain;
    if (table->count > 1)
        table->processes[1].is_gone = child_gone;
    process_table_settle(table);
    process_table_prune(table);
}

/* A child of `parent` has counted to 100. It goes, and its parent then gains as given. */
static int64_t total_after(pid_t parent, int64_t first_gain, int64_t second_gain,
                           int64_t third_gain)
{
    struct process_table table;
    process_table_open(&table, 10, 0, &(struct counters){0});
    process_table_add(&table, 11);
    process_table_add(&table, 12);
    table.processes[1].last = (struct process){.parent = parent, .counters.of[0] = 100};
    table.processes[1].gain.of[0] = 100;
    scan(&table, 0, false);
    scan(&table, first_gain, true);
    scan(&table, second_gain, false);
    scan(&table, third_gain, false);
    int64_t total = table.total.of[0];
    process_table_close(&table);
    return total;
}

TEST(a_childs_counters_count_once_whoever_reaps_it_and_when)
{
    assert_int_equal(total_after(11, 130, 0, 0), 130);
    assert_int_equal(total_after(11, 0, 130, 0), 130);
    assert_int_equal(total_after(1, 30, 0, 0), 130);
    assert_int_equal(total_after(11, 0, 0, 30), 130);
}

static int64_t reconciled_ms(int64_t clocked, int64_t counted, int64_t working, int64_t stolen)
{
    struct node_time passed = {.working_us = working * 1000, .stolen_us = stolen * 1000};
    return task_clocks_reconcile(clocked * 1000, counted * 1000, passed) / 1000;
}

TEST(time_that_a_hypervisor_stole_is_not_cpu_time)
{
    /* A burst that fell on this step alone, and an hour's steady tenth. */
    assert_int_equal(reconciled_ms(1000, 700, 6000, 310), 700);
    assert_int_equal(reconciled_ms(1000, 700, 6000, 290), 710);
    assert_int_equal(reconciled_ms(3600000, 3240000, 32400000, 3600000), 3240000);
}

TEST(an_orphans_cpu_time_is_not_taken_for_stolen_time)
{
    assert_int_equal(reconciled_ms(2000, 0, 6000, 0), 2000);
    assert_int_equal(reconciled_ms(38, 20, 6000, 0), 38);
    assert_int_equal(reconciled_ms(2200, 0, 5000, 500), 2000);
    /* Far more was stolen from the rest of a large node than this step used. */
    assert_int_equal(reconciled_ms(100000, 0, 11520000, 1280000), 90000);
}

TEST(the_timeline_keeps_peaks_and_totals_as_it_coarsens)
{
    static struct timeline_track track;
    int64_t total = 0, sum = 0;
    for (int64_t at = 0; at < 5000000; at += 1003) {
        struct span span = {at, at + 1003};
        int64_t bytes = random_below(GIB);
        timeline_track_add(&track, SERIES_MEM_PEAK, span, at == 17 * 1003 ? 999 : 5);
        timeline_track_add(&track, SERIES_CPU, span, 2 * 1003000);
        timeline_track_add(&track, SERIES_READ, span, bytes);
        total += bytes;
    }
    struct timeline timeline = timeline_track_report(&track, &test_arena);
    struct points read = timeline_points(&timeline, SERIES_READ);
    for (size_t i = 0; i < read.count; i++)
        sum += read.items[i].value;
    assert_int_equal(sum, total);
    assert_known(timeline.step_s, 128);
    assert_known(timeline_points(&timeline, SERIES_MEM_PEAK).items[0], 999);
    assert_in_range(timeline_points(&timeline, SERIES_CPU).largest.value, 1999, 2001);
    assert_null(timeline.series[SERIES_GPU]);
}

/* Of 100 steps, each with more CPU time than the one before, those from `first` to `last` end with
 * `code`. Returns how many of them have a row. */
static size_t rows_of_steps_that_exit(int64_t code, int first, int last)
{
    struct step_sums sums = {0};
    for (int i = 0; i < 100; i++) {
        bool is_chosen = i >= first && i <= last;
        struct step step = {.state.final = true};
        step.state.usage = (struct step_usage){.id = "0",
                                               .cpu_us = known_int(is_chosen ? 0 : i + 1),
                                               .exit_code = known_int(is_chosen ? code : 0),
                                               .exit_signal = known_int(0)};
        step_sums_add(&sums, &step, 0);
    }
    size_t rows = 0;
    for (size_t i = 0; i < sums.row_count; i++)
        rows += sums.rows[i].exit_code.value == code;
    return rows;
}

TEST(one_brief_step_that_failed_keeps_a_row_and_leaves_the_rest_to_the_largest)
{
    assert_int_equal(rows_of_steps_that_exit(1, 0, 0), 1);
    assert_int_equal(rows_of_steps_that_exit(1, 50, 50), 1);
    assert_int_equal(rows_of_steps_that_exit(1, 5, 60), 1);
    assert_int_equal(rows_of_steps_that_exit(143, 50, 50), 0);
}

TEST(a_month_on_eight_gpus_with_thousands_of_steps_fits_in_16_kib)
{
    static struct meter meter;
    static struct gpu_usage gpus[8];
    const int64_t month_ms = 30 * SEC_PER_DAY * 1000;
    maybe_int large = known_int(900 * KIB * GIB), seconds = known_int(month_ms / 1000);
    maybe_int share = known_int(999), few = known_int(79);
    for (enum series series = 0; series < SERIES_COUNT; series++)
        timeline_track_add(&meter.state.timeline, series, (struct span){0, month_ms},
                           series == SERIES_CPU_PEAK ? 256000
                           : series == SERIES_GPU    ? 1000 * month_ms
                                                     : large.value);
    for (int i = 0; i < 3000; i++) {
        struct step step = {
            .state = {.final = true, .cpu_source = SOURCE_CGROUP_V2, .memory.working_peak = large}};
        step.state.usage = (struct step_usage){.id = "2999",
                                               .start_s = seconds,
                                               .elapsed_s = seconds,
                                               .tasks = known_int(256),
                                               .cpu_us = known_int(i == 5 ? 0 : month_ms * 1000),
                                               .mem_peak_bytes = large,
                                               .read_bytes = known_int(KIB * GIB),
                                               .write_bytes = known_int(KIB * GIB),
                                               .oom_kills = known_int(i == 5),
                                               .exit_code = known_int(0),
                                               .exit_signal = known_int(0)};
        step_sums_add(&meter.state.ended, &step, month_ms);
    }
    for (size_t i = 0; i < COUNT_OF(gpus); i++)
        gpus[i] = (struct gpu_usage){.index = known_int(7),
                                     .uuid = "GPU-01234567-89ab-cdef-0123-456789abcdef",
                                     .model = "NVIDIA H100 80GB HBM3",
                                     .source = "nvml",
                                     .watched_s = seconds,
                                     .util_permille = share,
                                     .media_permille = share,
                                     .idle_s = seconds,
                                     .mem_peak_bytes = known_int(80 * GIB),
                                     .mem_total_bytes = known_int(80 * GIB),
                                     .energy_mj = large,
                                     .opened = known_int(1),
                                     .traced_s = seconds,
                                     .sm_permille = share,
                                     .tensor_permille = share,
                                     .bandwidth_permille = share,
                                     .power_permille = share,
                                     .power_capped_s = seconds,
                                     .throttled_s = seconds,
                                     .stalled_s = seconds,
                                     .spinning_s = seconds,
                                     .ecc_corrected = few,
                                     .ecc_uncorrected = few,
                                     .xid_errors = few,
                                     .xid = few};
    struct snapshot start = sample_snapshot(SNAPSHOT_START, "n1", 1750000000),
                    end = sample_snapshot(SNAPSHOT_END, "n1", 1750000000);
    start.record = end.record =
        read_capture(read_text("tests/data/site/job-152938.txt"))->capture.snapshots[0].record;
    meter_report(&meter, &end.usage, &test_arena);
    end.usage.gpus = gpus;
    end.usage.gpu_count = COUNT_OF(gpus);
    assert_in_range(strlen(written(&start)) + strlen(written(&end)), 10 * KIB, 16 * KIB);
    assert_contains(written(&end), "oom_kills:1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_steps_cgroups_are_found_under_every_naming),
        CASE(a_jump_of_the_kernels_peak_is_a_spike_unless_cache_or_io_explains_it),
        CASE(counts_that_are_read_while_memory_moves_neither_hide_nor_invent_a_spike),
        CASE(a_childs_counters_count_once_whoever_reaps_it_and_when),
        CASE(time_that_a_hypervisor_stole_is_not_cpu_time),
        CASE(an_orphans_cpu_time_is_not_taken_for_stolen_time),
        CASE(the_timeline_keeps_peaks_and_totals_as_it_coarsens),
        CASE(one_brief_step_that_failed_keeps_a_row_and_leaves_the_rest_to_the_largest),
        CASE(a_month_on_eight_gpus_with_thousands_of_steps_fits_in_16_kib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
