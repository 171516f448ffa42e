/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What sbatch --fit makes of a history, and what it says. */
#include "tests/unit/support.h"

#include "shared/core/capture/fingerprint.h"
#include "shared/core/config/settings.h"
#include "shared/user/history/fit.h"

#define HOUR INT64_C(3600)
#define SCRIPT 77

static struct history_entry entries[64];
static struct work_history history = {.entries = entries};

/* Adds a run of an hour on one CPU, after all the others. It had 64 GiB and a day. */
static struct history_entry *ran(int64_t used_gib)
{
    int64_t id = (int64_t)history.count + 1, start = TEST_NOW + id * 2 * HOUR;
    maybe_int used = known_int(used_gib * GIB), limit = known_int(64 * GIB);
    struct history_entry *entry = &entries[history.count++];
    *entry = (struct history_entry){
        .sample = {.job_id = known_int(id),
                   .start_at = known_int(start),
                   .script = known_int(SCRIPT),
                   .tasks = known_int(1),
                   .cpus_per_task = known_int(1),
                   .succeeded = true,
                   .measured = true,
                   .elapsed_s = known_int(HOUR),
                   .time_limit_s = known_int(SEC_PER_DAY),
                   .working = {used, used, used},
                   .resident = {used, used, used},
                   .limit = {limit, limit, limit}},
        .end_at = known_int(start + HOUR),
        .mem_form = known_int(MEM_PER_NODE),
        .mem_bytes = limit,
    };
    return entry;
}

static struct history_entry *fitted_to(int64_t gib, struct history_entry *entry)
{
    maybe_int limit = known_int(gib * GIB);
    entry->typed_mem_bytes = entry->mem_bytes;
    entry->mem_bytes = limit;
    entry->sample.limit = (struct footprint){limit, limit, limit};
    return entry;
}

static struct history_entry *failing(struct history_entry *entry)
{
    entry->sample.succeeded = false;
    entry->failed = known_int(1);
    return entry;
}

static void start_with(int runs, int64_t used_gib)
{
    history.count = 0;
    for (int i = 0; i < runs; i++)
        ran(used_gib);
}

static struct submission asking(int64_t gib)
{
    return (struct submission){
        .memory = {.form = MEM_PER_NODE, .bytes = gib * GIB, .shape = shape_of(1, 1, 0, 0)},
        .time_limit_s = known_int(SEC_PER_DAY),
        .script = known_int(SCRIPT),
    };
}

static struct fit fit_of(struct submission submission)
{
    struct fit fit;
    assert_true(fit_decide(&fit, &submission, &history));
    return fit;
}

static const char *said(struct submission submission, enum fit_mode mode)
{
    struct settings settings;
    settings_parse(&settings, 0, NULL, NULL);
    struct fit fit = fit_of(submission);
    return TEXT("%s", fit_line(&fit, mode, "train", &settings.policy).text);
}

static void assert_held(struct fit_verdict verdict, const char *why)
{
    assert_int_equal(verdict.outcome, FIT_HELD);
    assert_int_equal(verdict.value, verdict.typed);
    assert_contains(verdict.why, why);
}

TEST(a_large_saving_is_offered_and_then_made)
{
    start_with(12, 9);
    struct fit fit = fit_of(asking(64));
    assert_int_equal(fit.memory.outcome, FIT_LOWERS);
    assert_in_range(fit.memory.value, 10 * GIB, 13 * GIB);
    const char *size = TEXT("%s", units_slurm_size(fit.memory.value / MIB).text);
    assert_string_equal(
        said(asking(64), FIT_OFF),
        TEXT("your last 12 runs of train used at most 9 GiB of 64 GiB; --fit would ask for %s",
             size));
    assert_string_equal(
        said(asking(64), FIT_MEMORY),
        TEXT("lowered --mem from 64G to %s, from your last 12 runs of train", size));
    assert_contains(said(asking(64), FIT_ALL), " and --time from 1-00:00:00 to ");
    assert_contains(said(asking(16), FIT_OFF), "took at most 1h of 1d; --fit=all would ask for");
}

TEST(too_little_history_changes_nothing)
{
    for (int runs = 0; runs < FIT_MIN_SUCCESSES; runs++) {
        start_with(runs, 1);
        failing(ran(1));
        assert_held(fit_of(asking(64)).memory, "needs 3 successful");
        assert_held(fit_of(asking(64)).time, "needs 3 successful");
        assert_string_equal(said(asking(64), FIT_OFF), "");
        assert_contains(said(asking(64), FIT_ALL), "needs 3 successful runs");
    }
}

TEST(what_was_left_to_a_default_stays_so)
{
    start_with(12, 1);
    struct submission submission = {.memory.shape = shape_of(1, 1, 0, 0)};
    assert_int_equal(fit_of(submission).memory.outcome, FIT_UNSTATED);
    assert_int_equal(fit_of(submission).time.outcome, FIT_UNSTATED);
}

TEST(a_request_that_is_too_low_is_warned_of_and_not_raised)
{
    start_with(12, 9);
    assert_int_equal(fit_of(asking(8)).memory.outcome, FIT_LIKELY_KILL);
    assert_contains(said(asking(8), FIT_OFF), "used 9 GiB, and this job asks for 8 GiB; --mem=");
    assert_contains(said(asking(8), FIT_MEMORY), "is safer");
}

TEST(after_a_kill_nothing_is_lowered_until_the_work_has_succeeded)
{
    start_with(12, 9);
    failing(fitted_to(11, ran(11)))->sample.out_of_memory = true;
    assert_held(fit_of(asking(64)).memory, "succeeded");
    assert_held(fit_of(asking(64)).time, "succeeded");
    assert_contains(said(asking(11), FIT_OFF), "ran out of memory");
    ran(14);
    assert_int_equal(fit_of(asking(64)).memory.outcome, FIT_LOWERS);
    assert_in_range(fit_of(asking(64)).memory.value, 15 * GIB, 21 * GIB);
}

TEST(a_size_at_which_a_fitted_run_failed_is_not_tried_again)
{
    start_with(12, 9);
    failing(fitted_to(11, ran(1)));
    assert_held(fit_of(asking(64)).memory, "succeeded");
    ran(9);
    assert_int_equal(fit_of(asking(64)).memory.value, 22 * GIB);
}

TEST(a_failure_that_was_not_fitted_holds_nothing_back)
{
    start_with(12, 9);
    failing(ran(1));
    assert_int_equal(fit_of(asking(64)).memory.outcome, FIT_LOWERS);
}

TEST(asking_for_more_than_ever_is_taken_as_a_larger_input)
{
    start_with(0, 0);
    for (int i = 0; i < 12; i++)
        fitted_to(12, ran(9));
    assert_in_range(fit_of(asking(64)).memory.value, 10 * GIB, 13 * GIB);
    assert_in_range(fit_of(asking(128)).memory.value, 20 * GIB, 26 * GIB);
}

TEST(time_allows_for_fewer_cpus_and_for_the_least_that_the_user_accepts)
{
    start_with(40, 9);
    struct submission submission = asking(64);
    assert_in_range(fit_of(submission).time.value, HOUR, 10 * HOUR);
    submission.time_min_s = 20 * HOUR;
    assert_int_equal(fit_of(submission).time.value, 20 * HOUR);
    entries[0].sample.cpus_per_task = known_int(32);
    assert_int_equal(fit_of(asking(64)).time.outcome, FIT_NO_SAVING);
}

TEST(memory_that_brought_cpus_which_the_work_used_is_kept)
{
    start_with(12, 1);
    entries[0].cpus_follow_memory = known_int(1);
    entries[0].sample.burst_cpus = known_int(1020);
    assert_int_equal(fit_of(asking(64)).memory.outcome, FIT_LOWERS);
    entries[0].sample.burst_cpus = known_int(4000);
    assert_contains(said(asking(64), FIT_MEMORY), "MaxMemPerCPU");
}

TEST(any_fit_is_below_the_request_and_above_every_run)
{
    int lowered = 0;
    for (int round = 0; round < 2000; round++) {
        int64_t highest = 0;
        start_with(0, 0);
        for (int64_t left = random_below(20); left > 0; left--) {
            struct history_entry *entry = ran(1 + random_below(30));
            highest = max(highest, entry->sample.working.node_bytes.value);
            if (!random_below(15))
                failing(fitted_to(31, entry))->sample.out_of_memory = random_below(2);
        }
        struct submission submission = asking(1 + random_below(200));
        submission.memory.form = random_below(2) ? MEM_PER_NODE : MEM_PER_CPU;
        struct fit_verdict memory = fit_of(submission).memory;
        if (memory.outcome != FIT_LOWERS)
            continue;
        lowered++;
        assert_in_range(memory.value, highest + 1, submission.memory.bytes - 1);
        assert_int_equal(memory.value % MIB, 0);
    }
    assert_true(lowered > 500);
}

TEST(more_gpus_than_before_each_get_what_one_needed)
{
    start_with(12, 10);
    for (size_t i = 0; i < history.count; i++) {
        entries[i].mem_form = known_int(MEM_PER_GPU);
        entries[i].sample.used_gpus = known_int(1);
    }
    struct submission submission = asking(64);
    submission.memory.form = MEM_PER_GPU;
    submission.memory.shape.gpus_per_node = 4;
    assert_in_range(fit_of(submission).memory.value, 11 * GIB, 14 * GIB);
    entries[0].sample.used_gpus = known_int(4);
    assert_in_range(fit_of(submission).memory.value, 2 * GIB, 4 * GIB);
}

TEST(a_larger_input_needs_a_larger_heap_and_larger_steps_too)
{
    start_with(12, 4);
    entries[0].sample.jvm_bytes = known_int(4 * GIB);
    assert_in_range(fit_of(asking(128)).memory.value, 32 * GIB, 42 * GIB);
    start_with(12, 1);
    maybe_int step = known_int(16 * GIB);
    entries[0].sample.steps = (struct footprint){step, step, step};
    assert_int_equal(fit_of(asking(128)).memory.value, 32 * GIB);
}

TEST(a_request_with_another_option_is_compared_by_what_it_gives_a_node)
{
    start_with(12, 9);
    struct submission submission = asking(32);
    submission.memory.form = MEM_PER_CPU;
    submission.memory.shape = shape_of(2, 1, 2, 1);
    int64_t usual = fit_of(submission).memory.value;
    submission.memory.bytes *= 4;
    assert_in_range(fit_of(submission).memory.value, 7 * usual / 2, 9 * usual / 2);
    failing(fitted_to(40, ran(1)));
    ran(9);
    submission.memory.bytes = 48 * GIB;
    assert_int_equal(fit_of(submission).memory.value, 40 * GIB);
}

TEST(a_fingerprint_is_of_the_commands_alone)
{
    int64_t plain = fingerprint_of_script("prepare\ntrain --size 3").value;
    assert_known(fingerprint_of_script(
                     "#!/bin/sh\n#SBATCH --mem=1G\n\nprepare\n  # why\n\ttrain --size 3\n"),
                 plain);
    assert_int_not_equal(fingerprint_of_script("prepare\ntrain --size 4").value, plain);
    assert_int_not_equal(fingerprint_of_script("preparetrain --size 3").value, plain);
    assert_int_not_equal(fingerprint_of_words((const char *[]){"a", NULL}, 2).value,
                         fingerprint_of_words((const char *[]){NULL, "a"}, 2).value);
}

TEST(a_script_that_has_not_succeeded_is_not_lowered)
{
    start_with(12, 9);
    struct submission edited = asking(64);
    edited.script = known_int(SCRIPT + 1);
    assert_held(fit_of(edited).memory, "not yet succeeded");
    assert_held(fit_of(edited).time, "not yet succeeded");
    failing(ran(1))->sample.script = edited.script;
    assert_held(fit_of(edited).memory, "not yet succeeded");
    ran(9)->sample.script = edited.script;
    assert_int_equal(fit_of(edited).memory.outcome, FIT_LOWERS);
    edited.script = UNKNOWN_INT;
    assert_held(fit_of(edited).memory, "standard input");
}

TEST(runs_without_a_fingerprint_vouch_for_no_script)
{
    start_with(12, 9);
    for (size_t i = 0; i < history.count; i++)
        entries[i].sample.script = UNKNOWN_INT;
    assert_held(fit_of(asking(64)).memory, "not yet succeeded");
    ran(9);
    assert_int_equal(fit_of(asking(64)).memory.outcome, FIT_LOWERS);
}

TEST(a_script_that_is_generated_for_each_submission_says_nothing)
{
    start_with(12, 9);
    for (size_t i = 0; i < history.count; i++)
        entries[i].sample.script = known_int((int64_t)i / 4);
    assert_held(fit_of(asking(64)).memory, "not yet succeeded");
    for (size_t i = 0; i < history.count; i++)
        entries[i].sample.array_job_id = known_int(1 + (int64_t)i / 4);
    assert_int_equal(fit_of(asking(64)).memory.outcome, FIT_LOWERS);
}

TEST(a_fit_keeps_to_the_limits_that_its_queue_had_last)
{
    start_with(12, 1);
    struct queue *queue = &entries[11].queue;
    queue->min_mem_bytes = known_int(32 * GIB);
    struct submission submission = asking(64);
    assert_int_equal(fit_of(submission).memory.value, 32 * GIB);
    submission.nodes = 4;
    assert_int_equal(fit_of(submission).memory.value, 8 * GIB);
    submission.site =
        (struct site_floors){.mem_bytes = known_int(9 * GIB), .time_s = known_int(20 * HOUR)};
    assert_int_equal(fit_of(submission).memory.value, 9 * GIB);
    assert_int_equal(fit_of(submission).time.value, 20 * HOUR);
    queue->max_mem_bytes = known_int(GIB);
    queue->max_time_s = known_int(60);
    struct fit above_old_caps = fit_of(asking(64));
    queue->max_mem_bytes = queue->max_time_s = UNKNOWN_INT;
    assert_int_equal(above_old_caps.memory.value, fit_of(asking(64)).memory.value);
    assert_int_equal(above_old_caps.time.value, fit_of(asking(64)).time.value);
    submission.queue = known_int(5);
    assert_held(fit_of(submission).memory, "partition and QOS");
    queue->whole_nodes = true;
    assert_held(fit_of(asking(64)).memory, "nodes to itself");
}

TEST(more_gpus_keep_more_memory_and_fewer_keep_more_time)
{
    start_with(12, 4);
    for (size_t i = 0; i < history.count; i++)
        entries[i].sample.used_gpus = known_int(2);
    struct submission submission = asking(64);
    submission.gpus = 2;
    struct fit same = fit_of(submission);
    submission.gpus = 8;
    assert_in_range(fit_of(submission).memory.value, 3 * same.memory.value, 5 * same.memory.value);
    submission.gpus = 1;
    assert_true(fit_of(submission).time.value > same.time.value);
}

TEST(the_hint_is_silent_where_the_job_may_get_more_cpus_or_gpus)
{
    start_with(12, 9);
    struct submission submission = asking(8);
    submission.memory.form = MEM_PER_CPU;
    assert_contains(said(submission, FIT_OFF), "is safer");
    submission.whole_nodes = true;
    assert_int_equal(fit_of(submission).memory.value, 8 * GIB);
    submission.whole_nodes = false;
    entries[0].sample.cpus_per_task = known_int(2);
    assert_int_equal(fit_of(submission).memory.value, 8 * GIB);
    submission.memory.form = MEM_PER_GPU;
    assert_contains(said(submission, FIT_OFF), "is safer");
    submission.may_get_more = true;
    assert_int_equal(fit_of(submission).memory.value, 8 * GIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_large_saving_is_offered_and_then_made),
        CASE(too_little_history_changes_nothing),
        CASE(what_was_left_to_a_default_stays_so),
        CASE(a_request_that_is_too_low_is_warned_of_and_not_raised),
        CASE(after_a_kill_nothing_is_lowered_until_the_work_has_succeeded),
        CASE(a_size_at_which_a_fitted_run_failed_is_not_tried_again),
        CASE(a_failure_that_was_not_fitted_holds_nothing_back),
        CASE(asking_for_more_than_ever_is_taken_as_a_larger_input),
        CASE(time_allows_for_fewer_cpus_and_for_the_least_that_the_user_accepts),
        CASE(memory_that_brought_cpus_which_the_work_used_is_kept),
        CASE(any_fit_is_below_the_request_and_above_every_run),
        CASE(more_gpus_than_before_each_get_what_one_needed),
        CASE(a_larger_input_needs_a_larger_heap_and_larger_steps_too),
        CASE(a_request_with_another_option_is_compared_by_what_it_gives_a_node),
        CASE(a_fingerprint_is_of_the_commands_alone),
        CASE(a_script_that_has_not_succeeded_is_not_lowered),
        CASE(runs_without_a_fingerprint_vouch_for_no_script),
        CASE(a_script_that_is_generated_for_each_submission_says_nothing),
        CASE(a_fit_keeps_to_the_limits_that_its_queue_had_last),
        CASE(more_gpus_keep_more_memory_and_fewer_keep_more_time),
        CASE(the_hint_is_silent_where_the_job_may_get_more_cpus_or_gpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
