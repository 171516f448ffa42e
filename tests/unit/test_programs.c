/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of programs: names, and whose each second of CPU time is. */
#include "tests/unit/support.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/clock.h"
#include "tests/unit/metered_job.h"

#define CHILD (TASK + 1)
#define SCRIPT "bash " PROGRAM_JOB_SCRIPT

static void run_for_a_second(struct kernel_process *process, int64_t job_ms)
{
    kernel_set_process(process);
    metered_set_cgroups((struct kernel_cgroup){.user_ms = job_ms});
    metered_tick();
}

static int64_t sum_of_cpu(const struct node_usage *usage)
{
    int64_t sum = 0;
    for (size_t i = 0; i < usage->program_count; i++)
        sum += usage->programs[i].cpu_us.value;
    return sum;
}

TEST(a_name_has_the_script_of_an_interpreter_and_never_an_argument)
{
    static const char *const cases[][2] = {
        {"/opt/solver --token secret", "solver"},
        {"/opt/a_very_long_name_for_a_program secret", "a_very_long_name_for_a_program"},
        {"/usr/bin/python3.11 -u /home/me/train.py secret", "python3.11 train.py"},
        {"/usr/bin/python3 -W ignore -m torch.distributed.run secret",
         "python3 torch.distributed.run"},
        {"/usr/bin/python3 -c secret", "python3"},
        {"/usr/bin/python3 - secret", "python3"},
        {"/usr/bin/python3 --unheard-of secret train.py", "python3"},
        {"/usr/bin/perl -we secret", "perl"},
        {"/usr/bin/java -Xmx2g -Dpassword=secret -cp a.jar:b.jar org.Main secret", "java org.Main"},
        {"/usr/bin/java -jar /opt/picard.jar secret", "java picard.jar"},
        {"/usr/lib/R/bin/exec/R --no-echo --no-restore --file=fit.R --args secret", "R fit.R"},
        {"/usr/bin/samtools sort -o secret", "samtools sort"},
        {"/opt/gmx_mpi -quiet mdrun -s secret", "gmx_mpi mdrun"},
        {"/opt/bwa-mem2.avx2 mem secret", "bwa-mem2.avx2 mem"},
        {"/usr/bin/samtools secret sort", "samtools"},
        {"/usr/bin/samtools sorted", "samtools"},
        {"/opt/bwamem mem", "bwamem"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        metered_begin(SOURCE_CGROUP_V2);
        struct kernel_process child = metered_child(CHILD, TASK, cases[i][0]);
        run_for_a_second(&child, 0);
        struct node_usage usage = metered_report();
        assert_int_equal(usage.program_count, 2);
        assert_non_null(program_named(&usage, SCRIPT));
        assert_non_null(program_named(&usage, cases[i][1]));
    }
}

/* The kernel's name is the first 15 bytes of the link's, and the file has another. */
TEST(a_long_name_of_a_link_is_completed_but_not_from_a_title)
{
    static const char *const cases[][2] = {
        {"/opt/a_very_long_linked_solver secret", "a_very_long_linked_solver"},
        {"/opt/a_very_long_lin:secret", "a_very_long_lin"},
        {"/opt/secret", "a_very_long_lin"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        metered_begin(SOURCE_CGROUP_V2);
        struct kernel_process child = metered_child(CHILD, TASK, cases[i][0]);
        child.name = "a_very_long_lin";
        child.file = "/opt/solver-2.1";
        run_for_a_second(&child, 0);
        struct node_usage usage = metered_report();
        assert_non_null(program_named(&usage, cases[i][1]));
    }
}

TEST(workers_are_one_row_with_the_program_that_started_them)
{
    metered_begin(SOURCE_CGROUP_V1);
    struct kernel_process parent = metered_child(CHILD, TASK, "/usr/bin/python3 train.py");
    struct kernel_process forked = parent,
                          spawned =
                              metered_child(CHILD + 2, CHILD, "/usr/bin/python3 -c spawn_main()");
    forked.pid = CHILD + 1;
    forked.parent = CHILD;
    forked.heap_bytes = spawned.heap_bytes = 30 * MIB;
    forked.own.user_ms = 400;
    forked.wait_ms = 250;
    spawned.threads = 4;
    kernel_set_process(&parent);
    kernel_set_process(&forked);
    kernel_set_process(&spawned);
    metered_set_cgroups((struct kernel_cgroup){.user_ms = 400, .heap_bytes = 64 * MIB});
    metered_tick();
    struct node_usage usage = metered_report();
    const struct program_usage *python = program_named(&usage, "python3 train.py");
    assert_known(python->processes, 3);
    assert_known(python->threads_peak, 6);
    assert_known(python->mem_peak_bytes, 60 * MIB);
    assert_known(python->cpu_wait_us, 250000);
}

TEST(a_fork_that_starts_another_program_changes_rows)
{
    metered_begin(SOURCE_CGROUP_V2);
    struct kernel_process child = metered.task;
    child.pid = CHILD;
    child.parent = TASK;
    run_for_a_second(&child, 0);
    child = metered_child(CHILD, TASK, "/opt/solver");
    child.birth_ms = metered.task.birth_ms;
    run_for_a_second(&child, 0);
    struct node_usage usage = metered_report();
    assert_known(program_named(&usage, SCRIPT)->processes, 1);
    assert_known(program_named(&usage, "solver")->start_s, 1);
}

TEST(a_program_keeps_its_last_moments_and_a_brief_one_is_not_the_shells)
{
    metered_begin(SOURCE_CGROUP_V2);
    struct kernel_process child = metered_child(CHILD, TASK, "/opt/solver");
    child.own.user_ms = 1000;
    run_for_a_second(&child, 1000);
    child.own = (struct kernel_counters){.user_ms = 1700, .write_bytes = 5000};
    metered_reap(&metered.task, &child);
    run_for_a_second(&metered.task, 1700);
    metered.task.reaped.user_ms += 300;
    metered_set_cgroups((struct kernel_cgroup){.user_ms = 2000});
    struct node_usage usage = metered_end(W_EXITCODE(2, 0));
    const struct program_usage *solver = program_named(&usage, "solver");
    assert_known(solver->cpu_us, 1700000);
    assert_known(solver->write_bytes, 5000);
    assert_unknown(solver->exit_code);
    assert_known(program_named(&usage, PROGRAM_BRIEF)->cpu_us, 300000);
    assert_known(program_named(&usage, SCRIPT)->cpu_us, 0);
    assert_known(program_named(&usage, SCRIPT)->exit_code, 2);
}

TEST(a_program_that_gets_its_cpu_only_at_the_end_leaves_no_brief_ones)
{
    metered_begin(SOURCE_CGROUP_V2);
    struct kernel_process child = metered_child(CHILD, TASK, "/opt/solver");
    child.own.user_ms = 200;
    child.wait_ms = 800;
    run_for_a_second(&child, 200);
    child.own.user_ms = 1100;
    metered_reap(&metered.task, &child);
    run_for_a_second(&metered.task, 1100);
    struct node_usage usage = metered_end(0);
    assert_known(program_named(&usage, "solver")->cpu_us, 1100000);
    assert_int_equal(usage.program_count, 2);
}

TEST(a_shell_keeps_its_own_time_and_any_other_program_that_of_its_brief_workers)
{
    metered_begin(SOURCE_CGROUP_V2);
    struct kernel_process pool = metered_child(CHILD, TASK, "/usr/bin/python3 pool.py");
    for (int64_t second = 1; second <= 3; second++) {
        metered.task.own.user_ms = 200 * second;
        metered.task.reaped.user_ms = 700 * second;
        pool.reaped.user_ms = 500 * second;
        kernel_set_process(&metered.task);
        run_for_a_second(&pool, 1400 * second);
    }
    struct node_usage usage = metered_report();
    assert_known(program_named(&usage, SCRIPT)->cpu_us, 600000);
    assert_known(program_named(&usage, PROGRAM_BRIEF)->cpu_us, 2100000);
    assert_known(program_named(&usage, "python3 pool.py")->cpu_us, 1500000);
}

TEST(a_brief_program_that_a_scan_happens_to_catch_stays_under_its_parent)
{
    metered_begin(SOURCE_CGROUP_V2);
    struct kernel_process child = metered_child(CHILD, TASK, "/usr/bin/cc1");
    child.birth_ms += 950;
    child.own.read_bytes = 700;
    run_for_a_second(&child, 0);
    metered_reap(&metered.task, &child);
    struct node_usage usage = metered_end(0);
    assert_int_equal(usage.program_count, 1);
    assert_known(program_named(&usage, SCRIPT)->read_bytes, 700);
}

/* Here a scan seems so costly that none is due. */
TEST(a_program_of_two_seconds_is_named_late_in_a_long_job)
{
    metered_begin(SOURCE_CGROUP_V1);
    metered_tick();
    metered.meter.state.next_scan_at = INT64_MAX;
    metered_tick();
    assert_true(metered.meter.state.next_scan_at == INT64_MAX);
    struct kernel_process child = metered_child(CHILD, TASK, "/opt/solver");
    child.birth_ms += 990;
    run_for_a_second(&child, 0);
    metered.meter.state.next_scan_at = INT64_MAX;
    metered_tick();
    metered_reap(&metered.task, &child);
    struct node_usage usage = metered_end(0);
    assert_known(program_named(&usage, "solver")->processes, 1);
}

TEST(a_program_that_is_killed_with_its_script_keeps_its_last_moments)
{
    metered_begin(SOURCE_CGROUP_V2);
    struct kernel_process child = metered_child(CHILD, TASK, "/opt/solver");
    child.own.user_ms = 1000;
    run_for_a_second(&child, 1000);
    kernel_remove_process(CHILD);
    metered_set_cgroups((struct kernel_cgroup){.user_ms = 1900});
    struct node_usage usage = metered_end(SIGTERM);
    assert_known(program_named(&usage, "solver")->cpu_us, 1900000);
}

/* In order of their ids. */
static void deliver_records(const struct exit_record records[], size_t count)
{
    struct exit_batch *batch = &metered.meter.programs.exits;
    *batch = (struct exit_batch){calloc(count, sizeof *records), count, count};
    assert_non_null(batch->records);
    memcpy(batch->records, records, count * sizeof *records);
}

TEST(exit_records_name_brief_programs_of_this_job_alone)
{
    metered_begin(SOURCE_CGROUP_V2);
    struct kernel_process make = metered_child(CHILD, TASK, "/usr/bin/make");
    run_for_a_second(&make, 0);
    const struct exit_record records[] = {
        {CHILD, TASK, W_EXITCODE(2, 0), .name = "make", .cpu_us = 100000},
        {CHILD + 1, CHILD, .is_fork = true, .name = "make"},
        {CHILD + 2, CHILD + 1, .name = "cc1", .cpu_us = 300000, .read_bytes = 4096},
        {CHILD + 3, CHILD, SIGSEGV, .name = "cc1", .cpu_us = 400000, .high_water_bytes = 20 * MIB},
        {CHILD + 4, 1, .name = "another_job", .cpu_us = 900000},
    };
    deliver_records(records, COUNT_OF(records));
    make.own.user_ms = 100;
    make.reaped = (struct kernel_counters){.user_ms = 700, .read_bytes = 4096};
    metered_reap(&metered.task, &make);
    metered_set_cgroups((struct kernel_cgroup){.user_ms = 800, .peak_bytes = 30 * MIB});
    struct node_usage usage = metered_end(0);
    assert_int_equal(usage.program_count, 3);
    const struct program_usage *compiler = program_named(&usage, "cc1");
    assert_known(compiler->processes, 2);
    assert_known(compiler->cpu_us, 700000);
    assert_known(compiler->read_bytes, 4096);
    assert_known(compiler->mem_peak_bytes, 20 * MIB);
    assert_known(compiler->exit_signal, SIGSEGV);
    assert_known(program_named(&usage, "make")->cpu_us, 100000);
    assert_known(program_named(&usage, "make")->exit_code, 2);
    assert_known(program_named(&usage, SCRIPT)->read_bytes, 0);
}

static struct program_usage pool_ending(int parents_status, int workers_status)
{
    metered_begin(SOURCE_CGROUP_V2);
    struct kernel_process parent = metered_child(CHILD, TASK, "/usr/bin/python3 pool.py");
    struct kernel_process worker = parent;
    worker.pid = CHILD + 1;
    worker.parent = CHILD;
    kernel_set_process(&parent);
    run_for_a_second(&worker, 0);
    const struct exit_record records[] = {
        {CHILD, TASK, parents_status, .name = "python3"},
        {CHILD + 1, CHILD, workers_status, .is_fork = true, .name = "python3"},
        {CHILD + 2, TASK, SIGPIPE, .name = "zcat"},
        {CHILD + 3, CHILD, SIGTERM, .name = "python3"}, /* spawned, and too brief to be seen */
    };
    deliver_records(records, COUNT_OF(records));
    metered_reap(&parent, &worker);
    metered_reap(&metered.task, &parent);
    struct node_usage usage = metered_end(0);
    assert_unknown(program_named(&usage, "zcat")->exit_signal);
    assert_unknown(program_named(&usage, "python3")->exit_signal);
    return *program_named(&usage, "python3 pool.py");
}

TEST(a_worker_that_is_stopped_is_no_failure_but_one_that_crashes_is)
{
    assert_known(pool_ending(0, SIGTERM).exit_signal, 0);
    assert_known(pool_ending(0, SIGKILL).exit_signal, 0);
    assert_known(pool_ending(0, SIGSEGV).exit_signal, SIGSEGV);
}

TEST(a_programs_own_ending_is_kept_apart_from_its_workers)
{
    struct program_usage coped = pool_ending(0, W_EXITCODE(1, 0));
    assert_known(coped.exit_code, 1);
    assert_known(coped.invocations, 1);
    assert_known(coped.last_status, 0);
    assert_known(pool_ending(W_EXITCODE(3, 0), SIGTERM).last_status, 3);
    assert_known(pool_ending(SIGSEGV, 0).last_status, 139);
}

TEST(ranks_that_were_stopped_do_not_hide_the_one_that_failed)
{
    struct program_row ranks = {0};
    program_row_note_ending(&ranks, SIGTERM);
    program_row_note_ending(&ranks, W_EXITCODE(2, 0));
    program_row_note_ending(&ranks, SIGTERM);
    assert_known(ranks.usage.exit_code, 2);
    assert_known(ranks.usage.exit_signal, 0);
    program_row_note_ending(&ranks, SIGSEGV);
    assert_known(ranks.usage.exit_signal, SIGSEGV);
}

TEST(the_table_is_bounded_and_adds_up_whatever_a_job_runs)
{
    metered_begin(SOURCE_CGROUP_V1);
    int64_t job_ms = 0;
    for (int i = 0; i < 3 * PROGRAM_TABLE_ROWS; i++) {
        struct kernel_process child = metered_child(CHILD + i, TASK, TEXT("/opt/tool%d", i));
        child.own.user_ms = i == 1 ? 5000 : 10 * random_below(100);
        run_for_a_second(&child, job_ms += child.own.user_ms);
        metered_reap(&metered.task, &child);
        job_ms += random_below(4) ? 0 : 100; /* an orphan's */
        struct node_usage so_far = metered_report();
        assert_int_equal(sum_of_cpu(&so_far), so_far.cpu_us.value);
    }
    struct node_usage usage = metered_end(0);
    int64_t processes = 0;
    for (size_t i = 0; i < usage.program_count; i++)
        processes += usage.programs[i].processes.value;
    assert_int_equal(usage.program_count, PROGRAM_REPORT_ROWS);
    assert_int_equal(processes, 3 * PROGRAM_TABLE_ROWS + 1);
    assert_in_range(program_named(&usage, "tool1")->cpu_us.value, 5000000, 5100000);
}

/* A scan at second `at_s` finds that the program has been ready for `ready_s`, on so many CPUs. */
static int64_t cpus_after(struct program_table *table, int64_t at_s, int64_t ready_s, int cpus)
{
    struct program_row *row = program_table_row(table, "solver");
    program_row_note_span(row, 0, at_s * 1000);
    row->usage.cpu_us = known_int(ready_s * USEC_PER_SEC);
    row->threads = 8;
    for (int cpu = 0; cpu < cpus; cpu++)
        CPU_SET(cpu, &row->cpus);
    program_table_end_scan(table, true);
    return row->usage.cpus_allowed.value;
}

TEST(a_program_that_binds_itself_after_a_serial_start_is_bound)
{
    static struct program_table late, wide;
    assert_int_equal(cpus_after(&late, 10, 10, 8), 8);
    assert_int_equal(cpus_after(&late, 12, 26, 1), 1);
    assert_int_equal(cpus_after(&late, 100, 700, 1), 1);
    assert_int_equal(cpus_after(&wide, 10, 80, 8), 8);
    assert_int_equal(cpus_after(&wide, 12, 82, 1), 8);
}

TEST(programs_can_be_turned_off)
{
    metered_prepare(SOURCE_CGROUP_V2, "batch");
    metered.meter.skips_programs = true;
    metered_start();
    run_for_a_second(&metered.task, 500);
    struct node_usage usage = metered_end(0);
    assert_int_equal(usage.program_count, 0);
    assert_known(usage.cpu_us, 500000);
}

/* A Python of `held_mib` vanishes while the kernel counts a kill, and logs `message`. */
static const char *victim(int64_t held_mib, const char *message)
{
    metered_prepare(SOURCE_CGROUP_V2, "batch");
    kernel_write("/dev/kmsg", "");
    metered_start();
    struct kernel_process child = metered_child(CHILD, TASK, "/usr/bin/python3 train.py");
    child.heap_bytes = held_mib * MIB;
    run_for_a_second(&child, 0);
    metered_reap(&metered.task, &child);
    kernel_write("/dev/kmsg", message);
    metered_set_cgroups(
        (struct kernel_cgroup){.peak_bytes = 400 * MIB, .limit_bytes = 400 * MIB, .oom_kills = 1});
    return metered_end(0).steps[0].oom_victim;
}

static const char *logged_kill(int priority, int job, const char *name)
{
    return TEXT("%d,912,5512,-;oom-kill:constraint=CONSTRAINT_MEMCG,task_memcg=/slurmstepd.scope/"
                "job_%d/step_batch/user/task_0,task=%s,pid=12,uid=3\n",
                priority, job, name);
}

TEST(a_kill_names_its_victim_unless_that_is_in_doubt)
{
    assert_string_equal(victim(300, ""), "python3 train.py");
    assert_string_equal(victim(5, ""), "");
    assert_string_equal(victim(5, logged_kill(6, METERED_JOB, "python3")), "python3 train.py");
    assert_string_equal(victim(300, logged_kill(6, METERED_JOB, "sort")), "sort");
    assert_string_equal(victim(5, logged_kill(6, 77, "sort")), "");
    assert_string_equal(victim(5, logged_kill(14, METERED_JOB, "sort")), "");
}

TEST(a_command_line_that_hangs_costs_only_the_name_of_the_script)
{
    metered_begin(SOURCE_CGROUP_V2);
    metered_tick();
    struct kernel_process child = metered_child(CHILD, TASK, "/usr/bin/python3 train.py");
    kernel_set_process(&child);
    kernel_remove(TEXT("/proc/%d/cmdline", CHILD));
    assert_int_equal(mkfifoat(sysfile_root(), TEXT("proc/%d/cmdline", CHILD), 0600), 0);
    metered_tick();
    struct node_usage usage = metered_report();
    assert_known(program_named(&usage, "python3")->processes, 1);

    kernel_remove(TEXT("/proc/%d/cmdline", CHILD));
    run_for_a_second(&child, 0);
    usage = metered_report();
    assert_int_equal(usage.program_count, 2);
    assert_known(program_named(&usage, "python3 train.py")->processes, 1);
}

TEST(the_real_kernel_sends_a_record_for_a_child_that_ends)
{
    kernel_end();
    clock_replace(NULL);
    struct exit_listener listener = {0};
    exit_listener_add_cpus(&listener, getpid());
    if (!listener.is_open) {
        print_message("needs root, outside any PID or network namespace\n");
        skip();
    }
    pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", "exit 5", (char *)NULL);
        _exit(EXIT_FAILURE);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    struct exit_batch batch = {0};
    exit_listener_drain(&listener, getuid(), &batch);
    const struct exit_record *record = exit_batch_find(&batch, child);
    assert_non_null(record);
    assert_string_equal(record->name, "sh");
    assert_int_equal(record->parent, getpid());
    assert_int_equal(record->wait_status, W_EXITCODE(5, 0));
    free(batch.records);
    exit_listener_close(&listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_name_has_the_script_of_an_interpreter_and_never_an_argument),
        CASE(a_long_name_of_a_link_is_completed_but_not_from_a_title),
        CASE(workers_are_one_row_with_the_program_that_started_them),
        CASE(a_fork_that_starts_another_program_changes_rows),
        CASE(a_program_keeps_its_last_moments_and_a_brief_one_is_not_the_shells),
        CASE(a_program_that_gets_its_cpu_only_at_the_end_leaves_no_brief_ones),
        CASE(a_shell_keeps_its_own_time_and_any_other_program_that_of_its_brief_workers),
        CASE(a_brief_program_that_a_scan_happens_to_catch_stays_under_its_parent),
        CASE(a_program_of_two_seconds_is_named_late_in_a_long_job),
        CASE(a_program_that_is_killed_with_its_script_keeps_its_last_moments),
        CASE(exit_records_name_brief_programs_of_this_job_alone),
        CASE(a_worker_that_is_stopped_is_no_failure_but_one_that_crashes_is),
        CASE(a_programs_own_ending_is_kept_apart_from_its_workers),
        CASE(ranks_that_were_stopped_do_not_hide_the_one_that_failed),
        CASE(the_table_is_bounded_and_adds_up_whatever_a_job_runs),
        CASE(a_program_that_binds_itself_after_a_serial_start_is_bound),
        CASE(programs_can_be_turned_off),
        CASE(a_kill_names_its_victim_unless_that_is_in_doubt),
        CASE(a_command_line_that_hangs_costs_only_the_name_of_the_script),
        CASE(the_real_kernel_sends_a_record_for_a_child_that_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
