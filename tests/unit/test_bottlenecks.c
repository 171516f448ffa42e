/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The notes that come from the profile, and the hangs that look like work. Each has near misses.
 * A job has 8 CPUs, and runs for an hour. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/noted.h"

#include "shared/core/util/files.h"
#include "shared/user/advice/advice.h"
#include "shared/user/diagnose/log_copies.h"
#include "shared/user/diagnose/stalls.h"
#include "shared/user/diagnose/verdict.h"

#define HOUR_MS INT64_C(3600000)
#define PERCENT(...) ((const int[CLASS_COUNT]){__VA_ARGS__})

static struct snapshot busy(int64_t thousandths)
{
    return drawn(healthy(), SERIES_CPU, TEXT("60x%" PRId64, thousandths));
}

static struct snapshot profiled(struct snapshot job, struct profile totals,
                                const int percent[CLASS_COUNT])
{
    set_profile(&job, totals, percent);
    return job;
}

/* The rest is its own code. */
static struct snapshot spending(struct snapshot job, enum cpu_class cpu_class, int percent)
{
    int shares[CLASS_COUNT] = {[CLASS_OWN] = 100 - percent};
    shares[cpu_class] = percent;
    return profiled(job, (struct profile){0}, shares);
}

/* All 8 CPUs are busy. From `minute` on they spend `waiting` thousandths in that class. */
static struct snapshot waiting_from(struct snapshot job, size_t minute, enum cpu_class cpu_class,
                                    int64_t waiting, struct profile totals)
{
    struct class_timeline timeline = {.step_s = 60, .count = 60};
    job = drawn(drawn(job, SERIES_CPU, "60x8000"), SERIES_CPU_PEAK, "60x8000");
    for (size_t i = 0; i < timeline.count; i++) {
        timeline.cpu_ms[i][cpu_class] = i < minute ? 0 : 480 * waiting;
        timeline.cpu_ms[i][CLASS_OWN] = 480000 - timeline.cpu_ms[i][cpu_class];
        for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
            totals.class_ms[each] =
                known_int(totals.class_ms[each].value + timeline.cpu_ms[i][each]);
    }
    totals.samples = known_int(int_or(totals.samples, 100000));
    assert_true(profile_write(&job.usage.profile, &test_arena, &totals, NULL, &timeline, NULL));
    return job;
}

static struct profile stuck_for(int64_t seconds)
{
    return (struct profile){.ranks = known_int(8), .stuck_s = known_int(seconds)};
}

static struct snapshot at_limit(void)
{
    struct snapshot job = ended_as("TIMEOUT", "0:15");
    set_key(&job, "TimeLimit", "01:00:00");
    return job;
}

static const char *verdict(struct snapshot job)
{
    return TEXT("%s", verdict_of(run_of(job)).prose.text);
}

/* Empty if the advice leaves that as it is. */
static const char *advised(struct snapshot job, enum resource resource)
{
    const struct run *run = run_of(job);
    struct advice advice;
    advice_from(&advice, &(struct advice_input){
                             .model = run, .runs = &run, .run_count = 1, .margin = MARGIN_TIGHT});
    return suggestion_is_change(&advice.of[resource]) ? TEXT("%s", advice.of[resource].next.text)
                                                      : "";
}

static void assert_needs_time(struct snapshot job)
{
    assert_quiet(job, "hung");
    assert_quiet(job, "idle-session");
    assert_contains(advised(job, RESOURCE_TIME), "--time=");
}

TEST(ranks_that_all_wait_in_one_call_have_hung_and_get_no_more_time)
{
    struct snapshot job = waiting_from(at_limit(), 10, CLASS_MPI, 1000, stuck_for(3000));
    assert_string_equal(note_ids(job), "hung");
    assert_contains(note(job, "hung"), "After the first 10m its CPUs only looked busy");
    assert_contains(note(job, "hung"), "50m (6.7 CPU-hours)");
    assert_contains(note(job, "hung"), "Unless one of them was meant to wait");
    assert_contains(verdict(job), "All its ranks waited in MPI for the last 50m.");
    assert_true(run_has_hung(run_of(job)));
    assert_int_equal((int)(100 * run_spun_share(run_of(job))), 83);
    assert_string_equal(advised(job, RESOURCE_TIME), "");

    job = waiting_from(at_limit(), 10, CLASS_THREADS, 1000, stuck_for(0));
    assert_contains(note(job, "hung"), "a lock that is never released");
}

TEST(ranks_that_wait_for_one_that_a_filesystem_holds_up_are_in_no_deadlock)
{
    struct profile totals = stuck_for(3000);
    totals.wait_ms[WAIT_FILESYSTEM] = known_int(60 * 1000);
    assert_true(run_has_hung(run_of(waiting_from(at_limit(), 10, CLASS_MPI, 1000, totals))));
    totals.wait_ms[WAIT_FILESYSTEM] = known_int(2900 * 1000);
    assert_false(run_has_hung(run_of(waiting_from(at_limit(), 10, CLASS_MPI, 1000, totals))));
}

TEST(a_script_that_only_sleeps_has_not_hung)
{
    struct snapshot job = drawn(at_limit(), SERIES_CPU, "10x8000 50x0");
    add_program(&job, "solver")->end_s = known_int(600);
    add_program(&job, "sleep")->cpu_us = known_int(0);
    assert_string_equal(note_ids(job), "asleep");
    assert_contains(verdict(job), "Nothing happened in its last 50m.");
    assert_false(run_has_hung(run_of(job)));
    assert_string_equal(advised(job, RESOURCE_TIME), "");
    add_program(&job, "server");
    assert_string_equal(note_ids(job), "hung");
}

TEST(more_time_for_a_run_that_was_busy_in_silence_comes_with_that_fact)
{
    for (int prints = 0; prints < 2; prints++) {
        struct snapshot job = drawn(at_limit(), SERIES_CPU, "60x8000");
        const struct run *run = run_of(drawn(job, SERIES_LOG, prints ? "60x90" : "5x90 55x0"));
        struct advice advice;
        advice_from(&advice, &(struct advice_input){.model = run, .runs = &run, .run_count = 1});
        assert_string_equal(advice.of[RESOURCE_TIME].next.text, "--time=02:00:00");
        assert_int_equal(!strstr(advice.of[RESOURCE_TIME].reason.text, "nothing in its last 55m"),
                         prints);
    }
}

TEST(a_running_job_is_told_that_it_spins)
{
    struct snapshot job = sample_snapshot(SNAPSHOT_CHECKPOINT, "n1", TEST_NOW - 3600);
    job = waiting_from(job, 30, CLASS_MPI, 1000, stuck_for(1800));
    assert_contains(verdict(job), "All its ranks waited in MPI");
    assert_contains(note(job, "hung"), "Unless one of them is meant to wait");
}

/* All of `count` nodes but the last have spun since the tenth minute. */
static bool hangs_beside(struct snapshot last, int count)
{
    const char *text = "";
    for (int i = 1; i <= count; i++) {
        struct snapshot node =
            i < count ? waiting_from(at_limit(), 10, CLASS_MPI, 1000, stuck_for(3000)) : last;
        node.usage.node = TEXT("n%d", i);
        set_key(&node, "NumNodes", TEXT("%d", count));
        set_key(&node, "NodeList", TEXT("n[1-%d]", count));
        if (i > 1)
            make_part(&node);
        text = TEXT("%s%s", text, written(&node));
    }
    return run_has_hung(only_run(text));
}

TEST(a_busy_node_without_samples_may_be_the_one_that_the_others_wait_for)
{
    assert_true(hangs_beside(waiting_from(at_limit(), 10, CLASS_MPI, 1000, stuck_for(3000)), 8));
    assert_true(hangs_beside(timed_out("60x0"), 8));
    assert_false(hangs_beside(timed_out("60x8000"), 8));
}

TEST(ranks_that_wait_for_one_or_pass_messages_have_not_hung)
{
    assert_needs_time(waiting_from(at_limit(), 10, CLASS_MPI, 875, stuck_for(3000)));
    assert_needs_time(waiting_from(at_limit(), 10, CLASS_MPI, 997, stuck_for(3000)));
    assert_needs_time(waiting_from(at_limit(), 10, CLASS_MPI, 1000, (struct profile){0}));
    assert_needs_time(waiting_from(at_limit(), 10, CLASS_MPI, 1000, stuck_for(2)));
    assert_contains(note_ids(waiting_from(at_limit(), 0, CLASS_MPI, 1000, stuck_for(2))),
                    "mpi-bound");

    struct snapshot job = waiting_from(at_limit(), 10, CLASS_MPI, 1000, stuck_for(3000));
    assert_needs_time(drawn(job, SERIES_LOG, "60x20"));
    assert_needs_time(drawn(job, SERIES_WRITE, "60x9000000"));
    assert_needs_time(waiting_from(at_limit(), 50, CLASS_MPI, 1000, stuck_for(600)));
    assert_needs_time(waiting_from(at_limit(), 10, CLASS_UNKNOWN, 1000, stuck_for(3000)));
    assert_needs_time(waiting_from(at_limit(), 10, CLASS_THREADS, 1000,
                                   (struct profile){.samples = known_int(200)}));
}

/* `percent` of all its CPU time was in that function. */
static struct snapshot hot_in(struct snapshot job, struct hot_function function, int percent)
{
    struct profile totals = profile_totals(&job.usage.profile);
    struct class_timeline timeline;
    profile_timeline(&timeline, &job.usage.profile);
    function.cpu_ms = known_int(job.usage.cpu_us.value / 100000 * percent);
    struct hot_functions hot = {1, {function}};
    assert_true(profile_write(&job.usage.profile, &test_arena, &totals, NULL, &timeline, &hot));
    return job;
}

TEST(ranks_that_copy_large_messages_have_not_hung_though_their_stacks_stay_the_same)
{
    const struct hot_function copy = {"process_vm_readv", "libc.so.6", CLASS_MPI, {0}};
    const struct hot_function stripped = {"", "libc.so.6", CLASS_MPI, {0}};
    const struct hot_function yield = {"sched_yield", "libc.so.6", CLASS_MPI, {0}};
    struct snapshot job = waiting_from(at_limit(), 10, CLASS_MPI, 1000, stuck_for(3000));
    assert_needs_time(hot_in(job, copy, 40));
    assert_needs_time(hot_in(job, stripped, 40));
    assert_string_equal(note_ids(hot_in(job, yield, 80)), "hung");
    assert_string_equal(note_ids(hot_in(job, copy, 3)), "hung");
}

TEST(threads_that_stay_in_one_call_need_few_samples_to_have_hung)
{
    struct profile totals = {.samples = known_int(100), .stuck_s = known_int(3000)};
    assert_string_equal(note_ids(waiting_from(at_limit(), 10, CLASS_THREADS, 1000, totals)),
                        "hung");
    totals = (struct profile){.samples = known_int(1000)};
    assert_needs_time(waiting_from(at_limit(), 10, CLASS_THREADS, 1000, totals));
}

TEST(a_deadlock_is_found_whatever_ended_it_and_whatever_was_saved_then)
{
    struct snapshot job = waiting_from(at_limit(), 10, CLASS_MPI, 1000, stuck_for(3000));
    assert_string_equal(note_ids(drawn(job, SERIES_WRITE, "58x0 2x9000000")), "hung");
    assert_needs_time(drawn(job, SERIES_WRITE, "55x0 5x9000000"));
    job = waiting_from(ended_as("FAILED", "124:0"), 10, CLASS_MPI, 1000, stuck_for(3000));
    assert_string_equal(note_ids(job), "hung");
}

/* Of 8 ranks, the busiest computes for `busiest` percent of its time, and all for `mean`. */
static struct profile ranks_computing(int busiest, int mean, int idlest)
{
    return (struct profile){
        .ranks = known_int(8),
        .ranks_cpu_ms = known_int(8 * HOUR_MS),
        .ranks_mpi_ms = known_int(8 * HOUR_MS * (100 - mean) / 100),
        .busiest = {known_int(5), known_int(HOUR_MS), known_int(HOUR_MS * (100 - busiest) / 100)},
        .idlest = {known_int(0), known_int(HOUR_MS), known_int(HOUR_MS * (100 - idlest) / 100)}};
}

static struct snapshot with_ranks(struct profile ranks)
{
    int mpi = (int)(100 * ranks.ranks_mpi_ms.value / ranks.ranks_cpu_ms.value);
    return profiled(busy(8000), ranks, PERCENT([CLASS_OWN] = 100 - mpi, [CLASS_MPI] = mpi));
}

TEST(an_imbalance_names_the_rank_that_the_others_waited_for)
{
    struct snapshot job = with_ranks(ranks_computing(100, 30, 20));
    assert_string_equal(note_ids(job), "imbalance");
    assert_contains(note(job, "imbalance"), "Rank 5 on n1 computed for 100% of its time, while the "
                                            "other 7 waited in MPI for 80%: 5.6 CPU-hours wasted");
    assert_int_equal((int)(100 * run_spun_share(run_of(job)) + 0.5), 70);
    assert_string_equal(advised(job, RESOURCE_CPUS), "");
}

TEST(even_ranks_a_coordinator_and_chance_make_no_imbalance)
{
    assert_string_equal(note_ids(with_ranks(ranks_computing(75, 70, 65))), "");
    assert_string_equal(note_ids(with_ranks(ranks_computing(45, 40, 35))), "mpi-bound");
    assert_string_equal(note_ids(with_ranks(ranks_computing(95, 70, 0))), "");

    struct profile ranks = ranks_computing(95, 60, 40);
    assert_string_equal(note_ids(with_ranks(ranks)), "imbalance");
    ranks.samples = known_int(250);
    assert_string_equal(note_ids(with_ranks(ranks)), "");

    /* A serial program before them counts as one more. */
    ranks = ranks_computing(100, 60, 55);
    ranks.ranks = known_int(9);
    assert_string_equal(note_ids(with_ranks(ranks)), "");
}

static struct snapshot crowded(struct snapshot job)
{
    add_program(&job, "solver")->cpu_wait_us = known_int(job.usage.cpu_us.value / 2);
    return job;
}

TEST(time_in_mpi_is_told_only_where_it_is_sure_and_its_own_doing)
{
    assert_contains(note(spending(busy(8000), CLASS_MPI, 60), "mpi-bound"),
                    "60% of its CPU time (4.8 CPU-hours) went to MPI");
    assert_quiet(spending(busy(8000), CLASS_MPI, 45), "mpi-bound");
    assert_quiet(spending(crowded(busy(5000)), CLASS_MPI, 60), "mpi-bound");
    assert_contains(note(spending(crowded(busy(5000)), CLASS_MPI, 90), "mpi-bound"),
                    "often waited for a CPU");
    assert_quiet(spending(busy(1000), CLASS_MPI, 95), "serial");
    assert_quiet(spending(with_gpus(900, 900), CLASS_MPI, 90), "mpi-bound");
    assert_quiet(profiled(busy(8000), (struct profile){.samples = known_int(55)},
                          PERCENT([CLASS_OWN] = 49, [CLASS_MPI] = 51)),
                 "mpi-bound");
}

TEST(cpus_that_only_spun_are_given_up_but_those_of_a_parallel_phase_are_kept)
{
    struct snapshot job = waiting_from(healthy(), 0, CLASS_THREADS, 750, (struct profile){0});
    assert_string_equal(note_ids(job), "spinning-threads");
    assert_contains(note(job, "spinning-threads"), "75% of its CPU time (6 CPU-hours)");
    assert_string_equal(advised(job, RESOURCE_CPUS), "--cpus-per-task=2");
    /* On fewer CPUs it may take longer, and must not be killed for that. */
    assert_string_equal(advised(job, RESOURCE_TIME), "--time=02:45:00");

    job = waiting_from(healthy(), 10, CLASS_THREADS, 875, (struct profile){0});
    assert_string_equal(note_ids(job), "spinning-threads");
    assert_string_equal(advised(job, RESOURCE_CPUS), "");

    job = waiting_from(healthy(), 0, CLASS_THREADS, 200, (struct profile){0});
    assert_string_equal(note_ids(job), "");
    assert_string_equal(advised(job, RESOURCE_CPUS), "");
    assert_quiet(spending(crowded(busy(5000)), CLASS_THREADS, 40), "spinning-threads");
    assert_string_equal(
        advised(waiting_from(healthy(), 0, CLASS_MPI, 750, (struct profile){0}), RESOURCE_CPUS),
        "");
}

TEST(an_interpreter_is_named_only_where_it_sets_the_pace)
{
    assert_string_equal(note_ids(spending(busy(7000), CLASS_INTERPRETER, 95)), "interpreter-bound");
    assert_string_equal(note_ids(spending(busy(7000), CLASS_INTERPRETER, 40)), "");
    assert_quiet(spending(busy(100), CLASS_INTERPRETER, 95), "interpreter-bound");
    assert_string_equal(note_ids(spending(with_gpus(900, 900), CLASS_INTERPRETER, 95)), "");

    const struct hot_function loop = {
        "_PyEval_EvalFrameDefault", "python3.11", CLASS_INTERPRETER, {0}};
    const struct hot_function builtin = {"", "libpython3.9.so", CLASS_INTERPRETER, {0}};
    struct snapshot job = spending(busy(7000), CLASS_INTERPRETER, 95);
    assert_string_equal(note_ids(hot_in(job, loop, 25)), "interpreter-bound");
    assert_string_equal(note_ids(hot_in(job, builtin, 90)), "");
}

TEST(one_compressor_beside_idle_cpus_is_not_called_a_serial_program)
{
    assert_string_equal(note_ids(busy(1050)), "serial");
    struct snapshot job = spending(busy(1050), CLASS_COMPRESSION, 95);
    assert_string_equal(note_ids(job), "compression-bound");
    assert_contains(note(job, "compression-bound"), "pigz");
    assert_string_equal(note_ids(spending(busy(7500), CLASS_COMPRESSION, 95)), "");
    assert_string_equal(note_ids(spending(busy(7500), CLASS_COMPRESSION, 12)), "");
    assert_string_equal(note_ids(spending(busy(1050), CLASS_COMPRESSION, 20)), "serial");
    assert_quiet(spending(busy(1700), CLASS_COMPRESSION, 41), "compression-bound");
    assert_string_equal(note_ids(spending(busy(1700), CLASS_COMPRESSION, 58)), "compression-bound");
}

TEST(a_job_that_unpacks_is_not_sent_to_a_parallel_compressor)
{
    struct snapshot job = spending(busy(1050), CLASS_COMPRESSION, 95);
    const struct hot_function inflate = {"inflate", "libz.so.1", CLASS_COMPRESSION, {0}};
    assert_contains(note(hot_in(job, inflate, 90), "compression-bound"), "Unpack several files");

    job = hot_in(job, (struct hot_function){"", "gzip", CLASS_COMPRESSION, {0}}, 90);
    struct program_usage *gzip = add_program(&job, "gzip");
    gzip->read_bytes = known_int(GIB);
    gzip->write_bytes = known_int(4 * GIB);
    assert_contains(note(job, "compression-bound"), "to decompression in gzip");
    gzip->write_bytes = known_int(GIB / 4);
    assert_contains(note(job, "compression-bound"), "pigz");
}

static struct snapshot in_kernel_for(enum kernel_work work, int64_t calls, int64_t bytes_each)
{
    struct snapshot job = busy(7000);
    job.usage.read_calls = known_int(calls);
    job.usage.read_bytes = known_int(calls * bytes_each);
    struct profile totals = {0};
    totals.kernel_ms[work] = known_int(7 * HOUR_MS * 6 / 10);
    return profiled(job, totals, PERCENT([CLASS_INTERPRETER] = 40, [CLASS_KERNEL] = 60));
}

TEST(tiny_reads_and_small_files_are_told_from_large_reads_and_page_faults)
{
    assert_contains(note(in_kernel_for(KERNEL_READ, 9000000000, 8), "small-io"),
                    "9,000,000,000 tiny reads of 8 B");
    assert_contains(note(in_kernel_for(KERNEL_OTHER, 9000000000, 8), "small-io"), "tiny reads");
    assert_contains(note(in_kernel_for(KERNEL_FILES, 9000000, 8), "small-io"), "remove files");
    assert_string_equal(note_ids(in_kernel_for(KERNEL_READ, 9000000, MIB)), "");
    assert_string_equal(note_ids(in_kernel_for(KERNEL_MEMORY, 9000000000, 8)), "");
    assert_string_equal(note_ids(in_kernel_for(KERNEL_OTHER, 9000000, 8)), "");
}

static struct snapshot waiting_for(struct snapshot job, enum wait_kind kind, int64_t ms)
{
    struct profile totals = {0};
    totals.wait_ms[kind] = known_int(ms);
    struct mount_waits mounts = {kind == WAIT_FILESYSTEM, {{"/scratch", known_int(ms)}}};
    assert_true(profile_write(&job.usage.profile, &test_arena, &totals, &mounts, NULL, NULL));
    return job;
}

TEST(a_wait_for_a_filesystem_names_it_unless_the_wait_cost_nothing)
{
    struct snapshot job = waiting_for(busy(250), WAIT_FILESYSTEM, HOUR_MS * 3 / 4);
    job.usage.io_stall_us = known_int(2700 * USEC_PER_SEC);
    assert_string_equal(note_ids(job), "filesystem-wait");
    assert_contains(note(job, "filesystem-wait"),
                    "75% of its time (6 CPU-hours) waiting for the filesystem at /scratch");
    struct profile totals = profile_totals(&job.usage.profile);
    struct mount_waits mounts = {1, {{"/home", known_int(HOUR_MS / 4)}}};
    assert_true(profile_write(&job.usage.profile, &test_arena, &totals, &mounts, NULL, NULL));
    assert_contains(note(job, "filesystem-wait"), "filesystems, at least 33% of that at /home");
    job.usage.read_bytes = known_int(3600 * GIB);
    assert_quiet(job, "filesystem-wait");
    assert_string_equal(note_ids(waiting_for(busy(7000), WAIT_FILESYSTEM, 8 * HOUR_MS)), "");
    assert_string_equal(note_ids(waiting_for(busy(250), WAIT_FILESYSTEM, HOUR_MS / 10)), "low-cpu");
    assert_string_equal(note_ids(waiting_for(busy(250), WAIT_NETWORK, HOUR_MS)), "low-cpu");
}

static struct snapshot training(int64_t gpu_permille, int64_t cpus, enum cpu_class cpu_class)
{
    struct snapshot job =
        drawn(with_gpus(gpu_permille, gpu_permille), SERIES_CPU, TEXT("60x%" PRId64, cpus));
    add_program(&job, "python3 train.py");
    return spending(job, cpu_class, 90);
}

TEST(a_slow_loader_is_told_to_use_its_cpus_or_to_ask_for_more)
{
    struct snapshot job = training(150, 2000, CLASS_INTERPRETER);
    assert_string_equal(note_ids(job), "slow-loader");
    assert_contains(note(job, "slow-loader"), "kept about 2 of the 8 CPUs busy. Raise its workers "
                                              "(num_workers) to 4 for each GPU");
    assert_string_equal(advised(job, RESOURCE_CPUS), "");

    job = training(150, 7900, CLASS_MATH);
    assert_string_equal(note_ids(job), "slow-loader");
    assert_contains(note(job, "slow-loader"), "Ask for more CPUs");
    assert_string_equal(advised(job, RESOURCE_CPUS), "--cpus-per-task=16");
}

TEST(gpus_that_are_fed_or_wait_for_something_else_have_no_slow_loader)
{
    assert_string_equal(note_ids(training(900, 7900, CLASS_INTERPRETER)), "");
    assert_string_equal(note_ids(training(150, 300, CLASS_INTERPRETER)), "low-gpu");
    assert_quiet(training(0, 2000, CLASS_INTERPRETER), "slow-loader");
    struct snapshot job = training(150, 7900, CLASS_GPU);
    assert_string_equal(note_ids(job), "low-gpu");
    assert_string_equal(advised(job, RESOURCE_CPUS), "");
}

static struct snapshot two_tasks(void)
{
    struct snapshot job = busy(7000);
    struct program_usage *program = add_program(&job, "python3 solve.py");
    program->processes = program->threads_peak = known_int(2);
    set_step(&job, "0")->tasks = known_int(2);
    job.usage.steps_run = known_int(1);
    return job;
}

static int file_of(const char *text)
{
    int fd = memfd_create("file", MFD_CLOEXEC);
    assert_true(file_write(fd, text, strlen(text)));
    return fd;
}

static int64_t copies_in(const char *log, const char *script)
{
    int log_fd = file_of(log), script_fd = file_of(script);
    struct snapshot job = two_tasks();
    set_key(&job, "Command", TEXT("/proc/self/fd/%d", script_fd));
    maybe_int copies = log_count_copies(log_fd, 0, (int64_t)strlen(log), run_of(job));
    close(log_fd);
    close(script_fd);
    return int_or(copies, 0);
}

TEST(a_log_shows_copies_only_if_the_tasks_did_not_differ_and_could_not_have)
{
    const char *plain = "srun python3 solve.py\n", *mpi = "from mpi4py import MPI\n";
    assert_int_equal(copies_in("answer 42\nanswer 42\n", plain), 2);
    assert_int_equal(copies_in("0: n=5\n1: n=5\n2: n=5\n", plain), 3);
    assert_int_equal(copies_in("job 7\nsum 3.5\ntook 9.1 s\nsum 3.5\ntook 9.3 s\n", plain), 2);
    assert_int_equal(copies_in("rank 0 of 1\nrank 0 of 1\nx 0.1\nx 0.2\n", mpi), 2);

    assert_int_equal(copies_in("answer 42\n", plain), 0);
    assert_int_equal(copies_in("start\nstart\ndone\ndone\n", plain), 0);
    assert_int_equal(copies_in("n=1000\nn=1000\npi 3.141\npi 3.149\n", plain), 0);
    assert_int_equal(copies_in("100 rows\n100 rows\n", "i = os.environ['SLURM_PROCID']\n"), 0);
    assert_int_equal(copies_in("100 rows\n100 rows\n", mpi), 0);
    assert_int_equal(copies_in("rank 0 of 16\nrank 0 of 16\n", mpi), 0);
    assert_int_equal(copies_in("on 1 procs\non 1 procs\n", "srun sh -c 'lmp <in.$SLURM_PROCID'"),
                     0);
}

/* The log of a program whose own text can be read. */
static int64_t copies_of(struct snapshot job, const char *source, const char *log)
{
    int log_fd = file_of(log), source_fd = file_of(source);
    add_program(&job, TEXT("python3 /proc/self/fd/%d", source_fd))->processes = known_int(2);
    maybe_int copies = log_count_copies(log_fd, 0, (int64_t)strlen(log), run_of(job));
    close(log_fd);
    close(source_fd);
    return int_or(copies, 0);
}

TEST(lines_without_results_show_copies_only_of_a_program_that_cannot_differ)
{
    assert_int_equal(copies_of(busy(7000), "solve()", "done\ndone\n"), 2);
    assert_int_equal(copies_of(busy(7000), "solve()", "took 9.1 s\ntook 9.3 s\n"), 2);
    assert_int_equal(copies_of(busy(7000), "solve()", "done\n\n\n"), 0);
    assert_int_equal(copies_of(busy(7000), "solve()", "part 1\npart 2\ndone\ndone\n"), 0);
    assert_int_equal(copies_of(busy(10), "solve()", "done\ndone\n"), 0);
    assert_int_equal(copies_of(busy(7000), "import random", "done\ndone\n"), 0);
    assert_int_equal(
        copies_of(busy(7000), "open(f'draws.{os.getpid()}')", "9000 draws\n9000 draws\n"), 0);
    assert_int_equal(copies_of(busy(7000), "fcntl.flock(todo)", "50 items\n50 items\n"), 0);
}

TEST(copies_are_the_same_work_only_if_one_launch_ran_them_side_by_side)
{
    struct snapshot job = two_tasks();
    assert_string_equal(note_ids(job), "");
    job.logged_cause.copies = known_int(2);
    assert_string_equal(note_ids(spending(job, CLASS_INTERPRETER, 95)), "same-work-twice");
    assert_contains(note(job, "same-work-twice"), "3.5 CPU-hours wasted");
    assert_string_equal(note_ids(spending(job, CLASS_MPI, 10)), "");
    set_step(&job, "0")->tasks = known_int(1);
    assert_string_equal(note_ids(job), "");
    struct program_usage *launcher = add_program(&job, "mpirun.mpich");
    launcher->cpu_us = known_int(0);
    assert_string_equal(note_ids(job), "same-work-twice");
    launcher->processes = known_int(2);
    assert_string_equal(note_ids(job), "");
}

TEST(a_session_that_was_left_open_gets_no_more_time_but_one_in_use_does)
{
    struct snapshot job = drawn(drawn(at_limit(), SERIES_CPU, "10x900 50x30"), SERIES_LOG, "60x80");
    add_program(&job, "python3 jupyter-lab");
    assert_string_equal(note_ids(job), "idle-session");
    assert_contains(note(job, "idle-session"), "idle for its last 50m (6.7 CPU-hours)");
    assert_string_equal(advised(job, RESOURCE_TIME), "");
    assert_needs_time(drawn(job, SERIES_CPU, "50x30 2x900 8x30"));
    assert_needs_time(drawn(job, SERIES_READ, "60x900000000"));
}

TEST(an_allocation_is_idle_from_its_last_step_to_its_end)
{
    struct snapshot job = drawn(at_limit(), SERIES_CPU, "10x900 1x0");
    set_key(&job, "BatchFlag", "0");
    set_key(&job, "Command", "(null)");
    add_program(&job, "solver")->end_s = known_int(600);
    assert_contains(note(job, "idle-session"), "idle for its last 50m");
    assert_string_equal(advised(job, RESOURCE_TIME), "");
}

/* Its srun prints that it is trying again. */
static struct snapshot with_sruns(int64_t processes)
{
    struct snapshot job = drawn(drawn(at_limit(), SERIES_CPU, "60x0"), SERIES_LOG, "60x160");
    add_program(&job, "bash job script");
    add_program(&job, "srun")->processes = known_int(processes);
    struct step_usage *step = set_step(&job, "0");
    step->start_s = known_int(0);
    step->elapsed_s = known_int(3600);
    return job;
}

TEST(an_srun_that_never_started_gets_no_more_time_but_one_whose_step_runs_does)
{
    struct snapshot job = with_sruns(3);
    assert_string_equal(note_ids(job), "hung");
    assert_contains(verdict(job), "An srun inside it never started");
    assert_contains(note(job, "hung"), "--overlap");
    assert_string_equal(advised(job, RESOURCE_TIME), "");
    assert_needs_time(with_sruns(2));
    add_program(&job, "curl");
    assert_needs_time(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(ranks_that_all_wait_in_one_call_have_hung_and_get_no_more_time),
        CASE(ranks_that_wait_for_one_that_a_filesystem_holds_up_are_in_no_deadlock),
        CASE(a_script_that_only_sleeps_has_not_hung),
        CASE(more_time_for_a_run_that_was_busy_in_silence_comes_with_that_fact),
        CASE(a_running_job_is_told_that_it_spins),
        CASE(a_busy_node_without_samples_may_be_the_one_that_the_others_wait_for),
        CASE(ranks_that_wait_for_one_or_pass_messages_have_not_hung),
        CASE(ranks_that_copy_large_messages_have_not_hung_though_their_stacks_stay_the_same),
        CASE(threads_that_stay_in_one_call_need_few_samples_to_have_hung),
        CASE(a_deadlock_is_found_whatever_ended_it_and_whatever_was_saved_then),
        CASE(an_imbalance_names_the_rank_that_the_others_waited_for),
        CASE(even_ranks_a_coordinator_and_chance_make_no_imbalance),
        CASE(time_in_mpi_is_told_only_where_it_is_sure_and_its_own_doing),
        CASE(cpus_that_only_spun_are_given_up_but_those_of_a_parallel_phase_are_kept),
        CASE(an_interpreter_is_named_only_where_it_sets_the_pace),
        CASE(one_compressor_beside_idle_cpus_is_not_called_a_serial_program),
        CASE(a_job_that_unpacks_is_not_sent_to_a_parallel_compressor),
        CASE(tiny_reads_and_small_files_are_told_from_large_reads_and_page_faults),
        CASE(a_wait_for_a_filesystem_names_it_unless_the_wait_cost_nothing),
        CASE(a_slow_loader_is_told_to_use_its_cpus_or_to_ask_for_more),
        CASE(gpus_that_are_fed_or_wait_for_something_else_have_no_slow_loader),
        CASE(a_log_shows_copies_only_if_the_tasks_did_not_differ_and_could_not_have),
        CASE(lines_without_results_show_copies_only_of_a_program_that_cannot_differ),
        CASE(copies_are_the_same_work_only_if_one_launch_ran_them_side_by_side),
        CASE(a_session_that_was_left_open_gets_no_more_time_but_one_in_use_does),
        CASE(an_allocation_is_idle_from_its_last_step_to_its_end),
        CASE(an_srun_that_never_started_gets_no_more_time_but_one_whose_step_runs_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
