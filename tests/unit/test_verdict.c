/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The verdict. */
#include "tests/unit/jobs.h"

#include "shared/user/diagnose/verdict.h"

static const char *verdict_for(const char *ending, const char *exit_code)
{
    const char *record = replaced(replaced(plain_record, "COMPLETED", ending), "ExitCode=0:0",
                                  TEXT("ExitCode=%s", exit_code));
    return TEXT("%s", verdict_of(only_run(record)).prose.text);
}

TEST(the_verdict_explains_exit_codes_and_signals)
{
    assert_contains(verdict_for("FAILED", "127:0"), "a command was not found");
    assert_contains(verdict_for("FAILED", "137:0"), "means signal 9 (SIGKILL");
    assert_contains(verdict_for("FAILED", "0:11"), "segmentation fault");
    assert_contains(verdict_for("NODE_FAIL", "0:0"), "not the job's fault");
    assert_contains(verdict_for("COMPLETED", "0:0 DerivedExitCode=0:125"),
                    "killed for running out of memory");
    assert_contains(verdict_for("COMPLETED", "0:0 DerivedExitCode=2:0"),
                    "a step failed (exit code 2)");
}

static const char *said_of(struct snapshot job)
{
    return TEXT("%s", verdict_of(run_of(job)).prose.text);
}

static const char *cause_of(struct snapshot job)
{
    return cause_words[run_of(job)->cause];
}

TEST(every_cause_is_in_the_manual)
{
    for (enum cause cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++)
        assert_contains(read_text("docs/diagnosis.md"), TEXT("`%s`", cause_words[cause]));
}

TEST(only_a_fault_of_the_hardware_is_not_the_users_doing)
{
    struct snapshot job = ended_as("FAILED", "0:11");
    struct gpu_usage *gpus = arena_alloc(&test_arena, 2, sizeof *gpus);
    gpus[1].index = known_int(3);
    job.usage.gpus = gpus;
    job.usage.gpu_count = 2;
    static const int64_t of_programs[] = {8, 13, 31, 43, 45, 63, 109, 999};
    for (size_t i = 0; i < COUNT_OF(of_programs); i++) {
        gpus[1].xid = known_int(of_programs[i]);
        assert_string_equal(cause_of(job), "crash");
    }
    gpus[1].xid = known_int(79);
    assert_string_equal(cause_of(job), "gpu-fault");
    assert_contains(said_of(job), "GPU 3 of n1 had a loss of contact with its node (Xid 79). That "
                                  "was probably not your doing");
    assert_contains(said_of(job), "again with --exclude=n1,");
    assert_null(strstr(said_of(job), "bug"));
    gpus[1].xid = UNKNOWN_INT;
    gpus[1].ecc_uncorrected = known_int(1);
    assert_contains(said_of(job), "(ECC). That was probably not your doing");
    set_key(&job, "ExitCode", "127:0");
    assert_string_equal(cause_of(job), "command-not-found");
}

TEST(a_heap_or_a_gpu_that_ran_out_is_not_cured_by_mem)
{
    struct snapshot job = ended_as("FAILED", "1:0");
    assert_string_equal(said_of(job), "Failed after 1h, with exit code 1.");
    job.logged_cause.cause = CAUSE_JAVA_HEAP;
    assert_contains(said_of(job), "more --mem alone will not help: raise -Xmx");
    job.logged_cause.cause = CAUSE_GPU_MEMORY;
    assert_contains(said_of(job), "the GPU ran out of memory. More --mem will not help");
}

TEST(a_script_that_exits_with_0_after_a_failure_did_not_succeed)
{
    struct snapshot logged = healthy(), crashed = healthy();
    logged.logged_cause.cause = CAUSE_EXCEPTION;
    assert_contains(said_of(logged),
                    "exited with 0 after 1h, but its log says that a program stopped on an error");
    assert_false(run_succeeded(run_of(logged)));

    add_program(&crashed, "solver")->exit_signal = known_int(11);
    assert_contains(said_of(crashed), "but solver failed on signal 11");
    assert_string_equal(cause_of(crashed), "crash");
    assert_int_equal(verdict_of(run_of(crashed)).tone, TONE_BAD);
}

TEST(a_main_program_that_hardly_computed_is_known_by_how_long_it_ran)
{
    struct snapshot job = healthy();
    job.usage.cpu_us = known_int(USEC_PER_SEC / 10);
    struct program_usage *program = add_program(&job, "python fetch.py");
    program->cpu_us = known_int(USEC_PER_SEC / 100);
    program->exit_code = known_int(1);
    assert_contains(said_of(job), "but python fetch.py failed (exit code 1).");
    job.logged_cause.cause = CAUSE_EXCEPTION;
    assert_contains(said_of(job), "but python fetch.py stopped on an error (exit code 1).");
    job.logged_cause.cause = CAUSE_NONE;
    program->end_s = known_int(600);
    assert_string_equal(cause_of(job), "");
}

TEST(a_program_with_workers_failed_only_if_it_ran_once_and_failed_itself)
{
    struct snapshot job = healthy();
    struct program_usage *pool = add_program(&job, "python pool.py");
    pool->processes = known_int(9);
    pool->exit_code = pool->invocations = pool->last_status = known_int(1);
    assert_contains(said_of(job), "but python pool.py failed (exit code 1).");
    pool->invocations = known_int(2);
    assert_string_equal(cause_of(job), "");
    pool->invocations = known_int(1);
    pool->last_status = known_int(0);
    assert_string_equal(cause_of(job), "");
}

TEST(mpirun_speaks_for_its_ranks_unless_the_script_may_have_stopped_it)
{
    struct snapshot job = healthy();
    add_program(&job, "solver")->processes = known_int(8);
    struct program_usage *launcher = add_program(&job, "mpirun"), *ranks = launcher - 1;
    launcher->cpu_us = known_int(0);
    launcher->exit_code = known_int(3);
    assert_contains(said_of(job), "but mpirun failed (exit code 3).");
    launcher->exit_code = known_int(1);
    ranks->exit_signal = known_int(15);
    assert_string_equal(cause_of(job), "");
    ranks->exit_signal = known_int(0);
    ranks->exit_code = known_int(1);
    assert_string_equal(cause_of(job), "exit-code");
}

TEST(a_failure_names_the_program_only_if_the_script_passed_its_status_on)
{
    struct snapshot job = ended_as("FAILED", "2:0");
    struct program_usage *program = add_program(&job, "solver");
    program->exit_code = known_int(2);
    assert_contains(said_of(job), "Failed after 1h in solver, with exit code 2.");
    program->exit_code = known_int(0);
    assert_contains(said_of(job), "Failed after 1h, with exit code 2.");
}

TEST(a_minor_program_a_search_or_a_stopped_helper_is_no_failure)
{
    struct snapshot job = healthy();
    struct program_usage *probe = add_program(&job, "nvidia-smi");
    probe->exit_code = known_int(9);
    probe->cpu_us = known_int(USEC_PER_SEC);
    add_program(&job, "grep")->exit_code = known_int(1);
    assert_string_equal(said_of(job), "Finished successfully after 1h.");

    job = healthy();
    struct step_usage *monitor = set_step(&job, "0");
    monitor->exit_code = known_int(0);
    monitor->exit_signal = known_int(15);
    set_key(&job, "DerivedExitCode", "0:15");
    assert_string_equal(cause_of(job), "");
    monitor->cpu_us = job.usage.cpu_us;
    assert_string_equal(cause_of(job), "step-failed");
}

/* Of its many steps, the one that is listed ended with `code`. */
static struct snapshot rerun(const char *derived, int64_t code)
{
    struct snapshot job = healthy();
    set_key(&job, "Restarts", "1");
    set_key(&job, "DerivedExitCode", derived);
    job.usage.steps_run = known_int(1000);
    struct step_usage *step = set_step(&job, "0");
    step->exit_code = known_int(code);
    step->exit_signal = known_int(0);
    return job;
}

TEST(a_rerun_is_not_blamed_for_a_step_of_an_earlier_run)
{
    assert_string_equal(cause_of(rerun("2:0", 0)), "");
    assert_string_equal(cause_of(rerun("0:125", 0)), "");
    assert_string_equal(cause_of(rerun("143:0", 2)), "step-failed");

    struct snapshot with_gap = rerun("0:15", 0);
    with_gap.usage.gap = GAP_EVENT_LOST;
    assert_string_equal(cause_of(with_gap), "");
    set_key(&with_gap, "DerivedExitCode", "2:0");
    assert_string_equal(cause_of(with_gap), "step-failed");
}

static struct snapshot killed_for_memory(void)
{
    struct snapshot job = ended_as("OUT_OF_MEMORY", "0:125");
    job.usage.oom_kills = known_int(1);
    job.usage.mem_peak_bytes = known_int(16 * GIB);
    return job;
}

TEST(a_kill_for_memory_names_its_victim_and_where_the_memory_was)
{
    struct snapshot job = killed_for_memory();
    struct step_usage *step = set_step(&job, "batch");
    step->oom_kills = known_int(1);
    snprintf(step->oom_victim, sizeof step->oom_victim, "python train.py");
    assert_string_equal(said_of(job),
                        "Killed for running out of memory after 1h on n1, where the job had "
                        "16 GiB. The kernel killed python train.py.");
    job.usage.mem_shared_bytes = known_int(13 * GIB);
    assert_contains(said_of(job), "13 GiB was shared memory or files in /dev/shm");
}

TEST(java_is_pointed_to_its_own_setting)
{
    struct snapshot job = killed_for_memory();
    assert_null(strstr(said_of(job), "-Xmx"));
    add_program(&job, "java picard.jar")->oom_kills = known_int(1);
    assert_contains(said_of(job), "keep -Xmx well below --mem");
}

TEST(a_kill_at_a_steps_own_limit_is_not_blamed_on_the_jobs)
{
    struct snapshot job = killed_for_memory();
    struct step_usage *step = set_step(&job, "0");
    step->oom_kills = known_int(1);
    step->mem_limit_bytes = step->oom_limit_bytes = known_int(50 * MIB);
    assert_contains(said_of(job), "own limit of 50 MiB, not the job's 16 GiB");
    step->oom_limit_bytes = known_int(16 * GIB);
    assert_contains(said_of(job), "where the job had 16 GiB");
}

TEST(an_allocation_that_ran_nothing_was_never_used)
{
    struct snapshot job = with_cpus_busy("0,0", 0);
    set_key(&job, "BatchFlag", "0");
    job.usage.steps_run = known_int(0);
    assert_contains(said_of(job), "Held for 1h and never used");
    assert_false(run_succeeded(run_of(job)));
}

TEST(an_sruns_second_process_that_lingers_is_no_work_that_was_cut_off)
{
    for (int64_t sruns = 1; sruns <= 2; sruns++) {
        struct snapshot job = ended_as("COMPLETED", "0:0");
        struct program_usage *srun = add_program(&job, "srun");
        srun->cpu_us = srun->last_status = known_int(0);
        srun->invocations = known_int(1);
        srun->processes = known_int(2 * sruns);
        srun->leftover = LEFTOVER_WAITING;
        assert_int_equal(run_of(job)->cause, sruns == 1 ? CAUSE_NONE : CAUSE_CUT_OFF);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_verdict_explains_exit_codes_and_signals),
        CASE(a_rerun_is_not_blamed_for_a_step_of_an_earlier_run),
        CASE(every_cause_is_in_the_manual),
        CASE(only_a_fault_of_the_hardware_is_not_the_users_doing),
        CASE(a_heap_or_a_gpu_that_ran_out_is_not_cured_by_mem),
        CASE(a_script_that_exits_with_0_after_a_failure_did_not_succeed),
        CASE(a_main_program_that_hardly_computed_is_known_by_how_long_it_ran),
        CASE(a_program_with_workers_failed_only_if_it_ran_once_and_failed_itself),
        CASE(mpirun_speaks_for_its_ranks_unless_the_script_may_have_stopped_it),
        CASE(a_failure_names_the_program_only_if_the_script_passed_its_status_on),
        CASE(a_minor_program_a_search_or_a_stopped_helper_is_no_failure),
        CASE(a_kill_for_memory_names_its_victim_and_where_the_memory_was),
        CASE(java_is_pointed_to_its_own_setting),
        CASE(a_kill_at_a_steps_own_limit_is_not_blamed_on_the_jobs),
        CASE(an_allocation_that_ran_nothing_was_never_used),
        CASE(an_sruns_second_process_that_lingers_is_no_work_that_was_cut_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
