/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the endings that the kernel tells to a run's outcome. */
#include "tests/unit/jobs.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/slurm/spank/script.h"
#include "shared/core/util/files.h"
#include "shared/user/diagnose/verdict.h"
#include "shared/user/run/outcome.h"
#include "tests/unit/metered_job.h"

#define EXIT(code) W_EXITCODE(code, 0)

static pid_t last_pid;

static void begin_script(void)
{
    metered_begin(SOURCE_CGROUP_V2);
    metered.task.name = "slurm_script";
    kernel_set_process(&metered.task);
    metered_tick();
    last_pid = TASK;
}

/* A program that no scan sees. Returns its id. */
static pid_t run_briefly(pid_t parent, const char *name, int wait_status)
{
    struct exit_batch *batch = &metered.meter.programs.exits;
    batch->records = reallocarray(batch->records, batch->count + 1, sizeof *batch->records);
    assert_non_null(batch->records);
    struct exit_record *record = &batch->records[batch->count];
    *record = (struct exit_record){.pid = ++last_pid, .parent = parent, .wait_status = wait_status};
    snprintf(record->name, sizeof record->name, "%s", name);
    batch->capacity = ++batch->count;
    return last_pid;
}

static void run_for(int seconds, const char *command_line, int wait_status)
{
    struct kernel_process child = metered_child(last_pid + 1, TASK, command_line);
    kernel_set_process(&child);
    for (int i = 0; i < seconds; i++)
        metered_tick();
    run_briefly(TASK, "", wait_status);
    struct exit_batch *batch = &metered.meter.programs.exits;
    batch->records[batch->count - 1].lifetime_us = seconds * USEC_PER_SEC;
    metered_reap(&metered.task, &child);
    kernel_set_process(&metered.task);
}

static struct snapshot end_script(void)
{
    struct snapshot job = healthy();
    struct node_usage usage = metered_end(0);
    job.usage.programs = usage.programs;
    job.usage.program_count = usage.program_count;
    return job;
}

static const char *judgement(struct snapshot job)
{
    const struct run *run = run_of(job);
    const char *word = outcome_words[run->outcome];
    return TEXT("%s %s: %s", word ? word : "none", cause_words[run->cause],
                verdict_of(run).prose.text);
}

TEST(a_brief_program_that_failed_in_a_pipe_is_named_with_pipefail)
{
    begin_script();
    run_briefly(TASK, "gzip", EXIT(1));
    run_briefly(TASK, "sort", 0);
    struct snapshot job = end_script();
    job.script.hides_pipes = known_int(1);
    assert_contains(judgement(job), "doubtful exit-code: ");
    assert_contains(judgement(job), "but gzip failed (exit code 1)");
    assert_contains(judgement(job), "pipefail");
}

TEST(a_brief_failure_counts_only_after_the_work_and_with_an_error_in_the_log)
{
    begin_script();
    run_briefly(TASK, "python3", EXIT(1));
    run_for(5, "/opt/solver", 0);
    assert_contains(judgement(end_script()), "succeeded");

    begin_script();
    run_for(5, "/opt/solver", 0);
    run_briefly(TASK, "python3", EXIT(1));
    struct snapshot job = end_script();
    assert_contains(judgement(job), "succeeded");
    job.logged_cause.line_offset = known_int(0);
    assert_contains(judgement(job), "but python3 failed");
}

TEST(a_loop_of_tries_excuses_one_failure_and_not_two)
{
    for (int failures = 1; failures <= 2; failures++) {
        begin_script();
        for (int i = 0; i < failures; i++)
            run_for(5, "/usr/bin/perl fetch.pl", EXIT(1));
        struct snapshot job = end_script();
        assert_contains(judgement(job), "doubtful");
        job.script.retries = known_int(1);
        assert_contains(judgement(job), failures == 1 ? "succeeded" : "doubtful");
    }
}

TEST(an_srun_that_was_refused_is_doubtful)
{
    begin_script();
    run_briefly(TASK, "srun", EXIT(1));
    run_for(5, "/opt/solver", 0);
    assert_contains(
        judgement(end_script()),
        "doubtful step-failed: The script exited with 0 after 1h, but Slurm refused an srun");
}

TEST(a_retried_step_was_not_refused_though_stepmgr_keeps_no_derived_exit_code)
{
    begin_script();
    run_briefly(TASK, "srun", EXIT(1));
    run_for(5, "/opt/solver", 0);
    struct snapshot job = end_script();
    struct step_usage steps[2] = {{.id = "0", .name = "solver", .exit_code = known_int(1)},
                                  {.id = "1", .name = "solver", .exit_code = known_int(0)}};
    steps[0].command_id = steps[1].command_id = known_int(0);
    job.usage.steps = steps;
    job.usage.step_count = COUNT_OF(steps);
    set_key(&job, "DerivedExitCode", "0:0");
    assert_contains(judgement(job), "succeeded");
}

TEST(a_launchers_helper_that_outlives_it_is_not_work_that_was_cut_off)
{
    struct snapshot job = healthy();
    struct program_usage *srun = add_program(&job, "srun");
    srun->processes = known_int(2);
    srun->leftover = LEFTOVER_COMPUTING;
    struct step_usage *step = set_step(&job, "0");
    step->exit_code = known_int(0);
    step->exit_signal = known_int(SIGTERM);
    assert_contains(judgement(job), "doubtful cut-off");
    srun->invocations = known_int(1);
    assert_contains(judgement(job), "succeeded");
    srun->invocations = UNKNOWN_INT;
    step->exit_signal = known_int(0);
    assert_contains(judgement(job), "succeeded");
}

TEST(tests_closed_pipes_and_another_programs_children_are_no_failures)
{
    begin_script();
    run_for(5, "/opt/solver", 0);
    run_for(3, "/usr/bin/grep needle", EXIT(1));
    run_briefly(TASK, "which", EXIT(1));
    run_briefly(TASK, "diff", EXIT(1));
    run_briefly(TASK, "sort", SIGPIPE);
    run_briefly(run_briefly(run_briefly(TASK, "make", 0), "sh", 0), "cc", EXIT(1));
    assert_contains(judgement(end_script()), "succeeded");
}

TEST(a_retry_is_told_from_the_next_sample)
{
    static const struct {
        const char *samples, *statuses, *outcome;
    } cases[] = {
        {"aaa", "110", "succeeded"}, {"abbc", "0100", "succeeded"}, {"ab", "10", "succeeded"},
        {"abc", "010", "doubtful"},  {"abc", "100", "doubtful"},    {"aa", "11", "doubtful"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_script();
        for (size_t n = 0; cases[i].samples[n]; n++)
            run_for(3, TEXT("/usr/bin/python3 fit.py %c", cases[i].samples[n]),
                    EXIT(cases[i].statuses[n] - '0'));
        assert_contains(judgement(end_script()), cases[i].outcome);
    }
}

TEST(a_brief_retry_of_a_long_failure_is_a_success)
{
    begin_script();
    run_for(5, "/usr/bin/wget", EXIT(4));
    run_briefly(TASK, "wget", 0);
    assert_contains(judgement(end_script()), "succeeded");
}

TEST(a_job_whose_fallback_may_have_run_has_not_failed)
{
    struct snapshot job = healthy();
    struct program_usage *first = add_program(&job, "first");
    first->exit_code = known_int(1);
    first->end_s = known_int(3000);
    job.script.falls_back = known_int(1);
    assert_contains(judgement(job), "failed exit-code");
    struct program_usage *second = add_program(&job, "second");
    second->start_s = known_int(3000);
    second->cpu_us = known_int(USEC_PER_SEC);
    assert_contains(judgement(job), "doubtful exit-code");
    assert_contains(judgement(job), "provides for that, all is well");
    job.script.falls_back = UNKNOWN_INT;
    assert_contains(judgement(job), "failed exit-code");
}

TEST(a_fallback_is_more_than_a_word_on_the_failure)
{
    const char *scripts[] = {"a || b\n",
                             "a ||\n  b\n",
                             "a | b\n",
                             "a || exit 1\n",
                             "a || true\n",
                             "# a || b\n",
                             "[[ -z $1 || -z $2 ]]\n",
                             "cd a || b\n",
                             "if a || b; then\n",
                             "a || continue\n"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        int fd = memfd_create("script", 0);
        assert_true(file_write(fd, scripts[i], strlen(scripts[i])));
        assert_int_equal(script_read(TEXT("/proc/self/fd/%d", fd)).falls_back.known, i < 2);
        close(fd);
    }
}

TEST(python_whose_reader_left_has_not_failed)
{
    begin_script();
    run_for(5, "/usr/bin/python3 list.py", EXIT(1));
    struct snapshot job = end_script();
    assert_contains(judgement(job), "doubtful");
    job.script.cuts_pipes = known_int(1);
    assert_contains(judgement(job), "succeeded");
}

TEST(a_failure_is_a_timeout_only_if_it_died_of_the_warning)
{
    struct snapshot job = ended_as("FAILED", "1:0");
    job.script.warning_s = known_int(120);
    assert_contains(judgement(job), "failed exit-code");
    assert_null(strstr(judgement(job), "--signal"));
    set_key(&job, "RunTime", "01:57:40");
    assert_contains(judgement(job), "failed exit-code: Failed after");
    assert_contains(judgement(job), "(--signal) of its time limit of 2h was due by then");
    set_key(&job, "ExitCode", "139:0");
    assert_contains(judgement(job), "failed crash");

    job.script.warning_s = UNKNOWN_INT;
    set_key(&job, "ExitCode", "1:0");
    assert_contains(judgement(job), "failed exit-code");
    set_key(&job, "ExitCode", "140:0");
    assert_contains(judgement(job), "failed timeout: Ran out of time");
}

TEST(a_run_that_was_stopped_from_outside_did_not_fail)
{
    assert_contains(judgement(ended_as("CANCELLED", "0:15")), "stopped : ");
    assert_contains(judgement(ended_as("PREEMPTED", "0:15")), "stopped : ");
    assert_contains(judgement(ended_as("UNKNOWN", "0:0")), "none : ");
    struct snapshot job = ended_as("TIMEOUT", "0:15");
    assert_contains(judgement(job), "failed timeout");
    add_program(&job, "python jupyter-lab");
    assert_contains(judgement(job), "stopped : The session was closed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_brief_program_that_failed_in_a_pipe_is_named_with_pipefail),
        CASE(a_brief_failure_counts_only_after_the_work_and_with_an_error_in_the_log),
        CASE(an_srun_that_was_refused_is_doubtful),
        CASE(a_retried_step_was_not_refused_though_stepmgr_keeps_no_derived_exit_code),
        CASE(a_launchers_helper_that_outlives_it_is_not_work_that_was_cut_off),
        CASE(tests_closed_pipes_and_another_programs_children_are_no_failures),
        CASE(a_retry_is_told_from_the_next_sample),
        CASE(a_loop_of_tries_excuses_one_failure_and_not_two),
        CASE(a_brief_retry_of_a_long_failure_is_a_success),
        CASE(a_job_whose_fallback_may_have_run_has_not_failed),
        CASE(a_fallback_is_more_than_a_word_on_the_failure),
        CASE(python_whose_reader_left_has_not_failed),
        CASE(a_failure_is_a_timeout_only_if_it_died_of_the_warning),
        CASE(a_run_that_was_stopped_from_outside_did_not_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
