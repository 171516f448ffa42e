/* The verdict. */
#include "tests/unit/jobs.h"

#include "shared/diagnose/verdict.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_verdict_explains_exit_codes_and_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
