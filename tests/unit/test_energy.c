/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RAPL's counters and a job's share of them, on a stand-in kernel. */
#include <inttypes.h>
#include <stdlib.h>

#include "plugin/root/measure/energy_track.h"
#include "shared/core/util/clock.h"
#include "tests/unit/stand_in_kernel.h"
#include "tests/unit/support.h"

#define UJ_PER_J INT64_C(1000000)
#define RANGE_J 65000

static struct bench {
    struct energy_track track;
    struct meter meter;
    int64_t now_s, package_j, memory_j, busy_s;
} bench;

static int64_t bench_clock(clockid_t clock)
{
    (void)clock;
    return bench.now_s * USEC_PER_SEC;
}

static void set_zone(const char *zone, const char *name, int64_t joules)
{
    const char *folder = TEXT("/sys/class/powercap/%s", zone);
    kernel_write(TEXT("%s/name", folder), TEXT("%s\n", name));
    kernel_write(TEXT("%s/max_energy_range_uj", folder), TEXT("%" PRId64 "\n", RANGE_J * UJ_PER_J));
    kernel_write(TEXT("%s/energy_uj", folder), TEXT("%" PRId64 "\n", joules % RANGE_J * UJ_PER_J));
}

/* Two packages that draw the same, one zone of memory, and three zones that must not count. */
static void write_node(void)
{
    set_zone("intel-rapl:0", "package-0", bench.package_j);
    set_zone("intel-rapl:1", "package-1", bench.package_j);
    set_zone("intel-rapl:0:1", "dram", bench.memory_j);
    set_zone("intel-rapl:0:0", "core", bench.package_j);
    set_zone("intel-rapl:2", "psys", bench.package_j);
    set_zone("intel-rapl-mmio:0", "package-0", bench.package_j);
    kernel_write("/proc/stat", TEXT("cpu  %" PRId64 " 0 0 %" PRId64 " 5 0 0 0 0 0\ncpu0 1 1 1 1\n",
                                    bench.busy_s * 100, bench.now_s * 700));
    kernel_write("/proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 8388608 kB\n");
}

static void begin(void)
{
    bench = (struct bench){.now_s = 1000, .package_j = RANGE_J - 10, .meter.step_count = 1};
    kernel_begin(SOURCE_NONE);
    clock_replace(bench_clock);
    write_node();
    energy_track_begin(&bench.track, "/sys", &bench.meter);
}

/* Each package draws 100 W and the memory 40 W. The node keeps four CPUs busy. */
static void pass(int64_t seconds, int64_t job_cpu_s, int64_t job_bytes)
{
    bench.now_s += seconds;
    bench.package_j += 100 * seconds;
    bench.memory_j += 40 * seconds;
    bench.busy_s += 4 * seconds;
    bench.meter.state.charted[FIGURE_CPU] += job_cpu_s * USEC_PER_SEC;
    bench.meter.state.memory.latest.heap = job_bytes;
    write_node();
    energy_track_note(&bench.track, &bench.meter);
    energy_track_read(&bench.track, &bench.meter);
}

static struct energy_usage usage(void)
{
    return energy_track_usage(&bench.track);
}

TEST(packages_are_shared_by_cpu_time_and_memory_by_use_across_many_wraps)
{
    begin();
    for (int i = 0; i < 100; i++) {
        assert_int_equal(energy_track_due_at(&bench.track), (bench.now_s + 20) * 1000);
        pass(20, 20, 4 * GIB);
    }
    assert_known(usage().watched_s, 2000);
    assert_known(usage().node_mj, 240 * 2000 * 1000);
    assert_known(usage().share_mj, (200 / 4 + 40 / 2) * 2000 * 1000);
}

TEST(cpu_time_that_is_learnt_late_still_gets_its_energy_and_never_more_than_all)
{
    begin();
    pass(10, 50, 0);
    assert_known(usage().share_mj, 2000 * 1000);
    pass(10, 0, 0);
    assert_known(usage().share_mj, 2500 * 1000);
}

TEST(an_interval_that_may_hide_a_wrap_or_holds_a_reset_is_not_watched)
{
    begin();
    pass(10, 0, 0);
    pass(700, 0, 0);
    bench.package_j = -1000;
    pass(10, 0, 0);
    pass(10, 0, 0);
    assert_known(usage().watched_s, 20);
    assert_known(usage().node_mj, 240 * 20 * 1000);
}

TEST(counters_that_are_missing_unreadable_or_still_give_no_figure)
{
    begin();
    bench.now_s += 10;
    energy_track_read(&bench.track, &bench.meter);
    assert_unknown(usage().node_mj);
    kernel_write("/sys/class/powercap/intel-rapl:0/energy_uj", "1\n");
    kernel_remove("/sys/class/powercap/intel-rapl:1/energy_uj");
    energy_track_end(&bench.track, &bench.meter);
    assert_unknown(usage().node_mj);
    assert_int_equal(energy_track_due_at(&bench.track), NEVER);

    energy_track_begin(&bench.track, "/elsewhere", &bench.meter);
    assert_int_equal(energy_track_due_at(&bench.track), NEVER);
}

TEST(a_recorder_that_takes_over_goes_on_from_the_saved_totals)
{
    begin();
    pass(10, 10, 0);
    struct encoder encoder = {0};
    struct keyed_section section;
    keyed_write(&encoder, "energy", energy_totals_members, &bench.track.totals);
    bench.track = (struct energy_track){0};
    pass(30, 30, 0);

    const char *at = encoder.out.bytes;
    assert_true(keyed_take_section(&section, &at, at + encoder.out.length));
    keyed_read(&section, energy_totals_members, &bench.track.totals);
    free(encoder.out.bytes);
    energy_track_begin(&bench.track, "/sys", &bench.meter);
    pass(10, 10, 0);
    assert_known(usage().watched_s, 20);
    assert_known(usage().share_mj, 1000 * 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(packages_are_shared_by_cpu_time_and_memory_by_use_across_many_wraps),
        CASE(cpu_time_that_is_learnt_late_still_gets_its_energy_and_never_more_than_all),
        CASE(an_interval_that_may_hide_a_wrap_or_holds_a_reset_is_not_watched),
        CASE(counters_that_are_missing_unreadable_or_still_give_no_figure),
        CASE(a_recorder_that_takes_over_goes_on_from_the_saved_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
