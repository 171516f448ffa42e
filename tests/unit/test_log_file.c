/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a cause in a log on disk, and quoting its line later. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/jobs.h"

#include "shared/core/util/files.h"
#include "shared/user/diagnose/log_file.h"
#include "shared/user/diagnose/log_quote.h"
#include "shared/user/diagnose/verdict.h"

#define END_AT (1750000000 + 3600)

static const char full_disk[] = "cp: error writing 'big.h5': No space left on device";

static void set_last_write(int fd, time_t when)
{
    struct timespec times[2] = {{.tv_sec = when}, {.tv_sec = when}};
    assert_int_equal(futimens(fd, times), 0);
}

static int log_of(const char *text)
{
    int fd = memfd_create("log", MFD_CLOEXEC);
    assert_true(file_write(fd, text, strlen(text)));
    set_last_write(fd, END_AT);
    return fd;
}

static struct snapshot failed(void)
{
    return ended_as("FAILED", "1:0");
}

/* As a reader meets it: through the text of a capture. */
static struct run *diagnosed(struct snapshot job, int fd, int64_t start)
{
    job.logged_cause = log_find_cause(fd, start, run_of(job));
    struct run *run = arena_alloc(&test_arena, 1, sizeof *run);
    *run = *run_of(job);
    log_quote_from(run, &test_arena, fd);
    return run;
}

TEST(the_capture_keeps_the_cause_and_the_place_but_none_of_the_text)
{
    int fd = log_of(TEXT("copying\n%s\n", full_disk));
    struct snapshot job = failed();
    job.logged_cause = log_find_cause(fd, 0, run_of(job));
    assert_contains(written(&job), TEXT("Cause=disk-full\nCauseLineOffset=8\nCauseLineBytes=%zu\n",
                                        strlen(full_disk)));
    assert_null(strstr(written(&job), "big.h5"));
    assert_string_equal(diagnosed(failed(), fd, 0)->cause_line, full_disk);
}

TEST(only_the_end_of_a_long_log_is_read)
{
    int fd = log_of("");
    const char *end = TEXT("\n%s\n", full_disk);
    assert_int_equal(pwrite(fd, end, strlen(end), 100 * GIB), strlen(end));
    set_last_write(fd, END_AT);
    const struct run *run = diagnosed(failed(), fd, 0);
    assert_known(run->logged_cause.line_offset, 100 * GIB + 1);
    assert_string_equal(run->cause_line, full_disk);
}

TEST(what_an_earlier_run_left_in_the_log_is_not_this_runs_cause)
{
    const char *earlier = TEXT("%s\n", full_disk);
    int fd = log_of(earlier);
    assert_int_equal(diagnosed(failed(), fd, (int64_t)strlen(earlier))->cause, CAUSE_EXIT_CODE);
    assert_int_equal(diagnosed(failed(), fd, GIB)->cause, CAUSE_DISK_FULL);
}

TEST(a_script_that_worked_on_in_silence_has_outlived_an_error)
{
    int fd = log_of(TEXT("%s\n", full_disk));
    assert_int_equal(diagnosed(healthy(), fd, 0)->cause, CAUSE_DISK_FULL);
    set_last_write(fd, END_AT - 3000);
    assert_true(run_succeeded(diagnosed(healthy(), fd, 0)));
}

TEST(a_main_program_that_ended_well_excuses_a_doubtful_traceback_but_not_a_later_death)
{
    struct snapshot job = healthy();
    int doubtful = log_of("Traceback (most recent call last):\n"
                          "  File \"/gone/train.py\", line 9, in <module>\n"
                          "KeyError: 'rate'\n");
    assert_int_equal(diagnosed(job, doubtful, 0)->cause, CAUSE_EXCEPTION);
    add_program(&job, "python train.py")->exit_code = known_int(0);
    assert_int_equal(diagnosed(job, doubtful, 0)->cause, CAUSE_NONE);
    assert_int_equal(diagnosed(job, log_of(full_disk), 0)->cause, CAUSE_DISK_FULL);
}

TEST(a_log_that_was_written_anew_is_not_quoted)
{
    struct snapshot job = failed();
    int fd = log_of(TEXT("copying\n%s\n", full_disk));
    job.logged_cause = log_find_cause(fd, 0, run_of(job));
    set_last_write(fd, END_AT + SEC_PER_DAY);
    int others[] = {fd, log_of(""), log_of(TEXT("copy %s and more\n", full_disk)),
                    log_of(TEXT("copying\n%0*d\n", (int)strlen(full_disk), 7))};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        struct run run = *run_of(job);
        log_quote_from(&run, &test_arena, others[i]);
        assert_null(run.cause_line);
        assert_int_equal(run.cause, CAUSE_DISK_FULL);
    }
}

static const char *quote_of(const char *log)
{
    return TEXT("%s", verdict_of(diagnosed(failed(), log_of(log), 0)).quote.text);
}

TEST(a_message_on_the_line_after_its_error_is_quoted_with_it)
{
    assert_contains(quote_of(read_text("tests/data/logs/snakemake-no-rule.log")),
                    "MissingRuleException: No rule to produce no_such_target");
    assert_contains(quote_of(read_text("tests/data/logs/native-throw.log")), "what(): ");
    assert_contains(
        quote_of(TEXT("Error in lm(y ~ %050d + %050d) : \n  object 'y' not found\n", 1, 2)),
        "... object 'y' not found");
    assert_string_equal(quote_of("Error in fit() : \n\n-- sreceipt --\n"), "Error in fit() :");
}

static struct run *diagnosed_text(struct snapshot job, const char *log)
{
    int fd = log_of(log);
    struct run *run = diagnosed(job, fd, 0);
    close(fd);
    return run;
}

TEST(the_deciding_line_of_any_tool_is_found_under_either_status_and_no_healthy_log_is_accused)
{
    const char *wrong = "";
    int count = 0;
    const char *at = strstr(read_text("tests/data/logs/written.txt"), "\n== ");
    for (const char *next; at; at = next, count++) {
        const char *label = at + strlen("\n== "), *start = strchr(label, '\n') + 1;
        const char *wanted = TEXT("%.*s", (int)(start - 1 - label), label);
        next = strstr(start, "\n== ");
        const char *log = next ? TEXT("%.*s\n", (int)(next - start), start) : start;
        struct snapshot jobs[] = {ended_as("COMPLETED", "0:0"), failed()};
        bool is_healthy = text_is(wanted, "healthy");
        for (size_t i = 0; i < (is_healthy ? 1 : COUNT_OF(jobs)); i++) {
            int fd = log_of(log);
            struct run run = *run_of(jobs[i]);
            run.job_id = known_int(42);
            run.cpu_us = run.elapsed_s = known_int(0);
            run.logged_cause = log_find_cause(fd, 0, &run);
            log_quote_from(&run, &test_arena, fd);
            close(fd);
            if (is_healthy ? run.logged_cause.line_offset.known
                           : !run.cause_line || !strstr(run.cause_line, wanted))
                wrong = TEXT("%sexit %zu: %s", wrong, i, log);
        }
    }
    assert_true(count > 50);
    assert_string_equal(wrong, "");
}

TEST(a_job_that_worked_is_not_accused_by_a_complaint_or_by_an_error_that_it_outlived)
{
    const char *complaint = "cp: cannot stat 'plot.png': No such file or directory\n";
    assert_false(diagnosed_text(healthy(), complaint)->logged_cause.line_offset.known);
    int fd = log_of("ERROR: sample 7 has no reads\n");
    assert_true(diagnosed(healthy(), fd, 0)->logged_cause.line_offset.known);
    set_last_write(fd, END_AT - 60);
    assert_false(diagnosed(healthy(), fd, 0)->logged_cause.line_offset.known);
}

TEST(where_nothing_fits_the_last_lines_that_say_something_are_shown)
{
    const struct run *run =
        diagnosed_text(failed(), "one\ntwo\n10%\r\033[1mthree\033[0m\n\n====\n"
                                 "tide too high\n\001\002\n"
                                 "srun: error: n1: task 0: Exited with exit code 1\n");
    struct verdict verdict = verdict_of(run);
    assert_null(run->cause_line);
    assert_string_equal(run->last_line, "tide too high");
    assert_string_equal(verdict.quote.text, "two\nthree\ntide too high");
    assert_contains(verdict.prose.text, "Its log ends:");
    assert_null(diagnosed_text(healthy(), "tide too high\n")->last_line);
}

TEST(the_last_lines_before_mpis_abort_are_the_programs_own)
{
    assert_contains(quote_of(TEXT("tide too high\n%s",
                                  strstr(read_text("tests/data/logs/mpi-abort.log"), "-----"))),
                    "tide too high\nMPI_ABORT was invoked");
}

TEST(what_a_job_prints_as_slurm_stops_it_is_not_its_cause)
{
    const char *cut =
        "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2031 DUE TO TIME LIMIT ***\n";
    struct snapshot job = ended_as("TIMEOUT", "0:0");
    assert_null(diagnosed_text(job, TEXT("%s%s\n", cut, full_disk))->cause_line);
    assert_string_equal(diagnosed_text(job, TEXT("%s\n%s", full_disk, cut))->cause_line, full_disk);
}

TEST(one_line_of_a_gigabyte_and_binary_data_are_not_quoted)
{
    int fd = log_of("");
    static char noise[100 * KIB];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = i % 50 == 49 ? '\n' : (char)(i % 2 ? 1 : 14 + random_below(240));
    assert_int_equal(ftruncate(fd, GIB), 0);
    set_last_write(fd, END_AT);
    assert_null(diagnosed(failed(), fd, 0)->last_line);
    assert_int_equal(pwrite(fd, noise, sizeof noise, GIB), sizeof noise);
    set_last_write(fd, END_AT);
    assert_string_equal(verdict_of(diagnosed(failed(), fd, 0)).quote.text, "");
}

TEST(a_quote_is_inert_and_short_and_keeps_the_ends_of_paths)
{
    const char *line =
        TEXT("cp: error writing '/%0200d/\033]0;big.h5': No space left on device", 0);
    struct verdict verdict = verdict_of(diagnosed(failed(), log_of(line), 0));
    assert_contains(verdict.quote.text, "cp: error writing ...000");
    assert_contains(verdict.quote.text, "\\x1b]0;big.h5': No space left on device");
    assert_in_range(strlen(verdict.quote.text), 80, 140);
    assert_string_equal(quote_of("cp: cannot stat \u2018a\u2019"), "cp: cannot stat 'a'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_capture_keeps_the_cause_and_the_place_but_none_of_the_text),
        CASE(only_the_end_of_a_long_log_is_read),
        CASE(what_an_earlier_run_left_in_the_log_is_not_this_runs_cause),
        CASE(a_script_that_worked_on_in_silence_has_outlived_an_error),
        CASE(a_main_program_that_ended_well_excuses_a_doubtful_traceback_but_not_a_later_death),
        CASE(a_log_that_was_written_anew_is_not_quoted),
        CASE(a_message_on_the_line_after_its_error_is_quoted_with_it),
        CASE(
            the_deciding_line_of_any_tool_is_found_under_either_status_and_no_healthy_log_is_accused),
        CASE(a_job_that_worked_is_not_accused_by_a_complaint_or_by_an_error_that_it_outlived),
        CASE(where_nothing_fits_the_last_lines_that_say_something_are_shown),
        CASE(the_last_lines_before_mpis_abort_are_the_programs_own),
        CASE(what_a_job_prints_as_slurm_stops_it_is_not_its_cause),
        CASE(one_line_of_a_gigabyte_and_binary_data_are_not_quoted),
        CASE(a_quote_is_inert_and_short_and_keeps_the_ends_of_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
