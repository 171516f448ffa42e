/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding the cause of a failure in a log. tests/logs/record.sh made those in tests/data/logs. */
#include "tests/unit/support.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/user/diagnose/log_scan.h"

static const char *given_source;

static char *read_source(const char *path)
{
    if (!path)
        return NULL;
    if (text_is(path, "/given.py"))
        return strdup(given_source);
    const char *program = TEXT("tests/logs/programs/%s", basename(path));
    return access(program, R_OK) == 0 ? strdup(read_text(program)) : NULL;
}

static struct log_context context_for(int status)
{
    return (struct log_context){
        .job_id = 42, .failed = status != 0, .exit_code = status, .read_source = read_source};
}

static const char *cause_in(const char *log, struct log_context context)
{
    enum cause cause = log_scan(log, strlen(log), &context).cause;
    if (cause == CAUSE_NONE)
        return context.failed ? "exit-code" : "none";
    return cause_words[cause];
}

static const char *line_in(const char *log, int status)
{
    struct log_context context = context_for(status);
    struct log_finding finding = log_scan(log, strlen(log), &context);
    return TEXT("%.*s", (int)finding.line.length, log + finding.line.offset);
}

static const char *recorded(const char *name)
{
    return strchr(read_text(TEXT("tests/data/logs/%s.log", name)), '\n') + 1;
}

/* Without the source of the outermost frame. */
static const char *traceback(const char *exception)
{
    return TEXT(
        "Traceback (most recent call last):\n  File \"/app/train.py\", line 9, in <module>\n"
        "    main()\n%s\n",
        exception);
}

TEST(logs_of_real_programs_get_their_causes)
{
    glob_t files;
    assert_int_equal(glob("tests/data/logs/*.log", 0, NULL, &files), 0);
    assert_true(files.gl_pathc > 60);
    const char *wrong = "";
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *text = read_text(files.gl_pathv[i]), *log = strchr(text, '\n') + 1;
        const char *wanted = TEXT("%.*s", (int)strcspn(text, " "), text);
        int status = (int)strtol(strchr(text, ' '), NULL, 10);
        const char *found = cause_in(log, context_for(status));
        if (!text_is(found, wanted))
            wrong = TEXT("%s%s: %s\n", wrong, files.gl_pathv[i], found);
    }
    globfree(&files);
    assert_string_equal(wrong, "");
}

TEST(the_deciding_line_is_the_programs_own_and_not_its_launchers)
{
    assert_string_equal(line_in(recorded("mpi-python"), 1),
                        "ValueError: the batch size must be positive");
    assert_string_equal(line_in(recorded("python-chained"), 1), "KeyError: 'rate'");
    assert_string_equal(line_in(recorded("python-custom"), 1), "Diverged: the loss is nan");
    assert_string_equal(line_in(recorded("r-stop"), 1), "Error in fit() : no convergence");
    assert_contains(line_in(recorded("make-broken"), 2), "error: 'x' undeclared");
    assert_contains(line_in(recorded("snakemake-missing"), 1), "no_such_aligner: command not");
    assert_contains(line_in(recorded("native-assert"), 134), "Assertion `how != ");
    assert_string_equal(line_in("reading\nERROR: no reads in the input\n", 1),
                        "ERROR: no reads in the input");
}

TEST(an_error_that_uses_a_word_of_recovery_is_still_quoted)
{
    assert_contains(line_in(recorded("r-attempt"), 1), "attempt to apply non-function");
    assert_contains(line_in(recorded("r-attempt-then-done"), 0), "attempt to apply non-function");
    assert_contains(line_in(recorded("tar-missing"), 2), "no_such.tar: Cannot open");
    assert_contains(line_in("ERROR: expected 3 columns\n", 1), "expected 3 columns");
    assert_string_equal(line_in("ERROR: expected 3 columns; skipping the row\n", 0), "");
}

TEST(the_first_program_to_die_is_the_cause)
{
    assert_string_equal(
        cause_in(TEXT("ERROR: lost atoms\n%s", recorded("mpi-abort")), context_for(1)),
        "exception");
    const char *log = TEXT("%s%s", recorded("python-value"), traceback("FileNotFoundError: model"));
    assert_contains(line_in(log, 1), "ValueError");
    log = TEXT("%s%s", recorded("honest-python-message"), recorded("python-value"));
    assert_string_equal(cause_in(log, context_for(1)), "exception");
}

/* These need hardware or software that the tests lack, so their lines are written out. */
TEST(gpu_quota_and_module_errors_are_known)
{
    static const char *const cases[][2] = {
        {"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. If reserved but "
         "unallocated memory is large try setting PYTORCH_CUDA_ALLOC_CONF",
         "gpu-out-of-memory"},
        {"RuntimeError: CUDA error: out of memory\nCUDA kernel errors might be reported later",
         "gpu-out-of-memory"},
        {"jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to "
         "allocate 8 bytes.",
         "gpu-out-of-memory"},
        {"OSError: [Errno 122] Disk quota exceeded: 'model.pt'", "disk-full"},
        {"numpy.core._exceptions._ArrayMemoryError: Unable to allocate 7.28 TiB",
         "allocation-failed"},
        {"TypeError: expected str, got int instead", "exception"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (int status = 0; status < 2; status++)
            assert_string_equal(cause_in(traceback(cases[i][0]), context_for(status)), cases[i][1]);
    assert_string_equal(
        cause_in("ERROR: Unable to locate a modulefile for 'gcc/99'\n", context_for(1)),
        "module-not-found");
}

TEST(labels_progress_bars_and_windows_line_ends_hide_nothing)
{
    const char *log = traceback("KeyError: 3");
    const char *labels[] = {" 3: ", "[rank12]: ", "[1,0]<stderr>:", "0: [rank0]: ", "50%\r"};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        const char *labelled = replaced(TEXT("\n%s", log), "\n", TEXT("\n%s", labels[i]));
        assert_string_equal(cause_in(labelled, context_for(1)), "exception");
    }
    assert_string_equal(line_in(replaced(log, "\n", "\r\n"), 0), "KeyError: 3");
}

TEST(a_traceback_is_fatal_only_if_no_handler_surrounds_its_first_frame)
{
    static const char *const cases[][2] = {
        {"import a\nmain()\ntry:\n  b()\nexcept E:\n  pass\n", "exception"},
        {"try:\n  main()\nfinally:\n  b()\n", "exception"},
        {"try:\n  main()\nexcept KeyboardInterrupt:\n  pass\n", "exception"},
        {"if a:\n  main()\n  try:\n    b()\n  except E:\n    pass\n", "exception"},
        {"try:\n  main()\n# why\n\nexcept E:\n  pass\n", "none"},
        {"try:\n\tmain()\nexcept KeyboardInterrupt:\n\tpass\nexcept:\n\tpass", "none"},
    };
    const char *log =
        replaced(traceback("KeyError"), "/app/train.py\", line 9", "/given.py\", line 2");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        given_source = cases[i][0];
        assert_string_equal(cause_in(log, context_for(0)), cases[i][1]);
    }
    assert_string_equal(
        cause_in(TEXT("ERROR:root:no plot\n%s", traceback("KeyError")), context_for(0)), "none");
}

TEST(a_missing_command_is_held_against_a_job_only_if_it_did_no_work)
{
    struct log_context worked = context_for(0);
    worked.did_work = true;
    assert_string_equal(cause_in(recorded("shell-command-then-done"), worked), "none");
    assert_string_equal(cause_in(traceback("ModuleNotFoundError: No module named 'a'"), worked),
                        "none");
    assert_string_equal(cause_in(recorded("make-missing-then-done"), worked), "command-not-found");
    assert_string_equal(cause_in(recorded("python-value-then-done"), worked), "exception");
}

TEST(a_kill_is_a_failure_unless_the_script_may_have_sent_it)
{
    const char *log = recorded("honest-killed-helper");
    struct log_context context = context_for(0);
    assert_string_equal(cause_in(log, context), "none");
    context.script_path = "/given.py";
    given_source = "server &\nkill -9 $!\n";
    assert_string_equal(cause_in(log, context), "none");
    given_source = "solver\necho done\n";
    assert_string_equal(cause_in(log, context), "signal");
}

TEST(several_lines_may_follow_a_crash_only_in_a_job_that_did_no_work)
{
    const char *log = TEXT("%s1\n2\n3\n4\n", recorded("native-segfault"));
    struct log_context context = context_for(0);
    assert_string_equal(cause_in(log, context), "crash");
    assert_string_equal(cause_in(TEXT("%sepoch 1\n", log), context), "none");
    context.did_work = true;
    assert_string_equal(cause_in(log, context), "none");
}

TEST(a_scripts_closing_lines_hide_no_traceback_but_later_work_does)
{
    const char *log = traceback("KeyError: 'tide'\n2031-04-02\nhost n1\nseed 7\nModel saved");
    struct log_context context = context_for(0);
    context.did_work = true;
    assert_string_equal(cause_in(log, context), "exception");
    assert_string_equal(cause_in(TEXT("%sn=1 t=0.5\nn=2 t=0.9\n", log), context), "none");
    assert_string_equal(cause_in(TEXT("%sepoch 1\n", log), context), "none");
    context.worked_on = true;
    assert_string_equal(cause_in(log, context), "none");
}

TEST(another_runs_failure_is_not_this_ones)
{
    const char *log = recorded("native-segfault");
    assert_string_equal(cause_in(replaced(log, "job00042", "job00041"), context_for(0)), "none");
    assert_string_equal(cause_in(TEXT("%s-- more: sreceipt 42 --\n", log), context_for(1)),
                        "exit-code");
}

TEST(the_line_found_lies_within_any_text)
{
    const char *whole = TEXT("%s%s", recorded("mpi-python"), recorded("mpi-segfault"));
    for (int round = 0; round < 300; round++) {
        size_t length = 1 + (size_t)random_below((int64_t)strlen(whole));
        char *text = malloc(length);
        memcpy(text, whole, length);
        for (int i = 0; i < 20; i++)
            text[random_below((int64_t)length)] = "\0\r\n\"\xff"[random_below(5)];
        struct log_context context = context_for(round % 2);
        struct log_finding finding = log_scan(text, length, &context);
        assert_true(finding.line.offset + finding.line.length <= length);
        assert_null(memchr(text + finding.line.offset, '\n', finding.line.length));
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(logs_of_real_programs_get_their_causes),
        CASE(the_deciding_line_is_the_programs_own_and_not_its_launchers),
        CASE(an_error_that_uses_a_word_of_recovery_is_still_quoted),
        CASE(the_first_program_to_die_is_the_cause),
        CASE(gpu_quota_and_module_errors_are_known),
        CASE(labels_progress_bars_and_windows_line_ends_hide_nothing),
        CASE(a_traceback_is_fatal_only_if_no_handler_surrounds_its_first_frame),
        CASE(a_missing_command_is_held_against_a_job_only_if_it_did_no_work),
        CASE(a_kill_is_a_failure_unless_the_script_may_have_sent_it),
        CASE(several_lines_may_follow_a_crash_only_in_a_job_that_did_no_work),
        CASE(a_scripts_closing_lines_hide_no_traceback_but_later_work_does),
        CASE(another_runs_failure_is_not_this_ones),
        CASE(the_line_found_lies_within_any_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
