/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's totals, from the stand-in kernel to the meter's report. */
#include "tests/unit/support.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/clock.h"
#include "tests/unit/metered_job.h"

#define CHILD (TASK + 1)
#define assert_mib(number, wanted) assert_in_range(int_or(number, -MIB) / MIB, wanted, (wanted) + 1)

static const enum source versions[] = {SOURCE_CGROUP_V1, SOURCE_CGROUP_V2, SOURCE_NONE};
#define EVERY_SITE 3
#define BOTH_CGROUPS 2

static int64_t faults_to_fill(int64_t bytes)
{
    return bytes / pages_to_bytes(1);
}

TEST(cpu_time_and_io_are_read_on_every_kind_of_site)
{
    for (size_t site = 0; site < EVERY_SITE; site++) {
        metered_begin(versions[site]);
        metered.task.own = (struct kernel_counters){.user_ms = 600, .read_bytes = 100};
        kernel_set_process(&metered.task);
        metered_set_cgroups((struct kernel_cgroup){.user_ms = 600});
        metered_tick();
        assert_known(metered_report().cpu_us, 600000);
        metered.task.own = (struct kernel_counters){
            .user_ms = 1500, .system_ms = 500, .read_bytes = 300, .write_bytes = 40};
        metered_set_cgroups((struct kernel_cgroup){.user_ms = 1500, .system_ms = 500});
        struct node_usage usage = metered_end(W_EXITCODE(3, 0));
        assert_known(usage.cpu_us, 2000000);
        assert_known(usage.read_bytes, 300);
        assert_known(usage.write_bytes, 40);
        assert_int_equal(usage.cpu_source, versions[site] ? versions[site] : SOURCE_PROC);
        assert_int_equal(usage.gap, GAP_NONE);
        assert_known(usage.steps[0].exit_code, 3);
        assert_string_equal(usage.timeline.series[SERIES_CPU], "600,1400");
    }
}

static void keep_two_cpus_busy(int64_t ms)
{
    metered.now_ms += ms;
    metered_set_cgroups(
        (struct kernel_cgroup){.user_ms = 2 * (metered.now_ms - metered.meter.state.origin_ms)});
}

/* A scan reads the recorder's own CPU time before and after its work. */
static int64_t clock_that_holds_up_scans(clockid_t clock)
{
    if (clock != CLOCK_THREAD_CPUTIME_ID)
        return metered.now_ms * 1000;
    keep_two_cpus_busy(100);
    return 0;
}

TEST(a_recorder_that_is_held_up_shifts_no_cpu_time)
{
    metered_begin(SOURCE_CGROUP_V2);
    clock_replace(clock_that_holds_up_scans);
    for (int i = 0; i < 3; i++) {
        keep_two_cpus_busy(800);
        meter_sample(&metered.meter, true);
    }
    assert_string_equal(metered_report().timeline.series[SERIES_CPU], "2000,2000,2000");
}

TEST(user_and_system_time_add_up_to_cpu_time)
{
    for (size_t site = 0; site < EVERY_SITE; site++) {
        metered_begin(versions[site]);
        metered.task.own = (struct kernel_counters){.user_ms = 1506, .system_ms = 502};
        metered_set_cgroups((struct kernel_cgroup){.user_ms = 1506, .system_ms = 502});
        struct node_usage usage = metered_end(0);
        assert_in_range(usage.cpu_system_us.value, 500000, 502000);
        assert_known(usage.cpu_user_us, usage.cpu_us.value - usage.cpu_system_us.value);
    }
}

TEST(major_faults_count_those_of_children_too)
{
    metered_begin(SOURCE_CGROUP_V2);
    metered.task.own.major_faults = 12;
    metered.task.reaped.major_faults = 30;
    assert_known(metered_end(0).major_faults, 42);
}

TEST(what_is_deleted_while_still_in_the_cache_never_reached_storage)
{
    metered_begin(SOURCE_CGROUP_V1);
    metered.task.own = (struct kernel_counters){.write_bytes = 900, .storage_write_bytes = 500};
    kernel_set_process(&metered.task);
    metered_tick();
    assert_known(metered_report().stored_bytes, 500);
    metered.task.reaped.cancelled_bytes = 200;
    assert_known(metered_end(0).stored_bytes, 300);
}

TEST(memory_is_told_by_kind_and_cache_is_no_part_of_it)
{
    for (size_t site = 0; site < BOTH_CGROUPS; site++) {
        metered_begin(versions[site]);
        metered.task.threads = 1780;
        kernel_set_process(&metered.task);
        kernel_write("/proc/meminfo", "SReclaimable:  900000 kB\n");
        metered_set_cgroups((struct kernel_cgroup){.heap_bytes = 100 * MIB,
                                                   .shared_bytes = 300 * MIB,
                                                   .kernel_bytes = 40 * MIB,
                                                   .slab_bytes = 70 * MIB,
                                                   .cache_bytes = 500 * MIB,
                                                   .mapped_bytes = 500 * MIB,
                                                   .refault_bytes = 9 * MIB});
        metered_tick();
        struct node_usage usage = metered_end(0);
        assert_mib(usage.mem_peak_bytes, 439);
        assert_known(usage.mem_heap_bytes, 100 * MIB);
        assert_known(usage.mem_shared_bytes, 300 * MIB);
        assert_mib(usage.mem_kernel_bytes, 39);
        assert_known(usage.mem_mapped_bytes, 200 * MIB);
        assert_known(usage.mem_peak_with_cache_bytes, 1010 * MIB);
        assert_known(usage.refault_bytes, 9 * MIB);
    }
}

TEST(a_drivers_pages_are_need)
{
    for (size_t site = 0; site < BOTH_CGROUPS; site++) {
        metered_begin(versions[site]);
        kernel_write("/proc/meminfo", "SReclaimable:  102400 kB\n");
        metered_set_cgroups(
            (struct kernel_cgroup){.kernel_bytes = 4 * GIB, .slab_bytes = 100 * MIB});
        metered_tick();
        assert_known(metered_end(0).mem_kernel_bytes, 4 * GIB);
    }
}

TEST(before_linux_5_18_what_no_count_explains_for_two_samples_is_kernel_memory)
{
    const char *job = "/sys/fs/cgroup/slurmstepd.scope/job_7";
    metered_begin(SOURCE_CGROUP_V2);
    kernel_remove(TEXT("%s/memory.peak", job));
    kernel_write(TEXT("%s/memory.stat", job), "anon 10485760\nkernel_stack 1048576\n");
    kernel_write(TEXT("%s/memory.current", job), "104857600\n");
    metered_tick();
    assert_known(metered_report().mem_peak_bytes, 11 * MIB);
    metered_tick();
    assert_known(metered_report().mem_kernel_bytes, 90 * MIB);
}

/* The task holds 20 MiB, and for an instant 300 more, which no sample or scan sees. Earlier cache
 * hides that from the kernel's peak. */
static struct node_usage after_an_instant(enum source version, int64_t faults, bool is_scanned)
{
    metered_begin(version);
    metered.task.heap_bytes = 20 * MIB;
    metered.task.own.minor_faults = faults_to_fill(20 * MIB);
    kernel_set_process(&metered.task);
    metered_set_cgroups((struct kernel_cgroup){.heap_bytes = 20 * MIB, .cache_bytes = GIB});
    metered_tick();
    metered.task.high_water_bytes = 320 * MIB;
    metered.task.own.minor_faults += faults;
    kernel_set_process(&metered.task);
    if (is_scanned)
        metered_tick();
    metered.event.max_rss_kib = known_int(320 * KIB);
    return metered_end(0);
}

TEST(a_high_water_mark_is_heap_only_as_far_as_page_faults_filled_it)
{
    for (size_t site = 0; site < EVERY_SITE; site++) {
        for (int is_scanned = 0; is_scanned < 2; is_scanned++) {
            struct node_usage heap =
                after_an_instant(versions[site], faults_to_fill(300 * MIB), is_scanned);
            assert_mib(heap.mem_peak_bytes, 320);
            assert_mib(heap.mem_mapped_bytes, 0);
            struct node_usage file =
                after_an_instant(versions[site], faults_to_fill(300 * MIB) / 16, is_scanned);
            assert_mib(file.mem_peak_bytes, 20);
            assert_mib(file.mem_mapped_bytes, 299);
        }
    }
}

static maybe_int peak_after_writing(struct kernel_counters counters)
{
    metered_begin(SOURCE_CGROUP_V1);
    metered_tick();
    metered.task.own = counters;
    metered_set_cgroups((struct kernel_cgroup){.peak_bytes = 300 * MIB});
    return metered_end(0).mem_peak_bytes;
}

TEST(a_file_that_came_and_went_between_samples_was_need_only_if_it_was_in_a_tmpfs)
{
    struct kernel_counters counters = {.write_bytes = 300 * MIB};
    assert_known(peak_after_writing(counters), 300 * MIB);
    counters.storage_write_bytes = counters.cancelled_bytes = 300 * MIB;
    assert_mib(peak_after_writing(counters), 0);
}

TEST(a_sample_corrects_the_kinds_of_a_peak_that_was_first_seen_as_a_jump)
{
    metered_begin(SOURCE_CGROUP_V1);
    metered_set_cgroups((struct kernel_cgroup){.shared_bytes = 100 * MIB, .peak_bytes = 301 * MIB});
    metered_tick();
    metered_set_cgroups((struct kernel_cgroup){.shared_bytes = 300 * MIB, .peak_bytes = 301 * MIB});
    metered_tick();
    struct node_usage usage = metered_end(0);
    assert_known(usage.mem_peak_bytes, 301 * MIB);
    assert_known(usage.mem_shared_bytes, 300 * MIB);
}

TEST(huge_pages_fill_a_heap_with_few_faults)
{
    metered_begin(SOURCE_NONE);
    kernel_write("/proc/vmstat", "thp_fault_alloc 150\n");
    metered.event.max_rss_kib = known_int(300 * KIB);
    assert_mib(metered_end(0).mem_peak_bytes, 300);
}

static struct node_usage killed(enum source version, int64_t step_peak, int64_t job_peak)
{
    metered_prepare(version, "0");
    metered_start();
    kernel_set_cgroup(
        METERED_JOB, "0",
        &(struct kernel_cgroup){.peak_bytes = step_peak, .limit_bytes = 50 * MIB, .oom_kills = 1});
    kernel_set_cgroup(METERED_JOB, NULL,
                      &(struct kernel_cgroup){.peak_bytes = job_peak, .limit_bytes = 600 * MIB});
    return metered_end(SIGKILL);
}

TEST(a_kill_names_the_limit_that_was_full)
{
    for (size_t site = 0; site < BOTH_CGROUPS; site++) {
        struct node_usage usage = killed(versions[site], 50 * MIB, 60 * MIB);
        assert_known(usage.oom_kills, 1);
        assert_known(usage.steps[0].mem_limit_bytes, 50 * MIB);
        assert_known(usage.steps[0].oom_limit_bytes, 50 * MIB);
        assert_string_equal(usage.steps[0].oom_victim, "solver");
        assert_known(killed(versions[site], 30 * MIB, 600 * MIB).steps[0].oom_limit_bytes,
                     600 * MIB);
        assert_unknown(killed(versions[site], 30 * MIB, 60 * MIB).steps[0].oom_limit_bytes);
    }
}

TEST(a_kill_in_the_extern_step_counts)
{
    for (size_t site = 0; site < BOTH_CGROUPS; site++) {
        metered_prepare(versions[site], "extern");
        metered.event.task_pid = UNKNOWN_INT;
        metered_start();
        metered_set_cgroups((struct kernel_cgroup){.oom_kills = 1});
        metered_tick();
        kernel_remove_cgroup(METERED_JOB, "extern");
        meter_step_ended(&metered.meter, &metered.event);
        struct node_usage usage = metered_report();
        assert_known(usage.oom_kills, 1);
        assert_string_equal(usage.steps[0].id, "extern");
        assert_int_equal(usage.program_count, 0);
    }
}

TEST(stalls_add_up_when_the_jobs_cgroup_is_made_anew)
{
    metered_begin(SOURCE_CGROUP_V2);
    metered_set_cgroups((struct kernel_cgroup){.stall_ms = 30});
    meter_sample(&metered.meter, true);
    metered.meter.state.job_cgroup++;
    metered_set_cgroups((struct kernel_cgroup){.stall_ms = 5});
    assert_known(metered_end(0).io_stall_us, 35000);
}

TEST(cgroups_are_found_where_the_site_has_mounted_them)
{
    metered_prepare(SOURCE_CGROUP_V2, "batch");
    kernel_write("/proc/self/mounts", "proc /proc proc rw 0 0\nnone /cg cgroup2 rw 0 0\n");
    kernel_write("/cg/slurmstepd.scope/job_7/step_batch/user/cpu.stat", "usage_usec 1234\n");
    metered_start();
    assert_known(metered_end(0).cpu_us, 1234);
}

TEST(a_step_in_a_pid_namespace_is_known_by_its_ids_in_ours)
{
    for (size_t site = 0; site < EVERY_SITE; site++) {
        metered_prepare(versions[site], "batch");
        metered.stepd.own_pid = 1;
        metered.task.own_pid = 2;
        metered.event.stepd_pid = known_int(1);
        metered.event.task_pid = known_int(2);
        metered.event.sender_pid = known_int(versions[site] == SOURCE_NONE ? TASK : STEPD);
        metered_start();
        metered.task.own = (struct kernel_counters){.user_ms = 8100, .read_bytes = 77};
        metered_set_cgroups((struct kernel_cgroup){.user_ms = 8100});
        struct node_usage usage = metered_end(W_EXITCODE(4, 0));
        assert_int_equal(usage.gap, GAP_NONE);
        assert_known(usage.cpu_us, 8100000);
        assert_known(usage.read_bytes, 77);
        assert_known(usage.programs[usage.program_count - 1].exit_code, 4);
    }
}

TEST(a_step_that_is_hidden_from_us_is_unknown_and_never_zero)
{
    metered_prepare(SOURCE_CGROUP_V2, "batch");
    metered.event.sender_pid = known_int(0);
    metered_start();
    metered_tick();
    assert_int_equal(meter_drop_orphans(&metered.meter, false), 0);
    struct node_usage usage = metered_end(0);
    assert_int_equal(usage.gap, GAP_PID_NAMESPACE);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        assert_unknown(usage.figures[figure]);
}

TEST(another_process_with_slurmstepds_id_is_not_charged)
{
    metered_begin(SOURCE_CGROUP_V1);
    metered.task.own.read_bytes = 100;
    kernel_set_process(&metered.task);
    metered_tick();
    kernel_remove_process(TASK);
    kernel_set_process(&(struct kernel_process){
        .pid = STEPD, .birth_ms = metered.now_ms, .reaped.read_bytes = GIB});
    metered_tick();
    assert_int_equal(meter_drop_orphans(&metered.meter, false), 1);
    struct node_usage usage = metered_report();
    assert_known(usage.read_bytes, 100);
    assert_known(usage.stops_early, 1);
}

TEST(a_user_in_800_groups_is_measured)
{
    metered_prepare(SOURCE_NONE, "batch");
    metered.task.groups = 800;
    metered.task.heap_bytes = 100 * MIB;
    metered_start();
    metered_tick();
    assert_known(metered_end(0).mem_heap_bytes, 100 * MIB);
}

TEST(processes_that_cannot_be_read_leave_a_lower_bound_with_its_reason)
{
    metered_begin(SOURCE_CGROUP_V1);
    metered_set_cgroups((struct kernel_cgroup){.user_ms = 500});
    kernel_write(TEXT("/proc/%d/stat", TASK), "garbled");
    metered_tick();
    struct node_usage usage = metered_report();
    assert_int_equal(usage.gap, GAP_UNREADABLE);
    assert_known(usage.cpu_us, 500000);
    assert_unknown(usage.read_bytes);

    metered_begin(SOURCE_CGROUP_V1);
    for (int i = 1; i < MAX_TRACKED_PROCESSES; i++)
        process_table_add(&metered.meter.steps->processes, TASK + i);
    assert_false(metered.meter.steps->processes.has_overflowed);
    process_table_add(&metered.meter.steps->processes, TASK + MAX_TRACKED_PROCESSES);
    assert_int_equal(metered_end(0).gap, GAP_TOO_MANY_PROCESSES);
}

TEST(a_step_that_is_first_heard_of_at_its_end_gives_a_lower_bound)
{
    metered_prepare(SOURCE_CGROUP_V2, "0");
    kernel_set_process(&metered.task);
    metered.task.own = (struct kernel_counters){.user_ms = 900, .write_bytes = 55};
    struct node_usage usage = metered_end(0);
    assert_int_equal(usage.gap, GAP_RECORDER_LATE);
    assert_known(usage.cpu_us, 900000);
    assert_known(usage.write_bytes, 55);
    assert_unknown(usage.mem_peak_bytes);
}

TEST(a_node_is_idle_only_while_no_step_has_begun)
{
    metered_prepare(SOURCE_CGROUP_V2, "batch");
    assert_known(metered_report().cpu_us, 0);
    meter_step_began(&metered.meter, &metered.event);
    metered_tick();
    assert_unknown(metered_report().cpu_us);
}

static void replace_recorder(void)
{
    struct encoder encoder = {0};
    meter_save(&metered.meter, &encoder);
    meter_free(&metered.meter);
    memset(&metered.meter, 0, sizeof metered.meter);
    const char *at = encoder.out.bytes, *end = at + encoder.out.length;
    for (struct keyed_section section; keyed_take_section(&section, &at, end);)
        meter_restore(&metered.meter, &section);
    free(encoder.out.bytes);
}

TEST(a_recorder_that_takes_over_counts_nothing_twice)
{
    for (size_t site = 0; site < EVERY_SITE; site++) {
        metered_begin(versions[site]);
        struct kernel_process child = metered_child(CHILD, TASK, "/opt/solver");
        for (int64_t second = 1; second <= 4; second++) {
            child.own =
                (struct kernel_counters){.user_ms = 1000 * second, .read_bytes = 10 * second};
            kernel_set_process(&child);
            metered_set_cgroups((struct kernel_cgroup){.user_ms = 1000 * second});
            metered_tick();
            if (second == 2)
                replace_recorder();
        }
        metered_reap(&metered.task, &child);
        struct node_usage usage = metered_end(0);
        assert_known(usage.cpu_us, 4000000);
        assert_known(usage.read_bytes, 40);
        assert_known(program_named(&usage, "solver")->processes, 1);
        assert_known(program_named(&usage, "solver")->cpu_us, 3000000);
        assert_known(program_named(&usage, PROGRAM_OTHERS)->cpu_us, 1000000);
    }
}

TEST(what_is_in_swap_is_need)
{
    for (size_t site = 0; site < BOTH_CGROUPS; site++) {
        metered_begin(versions[site]);
        metered_set_cgroups(
            (struct kernel_cgroup){.heap_bytes = 100 * MIB, .swap_bytes = 700 * MIB});
        metered_tick();
        assert_mib(metered_end(0).mem_peak_bytes, 800);
    }
}

static void set_suspended(enum source version, bool is_suspended)
{
    const char *members = metered.meter.steps->state.place.members;
    if (version == SOURCE_CGROUP_V2)
        kernel_write(TEXT("%s/cgroup.freeze", members), is_suspended ? "1\n" : "0\n");
    else if (version == SOURCE_CGROUP_V1)
        kernel_write(TEXT("%s/freezer.state", members), is_suspended ? "FROZEN\n" : "THAWED\n");
    metered.task.is_stopped = is_suspended && version == SOURCE_NONE;
    kernel_set_process(&metered.task);
}

static void pass_seconds(enum source version, int seconds, int64_t busy_ms)
{
    for (int i = 0; i < seconds; i++) {
        metered.task.own.user_ms += busy_ms;
        kernel_set_process(&metered.task);
        if (version != SOURCE_NONE)
            metered_set_cgroups((struct kernel_cgroup){.user_ms = metered.task.own.user_ms});
        metered_tick();
    }
}

TEST(time_suspended_is_in_no_step_or_timeline_but_time_asleep_is)
{
    for (size_t site = 0; site < COUNT_OF(versions); site++) {
        metered_begin(versions[site]);
        for (int slice = 0; slice < 2; slice++) {
            pass_seconds(versions[site], 2, 1000);
            set_suspended(versions[site], true);
            pass_seconds(versions[site], 30, 0);
            assert_true(metered.meter.is_suspended);
            set_suspended(versions[site], false);
        }
        pass_seconds(versions[site], 2, 0);
        assert_false(metered.meter.is_suspended);
        struct node_usage usage = metered_report();
        assert_known(usage.suspended_s, 60);
        assert_known(usage.steps[0].elapsed_s, 6);
        assert_string_equal(usage.timeline.series[SERIES_CPU], "1000,1000,1000,1000,0,0");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(cpu_time_and_io_are_read_on_every_kind_of_site),
        CASE(a_recorder_that_is_held_up_shifts_no_cpu_time),
        CASE(user_and_system_time_add_up_to_cpu_time),
        CASE(major_faults_count_those_of_children_too),
        CASE(what_is_deleted_while_still_in_the_cache_never_reached_storage),
        CASE(memory_is_told_by_kind_and_cache_is_no_part_of_it),
        CASE(a_drivers_pages_are_need),
        CASE(before_linux_5_18_what_no_count_explains_for_two_samples_is_kernel_memory),
        CASE(a_high_water_mark_is_heap_only_as_far_as_page_faults_filled_it),
        CASE(a_file_that_came_and_went_between_samples_was_need_only_if_it_was_in_a_tmpfs),
        CASE(a_sample_corrects_the_kinds_of_a_peak_that_was_first_seen_as_a_jump),
        CASE(huge_pages_fill_a_heap_with_few_faults),
        CASE(a_kill_names_the_limit_that_was_full),
        CASE(a_kill_in_the_extern_step_counts),
        CASE(stalls_add_up_when_the_jobs_cgroup_is_made_anew),
        CASE(cgroups_are_found_where_the_site_has_mounted_them),
        CASE(a_step_in_a_pid_namespace_is_known_by_its_ids_in_ours),
        CASE(a_step_that_is_hidden_from_us_is_unknown_and_never_zero),
        CASE(another_process_with_slurmstepds_id_is_not_charged),
        CASE(a_user_in_800_groups_is_measured),
        CASE(processes_that_cannot_be_read_leave_a_lower_bound_with_its_reason),
        CASE(a_step_that_is_first_heard_of_at_its_end_gives_a_lower_bound),
        CASE(a_node_is_idle_only_while_no_step_has_begun),
        CASE(a_recorder_that_takes_over_counts_nothing_twice),
        CASE(what_is_in_swap_is_need),
        CASE(time_suspended_is_in_no_step_or_timeline_but_time_asleep_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
