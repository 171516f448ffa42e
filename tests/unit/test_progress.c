/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far a job got by its log, and the time that follows from it. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/jobs.h"

#include "shared/user/advice/sizing.h"
#include "shared/user/diagnose/forecast.h"
#include "shared/user/diagnose/log_file.h"
#include "shared/user/diagnose/log_progress.h"
#include "shared/user/diagnose/log_quote.h"
#include "shared/user/diagnose/verdict.h"

#define START_AT 1750000000
#define HOUR 3600
#define NOTICE \
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-06-15T16:06:40 DUE TO TIME LIMIT ***\n"

/* The log of a job that runs for an hour, and how much it printed in each minute. */
static int log_fd;
static int64_t printed[60];

static void begin(void)
{
    if (log_fd)
        close(log_fd);
    log_fd = memfd_create("log", MFD_CLOEXEC);
    memset(printed, 0, sizeof printed);
}

#define PRINT(second, ...) (printed[(second) / 60] += dprintf(log_fd, __VA_ARGS__))

static void draw_bar(int second, const char *title, int done, int total, int clock_s, int left_s)
{
    PRINT(second, "\r%s%3d%%|\u2588\u2588\u258d  | %d/%d [%02d:%02d<%d:%02d:%02d, 2.00it/s]", title,
          100 * done / total, done, total, clock_s / 60, clock_s % 60, left_s / HOUR,
          left_s / 60 % 60, left_s % 60);
}

/* Draws a bar at an even pace until it is full or the hour is over, and returns that moment. */
static int run_bar(int from_s, const char *title, int first, int total, int pace_s)
{
    int second = from_s;
    for (int done = first; done <= total && second < HOUR; done++, second += pace_s)
        draw_bar(second, title, done, total, second - from_s, (total - done) * pace_s);
    return second - pace_s;
}

static struct snapshot with_log(struct snapshot job, const char *limit)
{
    const char *log = "", *cpu = "";
    for (int i = 0; i < 60; i++) {
        log = TEXT("%s%s%d", log, i ? "," : "", (int)printed[i]);
        cpu = TEXT("%s%s7000", cpu, i ? "," : "");
    }
    job.usage.timeline = (struct timeline){known_int(60), {[SERIES_CPU] = cpu, [SERIES_LOG] = log}};
    set_key(&job, "TimeLimit", limit);
    return job;
}

static void set_last_write(int second)
{
    struct timespec times[2] = {{.tv_sec = START_AT + second}, {.tv_sec = START_AT + second}};
    assert_int_equal(futimens(log_fd, times), 0);
}

static struct snapshot killed(void)
{
    struct snapshot job = with_log(ended_as("TIMEOUT", "0:15"), "01:00:00");
    dprintf(log_fd, NOTICE);
    set_last_write(HOUR);
    job.logged_cause = log_find_cause(log_fd, 0, run_of(job));
    return job;
}

static struct log_progress at_the_kill(void)
{
    return run_of(killed())->logged_cause.progress;
}

static struct run *running(const char *limit, int last_write_s)
{
    struct run *run = arena_alloc(&test_arena, 1, sizeof *run);
    *run = *run_of(with_log(ended_as("RUNNING", "0:0"), limit));
    run->phase = PHASE_RUNNING;
    set_last_write(last_write_s);
    run->logged_cause.progress = log_find_progress(log_fd, 0, run, START_AT + HOUR);
    return run;
}

static int64_t advised_s(struct snapshot job)
{
    struct sample sample = sample_of(run_of(job));
    struct evidence evidence = evidence_of(&sample, 1);
    return size_time(&evidence, &(struct time_request){.limit_s = known_int(HOUR)}, MARGIN_SAFE)
        .value;
}

/* Never much too short, and at most a quarter too long. */
#define assert_needs(progress, seconds) \
    assert_in_range((progress).needed_s.value, (seconds)*98 / 100, (seconds)*5 / 4)

TEST(a_bar_gives_the_time_and_the_advice_and_is_quoted_without_slurms_notice)
{
    begin();
    run_bar(0, "secret: ", 0, 3600, 10);
    struct snapshot job = killed();
    assert_contains(written(&job), "Progress=whole\nProgressDone=359\nProgressTotal=3600\n");
    assert_null(strstr(written(&job), "secret"));
    assert_in_range(advised_s(job), 12 * HOUR, 13 * HOUR);
    struct run run = *run_of(job);
    log_quote_from(&run, &test_arena, log_fd);
    struct verdict verdict = verdict_of(&run);
    assert_contains(verdict.prose.text,
                    "got to 359 of 3,600. At that pace it needs about 10h in all.");
    assert_string_equal(verdict.quote.text, "secret: 9%|### | 359/3600 [59:50<9:00:10, 2.00it/s]");
}

TEST(a_count_near_its_end_does_not_lower_the_advice_since_stages_may_follow)
{
    begin();
    run_bar(0, "", 0, 365, 10);
    assert_int_equal(advised_s(killed()), 2 * HOUR);
}

TEST(counters_of_many_shapes_are_read)
{
    /* What comes before and after the count, which rises by one in a minute, to 600. */
    static const char *const shapes[][2] = {
        {"Epoch ", "/600\n"},
        {"Epoch [", "/600], Loss: 0.25, Acc: 9/10\n"},
        {"2025/06/15 10:00:01 step ", " of 600\n"},
        {"[Sun Jun 15 10:00:01 2025]\nFinished job 4.\n", " of 600 steps (5%) done\n"},
        {"[", "/600] Building CXX object src/a.o\n"},
        {"wibble ", " out of 600 on 06/15\n"},
        {"\033[32miter=", " / 600\033[0m loss: 0.5\r"},
        {"\b\b\b\r", "/600 [=>......] - ETA: 9:00:00 - loss: 0.5"},
        {"0: global_step:", "/600 mem 3/80 GB\n"},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        begin();
        for (int minute = 0; minute < 60; minute++)
            PRINT(minute * 60, "%s%d%s", shapes[i][0], minute + 1, shapes[i][1]);
        struct log_progress progress = at_the_kill();
        assert_known(progress.total, 600);
        assert_needs(progress, 10 * HOUR);
    }
    begin();
    for (int minute = 0; minute < 60; minute++)
        PRINT(minute * 60, "Approx %.1f%% complete\n", minute / 6.0);
    assert_needs(at_the_kill(), 10 * HOUR);
}

TEST(numbers_that_rise_but_are_no_progress_say_nothing)
{
    static const char *const shapes[][2] = {
        {"wrote /data/run/", "/600\n"},
        {"wrote out/", "/600/a.txt\n"},
        {"saved ", "/600.png\n"},
        {"on ", "/12/2025\n"},
        {"Accuracy: ", "/600 (10%)\n"},
        {"val_acc=", "%\n"},
        {"Retrying in 5 s, attempt ", " of 600\n"},
        {"holding ", "/600 GB\n"},
        {"GPU memory ", "%\n"},
        {"EarlyStopping counter: ", " out of 600\n"},
        {"Hello from rank ", " of 600\n"},
        {"Iteration ", " of 600, residual 1.2e-03\n"},
        {"step ", "/1000000\n"},
        {"route 10.0.0.", "/64\n"},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        begin();
        for (int minute = 0; minute < 60; minute++)
            PRINT(minute * 60, "%s%d%s", shapes[i][0], minute + 1, shapes[i][1]);
        if (at_the_kill().kind != PROGRESS_NONE)
            fail_msg("%s1%s", shapes[i][0], shapes[i][1]);
    }
    begin();
    for (int minute = 0; minute < 60; minute++)
        PRINT(minute * 60, "mapped: %d/600\n", (int)random_below(600));
    assert_int_equal(at_the_kill().kind, PROGRESS_NONE);
    begin();
    for (int month = 1; month <= 10; month++)
        PRINT(month * 350, "Simulating %02d/1990\n", month);
    assert_int_equal(at_the_kill().kind, PROGRESS_NONE);
}

TEST(a_bar_inside_an_epoch_yields_to_the_epochs)
{
    for (int pace_s = 2; pace_s <= 128; pace_s *= 4) {
        begin();
        for (int epoch = 1, second = 0; second + pace_s < HOUR; epoch++) {
            PRINT(second, "\nEpoch %d/50\n", epoch);
            second = run_bar(second, "", 0, 130, pace_s);
        }
        struct log_progress progress = at_the_kill();
        assert_known(progress.total, 50);
        assert_needs(progress, 50 * 130 * pace_s);
    }
}

TEST(a_bar_of_one_epoch_or_stage_promises_no_end)
{
    begin();
    run_bar(0, "Epoch 0: ", 0, 400, 10);
    assert_int_equal(running("02:00:00", HOUR)->logged_cause.progress.kind, PROGRESS_PART);
    assert_int_equal(forecast_of(running("02:00:00", HOUR)), FORECAST_NONE);
    assert_int_equal(forecast_of(running("01:01:00", HOUR)), FORECAST_TOO_LATE);
    begin();
    run_bar(0, "Loading shards: ", 0, 400, 10);
    assert_int_equal(forecast_of(running("02:00:00", HOUR)), FORECAST_NONE);
    begin();
    for (int minute = 0; minute < 60; minute++)
        PRINT(minute * 60, "%5dK .......... .......... %d%%  332K 40m\n", minute * 20, minute);
    assert_int_equal(at_the_kill().kind, PROGRESS_PART);
    begin();
    run_bar(run_bar(0, "", 0, 250, 10), "", 0, 250, 10);
    assert_int_equal(at_the_kill().kind, PROGRESS_PART);
    begin();
    run_bar(run_bar(0, "align: ", 0, 250, 10), "call: ", 0, 700, 10);
    assert_int_equal(at_the_kill().kind, PROGRESS_PART);
}

TEST(a_resumed_run_is_paced_by_what_it_did_itself)
{
    begin();
    for (int minute = 0; minute < 60; minute++)
        PRINT(minute * 60, "step %d/1000\n", 700 + minute);
    assert_needs(at_the_kill(), 5 * HOUR);
    begin();
    draw_bar(0, "", 0, 5000, 0, 0);
    run_bar(0, "", 3200, 5000, 10);
    assert_needs(at_the_kill(), 5 * HOUR);
}

TEST(a_slow_start_is_not_taken_for_the_pace)
{
    begin();
    run_bar(3000, "", 0, 600, 10);
    assert_needs(at_the_kill(), 9000);
    begin();
    PRINT(0, "loading\n");
    for (int second = 3000; second < HOUR; second += 10)
        PRINT(second, "step %d/600\n", second / 10 - 299);
    assert_needs(at_the_kill(), 9000);
}

TEST(counts_that_leave_a_buffer_together_do_not_seem_fast)
{
    begin();
    for (int step = 0; step < 300; step++)
        PRINT(step / 100 * 1150 + 1150, "step %d/3000\n", step + 1);
    assert_needs(at_the_kill(), 34500);
}

TEST(a_count_that_stopped_or_was_left_behind_gives_no_time)
{
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        begin();
        for (int second = 0; second < 600; second += 10)
            PRINT(second, "step %d/6000\n", second / 10 + 1);
        for (int second = 600; goes_on && second < HOUR; second += 5)
            PRINT(second, "waiting for the server\n");
        struct snapshot job = killed();
        assert_int_equal(job.logged_cause.progress.kind,
                         goes_on ? PROGRESS_NONE : PROGRESS_STOPPED);
        assert_int_equal(advised_s(job), 2 * HOUR);
    }
}

TEST(only_the_two_ends_of_a_long_log_are_read)
{
    begin();
    PRINT(0, "step 1/600\nstep 2/600\n");
    lseek(log_fd, 100 * GIB, SEEK_SET);
    PRINT(3599, "\nstep 59/600\nstep 60/600\n");
    assert_needs(at_the_kill(), 10 * HOUR);
}

TEST(a_running_job_is_told_whether_it_will_finish)
{
    begin();
    run_bar(0, "", 0, 1080, 10);
    assert_contains(verdict_of(running("04:00:00", HOUR)).prose.text,
                    "needs about 3h in all, so it should finish within its limit of 4h, unless");
    assert_int_equal(forecast_of(running("03:00:00", HOUR)), FORECAST_CLOSE);
    assert_int_equal(forecast_of(running("02:00:00", HOUR)), FORECAST_TOO_LATE);
    assert_int_equal(forecast_of(running("04:00:00", HOUR / 2)), FORECAST_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_bar_gives_the_time_and_the_advice_and_is_quoted_without_slurms_notice),
        CASE(a_count_near_its_end_does_not_lower_the_advice_since_stages_may_follow),
        CASE(counters_of_many_shapes_are_read),
        CASE(numbers_that_rise_but_are_no_progress_say_nothing),
        CASE(a_bar_inside_an_epoch_yields_to_the_epochs),
        CASE(a_bar_of_one_epoch_or_stage_promises_no_end),
        CASE(a_resumed_run_is_paced_by_what_it_did_itself),
        CASE(a_slow_start_is_not_taken_for_the_pace),
        CASE(counts_that_leave_a_buffer_together_do_not_seem_fast),
        CASE(a_count_that_stopped_or_was_left_behind_gives_no_time),
        CASE(only_the_two_ends_of_a_long_log_are_read),
        CASE(a_running_job_is_told_whether_it_will_finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
