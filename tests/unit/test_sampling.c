/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's side of the profile, on stand-ins for the kernel and for its clocks. */
#include "tests/unit/support.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/capture/spots.h"
#include "shared/user/run/profile.h"
#include "tests/unit/metered_job.h"

#define CPUS 256
#define STRANGER (TASK + 200)
#define GONE (TASK + 201)

/* Where each process has its code. */
enum {
    PROGRAM = 0x400000,
    LIBC = 0x500000,
    MPI = 0x600000,
    OPENMP = 0x700000,
    ZLIB = 0x800000,
    GENERATED = 0x900000,
    VDSO = 0xa00000,
    STACK = 0xb00000,
};

static const char usual_map[] =
    "00300000-00400000 r--p 00000000 08:01 11   /home/me/my solver\n"
    "00400000-00480000 r-xp 00002000 08:01 11   /home/me/my solver\n"
    "00500000-00580000 r-xp 00000000 08:01 12   /lib/libc.so.6\n"
    "00600000-00680000 r-xp 00000000 08:01 13   /lib/libmpi.so.40\n"
    "00700000-00780000 r-xp 00000000 08:01 14   /lib/libgomp.so.1\n"
    "00800000-00880000 r-xp 00000000 08:01 15   /lib/libz.so.1 (deleted)\n"
    "00900000-00980000 rwxp 00000000 00:00 0 \n"
    "00a00000-00a01000 r-xp 00000000 00:00 0    [vdso]\n";

static struct stand_in {
    struct {
        bool is_open;
        int64_t period_us;
        int64_t due_us;
    } clocks[CPUS];
    bool refuses;
    bool maps_hang;
    bool has_scanned;
    int64_t opened;
    int64_t ticks; /* on CPUs that were not idle */
    int64_t cpu_ms;
    /* What that CPU runs at a tick. False if it is idle. */
    bool (*runs)(int cpu, struct cpu_sample *sample);
    struct cpu_sample sample; /* for runs_one_thing */
    int cpu;
} node;

/* These four take the place of sample_clock.c. */
bool sample_clock_open(struct sample_clock *clock, int cpu, int64_t period_us)
{
    assert_false(node.clocks[cpu].is_open);
    node.opened++;
    clock->fd = cpu;
    node.clocks[cpu].is_open = !node.refuses;
    sample_clock_set_period(clock, period_us);
    return !node.refuses;
}

void sample_clock_close(struct sample_clock *clock)
{
    node.clocks[clock->fd].is_open = false;
}

void sample_clock_set_period(struct sample_clock *clock, int64_t period_us)
{
    node.clocks[clock->fd].period_us = period_us;
    node.clocks[clock->fd].due_us = metered.now_ms * 1000 + period_us;
}

bool sample_clock_take(const struct sample_clock *clock, struct cpu_sample *sample)
{
    int64_t period_us = node.clocks[clock->fd].period_us, *due_us = &node.clocks[clock->fd].due_us;
    while (*due_us <= metered.now_ms * 1000) {
        *due_us += period_us;
        *sample = (struct cpu_sample){.pid = TASK, .address = PROGRAM, .stack_pointer = STACK};
        if (node.runs(clock->fd, sample)) {
            sample->period_us = period_us;
            sample->thread = sample->pid;
            node.ticks++;
            return true;
        }
    }
    return false;
}

static int open_clocks(void)
{
    int count = 0;
    for (int cpu = 0; cpu < CPUS; cpu++)
        count += node.clocks[cpu].is_open;
    return count;
}

static void set_thread(const struct kernel_process *process, char state, int cpu)
{
    kernel_write(TEXT("/proc/%d/task/%d/stat", process->pid, process->pid),
                 TEXT("%d (x) %c %d 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %" PRId64
                      " 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 17 %d 0 0 0 0 0 0 0 0 %" PRId64 " 0 0 0 0\n",
                      process->pid, state, process->parent,
                      process->birth_ms * sysconf(_SC_CLK_TCK) / 1000, cpu, process->image));
}

static void set_running(const struct kernel_process *process, int cpu)
{
    kernel_set_process(process);
    set_thread(process, 'R', cpu);
    kernel_write(TEXT("/proc/%d/maps", process->pid), usual_map);
}

static bool runs_one_thing(int cpu, struct cpu_sample *sample)
{
    *sample = node.sample;
    return cpu == node.cpu;
}

static void begin_on(enum source version, int cpus)
{
    metered_prepare(version, "batch");
    node = (struct stand_in){.runs = runs_one_thing,
                             .sample = {.pid = TASK, .address = PROGRAM, .stack_pointer = STACK}};
    meter_choose_profile(&metered.meter, METERED_JOB, true);
    metered_start();
    set_thread(&metered.stepd, 'S', 0);
    set_running(&metered.task, 0);
    for (size_t cpu = 0; cpu < (size_t)cpus; cpu++)
        CPU_SET(cpu, &metered.meter.profile.plan.allowed);
}

static void tick_whole_meter(void)
{
    metered.task.own.user_ms = node.cpu_ms;
    kernel_set_process(&metered.task);
    metered_set_cgroups((struct kernel_cgroup){.user_ms = node.cpu_ms});
    metered_tick();
    node.has_scanned = true;
}

/* This spares writing and reading the stand-in kernel's files. */
static void tick_profile_alone(void)
{
    struct meter *meter = &metered.meter;
    metered.now_ms += 1000;
    profile_watch_update(&meter->profile, &meter->state.profile,
                         &(struct job_steps){METERED_JOB, meter->steps, meter->step_count},
                         node.cpu_ms * 1000, metered.now_ms - meter->state.origin_ms, false);
}

/* The meter's clock stands still between ticks, so its children are given the time that they need.
 */
static void pass(int seconds, int64_t cpu_ms_each)
{
    struct profile_watch *watch = &metered.meter.profile;
    for (int i = 0; i < seconds; i++) {
        node.cpu_ms += cpu_ms_each;
        if (!node.has_scanned || (i == seconds - 1 && seconds > 1))
            tick_whole_meter();
        else
            tick_profile_alone();
        if (!node.maps_hang)
            assert_true(child_wait(&watch->processes.reader.child, now_ms() + 60000));
        assert_true(child_wait(&watch->stall.reader, now_ms() + 60000) || node.maps_hang);
        watch->debt_us = 0;
    }
}

static struct profile totals(void)
{
    struct node_usage usage = metered_report();
    return profile_totals(&usage.profile);
}

static int64_t percent_in(enum cpu_class cpu_class)
{
    return (totals().class_ms[cpu_class].value * 100 + node.cpu_ms / 2) / node.cpu_ms;
}

TEST(a_sample_has_the_class_of_its_file_or_of_the_code_that_it_works_for)
{
    static const struct {
        uint64_t address, caller;
        bool in_kernel;
        enum cpu_class wanted;
    } cases[] = {
        {PROGRAM, MPI, false, CLASS_OWN},       {ZLIB, PROGRAM, false, CLASS_COMPRESSION},
        {LIBC, ZLIB, false, CLASS_COMPRESSION}, {LIBC, 0, false, CLASS_OWN},
        {LIBC, MPI, true, CLASS_MPI},           {OPENMP, PROGRAM, true, CLASS_THREADS},
        {LIBC, PROGRAM, true, CLASS_KERNEL},    {ZLIB, PROGRAM, true, CLASS_KERNEL},
        {VDSO, OPENMP, false, CLASS_OWN},       {GENERATED, 0, false, CLASS_OWN},
        {0x300000, 0, false, CLASS_UNKNOWN},    {UINT64_MAX, 0, true, CLASS_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_on(SOURCE_CGROUP_V2, 1);
        pass(4, 1000);
        int64_t before = totals().class_ms[cases[i].wanted].value;
        node.sample = (struct cpu_sample){.pid = TASK,
                                          .address = cases[i].address,
                                          .in_kernel = cases[i].in_kernel,
                                          .words = {7, LIBC + 8, STACK, cases[i].caller}};
        pass(10, 1000);
        assert_in_range(totals().class_ms[cases[i].wanted].value - before, 8800, 10300);
    }
}

TEST(a_spot_is_a_place_in_a_file_and_never_an_address)
{
    begin_on(SOURCE_CGROUP_V1, 1);
    static const uint64_t addresses[] = {PROGRAM + 0x123, ZLIB + 5, GENERATED + 77};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        node.sample.address = addresses[i];
        pass(3, 1000);
    }
    struct spots spots = spots_read(&test_arena, metered_report().profile.raw);
    assert_int_equal(spots.count, 3);
    assert_string_equal(spots.items[0].path, "/home/me/my solver");
    assert_known(spots.items[0].offset, 0x2123);
    assert_known(spots.items[0].inode, 11);
    assert_string_equal(spots.items[1].path, "/lib/libz.so.1");
    assert_unknown(spots.items[1].inode);
    assert_unknown(spots.items[2].offset);
}

static int job_turns;

static bool takes_turns_with_a_stranger(int cpu, struct cpu_sample *sample)
{
    if (random_below(job_turns) > 0)
        *sample = (struct cpu_sample){.pid = node.sample.pid, .address = ZLIB};
    return cpu == 0;
}

static void share_with_another_job(enum source version, int jobs)
{
    begin_on(version, 1);
    struct kernel_process stranger = metered_child(STRANGER, 1, "gzip");
    stranger.job_id++;
    set_running(&stranger, 0);
    node.sample.pid = STRANGER;
    node.runs = takes_turns_with_a_stranger;
    job_turns = jobs;
}

TEST(no_sample_of_another_job_is_kept)
{
    static const enum source versions[] = {SOURCE_CGROUP_V1, SOURCE_CGROUP_V2, SOURCE_NONE};
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        share_with_another_job(versions[i], 2);
        pass(30, 500);
        assert_true(totals().class_ms[CLASS_OWN].value > 0);
        assert_unknown(totals().class_ms[CLASS_COMPRESSION]);
        assert_null(strstr(metered_report().profile.raw, "libz"));
    }
}

/* Of `jobs` jobs like this one on one CPU, as a percentage of one job's alone there. */
static int64_t percent_of_ticks_alone(int jobs, int seconds)
{
    job_turns = jobs;
    node.ticks = 0;
    pass(seconds, 1000 / jobs);
    return 100 * node.ticks * jobs * SAMPLE_PERIOD_US / (seconds * USEC_PER_SEC);
}

TEST(the_clocks_of_all_the_jobs_on_a_cpu_tick_no_faster_than_one)
{
    static const int crowds[] = {2, 3, 4, 5, 8, 16, 32};
    for (size_t i = 0; i < COUNT_OF(crowds); i++) {
        share_with_another_job(SOURCE_CGROUP_V2, crowds[i]);
        assert_in_range(percent_of_ticks_alone(crowds[i], 10 * crowds[i]), 75, 100);
        assert_in_range(percent_of_ticks_alone(crowds[i], 200), 70, 105);
    }
}

TEST(a_crowd_that_grows_by_less_than_a_third_slows_the_clocks_too)
{
    share_with_another_job(SOURCE_CGROUP_V2, 1);
    for (int jobs = 1; jobs <= 10; jobs++)
        assert_in_range(percent_of_ticks_alone(jobs, 300), 70, 103);
}

static bool is_brief_a_third_of_the_time(int cpu, struct cpu_sample *sample)
{
    sample->pid = node.ticks % 3 ? TASK : GONE;
    return cpu == 0;
}

TEST(time_that_found_no_place_or_no_clock_stays_unknown)
{
    begin_on(SOURCE_CGROUP_V2, 1);
    node.runs = is_brief_a_third_of_the_time;
    pass(100, 1000);
    assert_in_range(percent_in(CLASS_UNKNOWN), 33, 35);

    begin_on(SOURCE_CGROUP_V2, 1);
    pass(100, 2000);
    assert_in_range(percent_in(CLASS_UNKNOWN), 45, 51);
}

TEST(ten_seconds_of_cpu_time_are_enough_for_a_profile)
{
    begin_on(SOURCE_CGROUP_V2, 1);
    pass(10, 1000);
    assert_true(totals().samples.value >= PROFILE_MIN_SAMPLES);
}

TEST(a_job_that_hardly_computes_gets_no_clock_and_one_that_stops_loses_it)
{
    begin_on(SOURCE_CGROUP_V2, 4);
    pass(20, 4);
    assert_int_equal(node.opened, 0);
    pass(3, 1000);
    assert_int_equal(open_clocks(), 4);
    node.cpu = -1;
    set_thread(&metered.task, 'S', 0);
    pass(35, 0);
    assert_int_equal(open_clocks(), 0);
}

TEST(a_job_that_may_run_anywhere_has_clocks_only_where_it_runs)
{
    begin_on(SOURCE_CGROUP_V2, CPUS);
    for (int move = 0; move < 10; move++) {
        set_thread(&metered.task, 'R', node.cpu = (int)random_below(CPUS));
        pass(20, 1000);
        assert_in_range(open_clocks(), 1, 4);
    }
    assert_in_range(percent_in(CLASS_OWN), 94, 100);
}

TEST(a_thread_that_no_look_finds_is_found_by_a_search)
{
    begin_on(SOURCE_CGROUP_V2, 16);
    set_thread(&metered.task, 'S', 0);
    node.cpu = 11;
    pass(200, 1000);
    assert_in_range(percent_in(CLASS_OWN), 90, 100);
}

static bool are_ranks_that_wait_for_the_fourth(int cpu, struct cpu_sample *sample)
{
    sample->pid = TASK + 1 + cpu;
    sample->address = cpu == 3 ? PROGRAM + (uint64_t)random_below(50000) : MPI;
    return true;
}

static void start_ranks(int count)
{
    begin_on(SOURCE_CGROUP_V2, count);
    for (int i = 0; i < count; i++) {
        struct kernel_process rank = metered_child(TASK + 1 + i, TASK, "solver");
        set_running(&rank, i);
        kernel_write(TEXT("/proc/%d/environ", rank.pid), TEXT("PMI_RANK=%d", 100 + i));
    }
    node.runs = are_ranks_that_wait_for_the_fourth;
}

TEST(a_wide_job_gets_no_more_samples_and_still_names_the_rank_that_works)
{
    start_ranks(128);
    pass(30, 128000);
    assert_int_equal(open_clocks(), 128);
    assert_in_range(node.ticks, 30 * 60, 30 * 80);
    struct profile profile = totals();
    assert_known(profile.ranks, 128);
    assert_known(profile.busiest.rank, 103);
    assert_in_range(percent_in(CLASS_MPI), 94, 99);
}

static void set_caller_frame(pid_t pid, uint64_t counter, uint64_t polls)
{
    const uint64_t stack[] = {polls, MPI + 9, 0, 0, 0, 0, 0, 0, 0, PROGRAM + 9, counter};
    int fd = openat(sysfile_root(), TEXT("proc/%d/mem", pid), O_WRONLY | O_CREAT, 0600);
    assert_int_equal(pwrite(fd, stack, sizeof stack, STACK), sizeof stack);
    close(fd);
}

static int64_t stuck_after_30_s(int ranks, bool one_gets_on)
{
    start_ranks(ranks);
    for (uint64_t second = 0; second < 30; second++) {
        for (int i = 0; i < ranks; i++)
            set_caller_frame(TASK + 1 + i, one_gets_on && i == 1 ? second : 0, second);
        pass(1, ranks * 1000);
    }
    tick_whole_meter();
    return totals().stuck_s.value;
}

TEST(ranks_are_stuck_only_if_none_computes_or_returns_to_its_program)
{
    assert_in_range(stuck_after_30_s(3, false), 26, 30);
    assert_int_equal(stuck_after_30_s(3, true), 0);
    assert_int_equal(stuck_after_30_s(4, false), 0);
}

static int64_t threads_stuck_after_30_s(bool gets_on)
{
    begin_on(SOURCE_CGROUP_V2, 1);
    node.sample.address = OPENMP;
    for (uint64_t second = 0; second < 30; second++) {
        set_caller_frame(TASK, gets_on ? second : 0, second);
        pass(1, 1000);
    }
    tick_whole_meter();
    return totals().stuck_s.value;
}

TEST(a_thread_that_spins_is_stuck_unless_it_returns_to_its_program)
{
    assert_in_range(threads_stuck_after_30_s(false), 26, 30);
    assert_int_equal(threads_stuck_after_30_s(true), 0);
}

TEST(an_exec_and_a_new_library_are_noticed)
{
    begin_on(SOURCE_CGROUP_V2, 1);
    pass(10, 1000);
    metered.task.image++;
    set_running(&metered.task, 0);
    const char *path = TEXT("/proc/%d/maps", TASK);
    const char *map = "00400000-00480000 r-xp 00000000 08:01 21 /bin/gzip\n";
    kernel_write(path, map);
    pass(10, 1000);
    kernel_write(path, TEXT("%s00c00000-00c80000 r-xp 0 08:01 22 /lib/libblas.so.3\n", map));
    node.sample.address = 0xc00000;
    pass(10, 1000);
    assert_in_range(percent_in(CLASS_COMPRESSION), 32, 35);
    assert_in_range(percent_in(CLASS_MATH), 32, 35);
}

static void give_the_task_id_to_a_stranger(void)
{
    struct kernel_process stranger = metered_child(TASK, 1, "secret");
    stranger.job_id++;
    stranger.birth_ms += 5000;
    set_running(&stranger, 0);
    kernel_write(TEXT("/proc/%d/maps", TASK), "00c00000-00c80000 r-xp 0 08:01 22 /secret\n");
}

/* The more processes are known, the longer each is trusted to be the same. */
static void begin_among_many_processes(void)
{
    start_ranks(64);
    pass(10, 64000);
    node.runs = runs_one_thing;
    pass(4, 1000);
}

TEST(a_process_id_that_passes_to_another_job_shows_nothing_of_it)
{
    for (int absent_s = 0; absent_s <= 8; absent_s += 8) {
        begin_among_many_processes();
        node.cpu = -1;
        for (int i = 0; i < absent_s; i++)
            pass(1, 0);
        give_the_task_id_to_a_stranger();
        node.cpu = 0;
        node.sample.address = absent_s ? ZLIB : 0xc00000;
        for (int i = 0; i < 4; i++)
            pass(1, 1000);
        assert_null(strstr(metered_report().profile.raw, absent_s ? "libz" : "secret"));
    }
}

TEST(a_job_that_idled_among_others_is_sampled_once_it_works)
{
    share_with_another_job(SOURCE_CGROUP_V2, 1000);
    pass(1, 200);
    pass(10, 1);
    assert_true(node.clocks[0].period_us > 30 * SAMPLE_PERIOD_US);
    job_turns = 1;
    pass(10, 1000);
    assert_int_equal(node.clocks[0].period_us, SAMPLE_PERIOD_US);
}

TEST(a_map_that_hangs_costs_only_its_samples)
{
    begin_on(SOURCE_CGROUP_V2, 1);
    kernel_remove(TEXT("/proc/%d/maps", TASK));
    assert_int_equal(mkfifoat(sysfile_root(), TEXT("proc/%d/maps", TASK), 0600), 0);
    node.maps_hang = true;
    pass(40, 1000);
    assert_unknown(totals().samples);
    kernel_remove(TEXT("/proc/%d/maps", TASK));
    set_running(&metered.task, 0);
    pass(4, 1000);
    node.maps_hang = false;
    pass(20, 1000);
    assert_in_range(percent_in(CLASS_OWN), 26, 100);
}

TEST(a_kernel_that_refuses_is_soon_left_alone_and_costs_nothing_else)
{
    begin_on(SOURCE_CGROUP_V2, 4);
    node.refuses = true;
    pass(100, 1000);
    assert_in_range(node.opened, 1, 64);
    assert_unknown(totals().samples);
    assert_known(metered_report().cpu_us, 100 * USEC_PER_SEC);
}

TEST(one_step_that_wants_no_profile_ends_it_for_good)
{
    begin_on(SOURCE_CGROUP_V2, 1);
    pass(5, 1000);
    meter_choose_profile(&metered.meter, METERED_JOB, false);
    meter_choose_profile(&metered.meter, METERED_JOB, true);
    node.cpu_ms += 1000;
    tick_whole_meter();
    assert_int_equal(open_clocks(), 0);
    assert_null(metered_report().profile.totals);
    assert_null(metered_report().profile.raw);
}

TEST(a_recorder_that_takes_over_goes_on_with_the_profile)
{
    start_ranks(4);
    pass(70, 4000);
    struct profile_text before = metered_report().profile;
    struct encoder saved = {0};
    meter_save(&metered.meter, &saved);
    meter_free(&metered.meter);
    memset(&metered.meter, 0, sizeof metered.meter);
    const char *at = saved.out.bytes, *end = at + saved.out.length;
    for (struct keyed_section section; keyed_take_section(&section, &at, end);)
        meter_restore(&metered.meter, &section);
    free(saved.out.bytes);
    node.has_scanned = false;
    struct profile_text after = metered_report().profile;
    assert_string_equal(after.totals, before.totals);
    assert_string_equal(after.timeline, before.timeline);
    assert_string_equal(after.raw, before.raw);
    pass(70, 4000);
    assert_in_range(percent_in(CLASS_MPI), 68, 76);
    assert_known(totals().ranks, 4);
}

TEST(a_function_keeps_its_share_among_more_places_than_are_kept)
{
    static struct profile_tally tally;
    static const struct tallied_file file = {.path = "/solver"};
    /* Its own, so that the result does not depend on how many ticks the other cases had. */
    unsigned short seed[3] = {7, 11, 13};
    /* A fifth of the samples, all at the end, fall in the first thousandth of the file. */
    for (int i = 0; i < 20000; i++) {
        uint64_t offset =
            (uint64_t)(i < 16000 ? 5000 + nrand48(seed) % 5000000 : nrand48(seed) % 5000);
        profile_tally_add_spot(&tally, &file, (struct tallied_spot){.offset = offset, .us = 1},
                               (uint64_t)nrand48(seed));
    }
    int64_t all = 0, late = 0;
    for (size_t i = 0; i < tally.spot_count; i++) {
        all += tally.spots[i].us;
        late += tally.spots[i].offset < 5000 ? tally.spots[i].us : 0;
    }
    assert_int_equal(all, 20000);
    assert_in_range(late, 3200, 4800);
}

TEST(a_thread_that_sleeps_is_counted_by_what_it_waits_for)
{
    static const struct {
        long call;
        const char *arguments, *file;
        int kind;
        const char *mount, *function;
    } cases[] = {
        {SYS_read, "0x3 0x0", "/scratch/me/data", WAIT_FILESYSTEM, "/scratch", "0"},
        /* The text of a path proves no mount, since any part of it may be a link. */
        {SYS_openat, "0xffffff9c 0x0", "", WAIT_FILESYSTEM, "", "0"},
        {SYS_openat, "0x3 0x0", "/scratch", WAIT_FILESYSTEM, "", "0"},
        {SYS_write, "0x3 0x0", "pipe:[5]", WAIT_PIPE, "", "0"},
        {SYS_recvfrom, "0x3 0x0", "socket:[5]", WAIT_NETWORK, "", "0"},
        {SYS_recvfrom, "0x3 0x0", "socket:[5]", WAIT_PIPE, "", "unix_stream_data_wait"},
        {SYS_read, "0x3 0x0", "/scratch/fifo", WAIT_PIPE, "", "pipe_read"},
        {SYS_futex, "0x3 0x0", "", WAIT_LOCK, "", "0"},
        {SYS_clock_nanosleep, "0x0 0x0", "", WAIT_TIMER, "", "0"},
        {SYS_read, "0x3 0x0", "/dev/pts/1", -1, "", "0"},
        {SYS_wait4, "0x3 0x0", "", -1, "", "0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_on(SOURCE_CGROUP_V2, 1);
        const char *folder = TEXT("/proc/%d", TASK);
        set_thread(&metered.task, 'S', 0);
        kernel_write(TEXT("%s/task/%d/syscall", folder, TASK),
                     TEXT("%ld %s 0x0\n", cases[i].call, cases[i].arguments));
        kernel_write(TEXT("%s/task/%d/wchan", folder, TASK), cases[i].function);
        kernel_write(TEXT("%s/mountinfo", folder), "1 0 8:1 / / rw - ext4 a rw\n"
                                                   "5 1 0:5 / /scratch rw - lustre b rw\n"
                                                   "6 1 0:6 / /home rw - nfs c rw\n");
        kernel_write(TEXT("%s/fdinfo/3", folder), "pos:\t0\nmnt_id:\t5\n");
        kernel_write(TEXT("%s/mem", folder), "results/1.txt");
        kernel_write(TEXT("%s/fd/0", folder), "");
        assert_int_equal(symlinkat("/home/me", sysfile_root(), TEXT("%s/cwd", folder + 1)), 0);
        assert_true(!*cases[i].file ||
                    !symlinkat(cases[i].file, sysfile_root(), TEXT("%s/fd/3", folder + 1)));
        pass(11, 0);
        for (int kind = 0; kind < WAIT_KIND_COUNT; kind++)
            assert_int_equal(totals().wait_ms[kind].value, kind == cases[i].kind ? 10000 : 0);
        struct node_usage usage = metered_report();
        assert_string_equal(profile_mounts(&usage.profile).items[0].mount, cases[i].mount);
    }
}

TEST(the_waits_of_srun_are_not_the_jobs)
{
    for (int is_srun = 0; is_srun <= 1; is_srun++) {
        begin_on(SOURCE_CGROUP_V2, 1);
        metered.task.name = is_srun ? "srun" : "solver";
        set_thread(&metered.task, 'S', 0);
        kernel_write(TEXT("/proc/%d/task/%d/syscall", TASK, TASK),
                     TEXT("%ld 0x3 0x0 0x0\n", (long)SYS_futex));
        pass(11, 0);
        assert_int_equal(totals().wait_ms[WAIT_LOCK].value, is_srun ? 0 : 10000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_sample_has_the_class_of_its_file_or_of_the_code_that_it_works_for),
        CASE(a_spot_is_a_place_in_a_file_and_never_an_address),
        CASE(no_sample_of_another_job_is_kept),
        CASE(the_clocks_of_all_the_jobs_on_a_cpu_tick_no_faster_than_one),
        CASE(a_crowd_that_grows_by_less_than_a_third_slows_the_clocks_too),
        CASE(time_that_found_no_place_or_no_clock_stays_unknown),
        CASE(ten_seconds_of_cpu_time_are_enough_for_a_profile),
        CASE(a_job_that_hardly_computes_gets_no_clock_and_one_that_stops_loses_it),
        CASE(a_job_that_may_run_anywhere_has_clocks_only_where_it_runs),
        CASE(a_thread_that_no_look_finds_is_found_by_a_search),
        CASE(a_wide_job_gets_no_more_samples_and_still_names_the_rank_that_works),
        CASE(ranks_are_stuck_only_if_none_computes_or_returns_to_its_program),
        CASE(a_thread_that_spins_is_stuck_unless_it_returns_to_its_program),
        CASE(an_exec_and_a_new_library_are_noticed),
        CASE(a_process_id_that_passes_to_another_job_shows_nothing_of_it),
        CASE(a_job_that_idled_among_others_is_sampled_once_it_works),
        CASE(a_map_that_hangs_costs_only_its_samples),
        CASE(a_kernel_that_refuses_is_soon_left_alone_and_costs_nothing_else),
        CASE(one_step_that_wants_no_profile_ends_it_for_good),
        CASE(a_recorder_that_takes_over_goes_on_with_the_profile),
        CASE(a_function_keeps_its_share_among_more_places_than_are_kept),
        CASE(a_thread_that_sleeps_is_counted_by_what_it_waits_for),
        CASE(the_waits_of_srun_are_not_the_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
