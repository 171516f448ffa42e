/* The verdict, the notes and the advice. */
#include "tests/unit/support.h"

#include "shared/advice/advice.h"
#include "shared/config/settings.h"
#include "shared/diagnose/notes.h"
#include "shared/diagnose/verdict.h"

/* An hour of two, 7 CPUs busy of 8, and 12 GiB of 16. */
static struct snapshot healthy(void)
{
    return sample_snapshot(SNAPSHOT_END, "n1", 1750000000);
}

static struct snapshot with_cpus_busy(const char *timeline, int64_t hours)
{
    struct snapshot job = healthy();
    job.usage.timeline.series[SERIES_CPU] = timeline;
    job.usage.cpu_us = known_int(hours * 3600 * USEC_PER_SEC);
    return job;
}

static struct snapshot with_gpus(int64_t first_permille, int64_t second_permille)
{
    struct snapshot job = healthy();
    struct gpu_usage *gpus = arena_alloc(&test_arena, 2, sizeof *gpus);
    for (int i = 0; i < 2; i++) {
        int64_t permille = i ? second_permille : first_permille;
        gpus[i] = (struct gpu_usage){.watched_s = known_int(3600),
                                     .util_permille = known_int(permille),
                                     .idle_s = known_int(permille ? 0 : 3600)};
    }
    job.usage.gpus = gpus;
    job.usage.gpu_count = 2;
    set_key(&job, "TresPerNode", "gres/gpu:a100:2");
    return job;
}

static const char *note_ids(struct snapshot job)
{
    struct settings settings;
    struct notes notes;
    settings_parse(&settings, 0, NULL, NULL);
    notes_of(&notes, only_run(written(&job)), &settings.policy);
    const char *ids = "";
    for (size_t i = 0; i < notes.count; i++)
        ids = TEXT("%s%s%s", ids, i ? " " : "", notes.items[i].id);
    return ids;
}

static const char *changes_for(const struct run *const runs[], size_t count)
{
    struct advice advice;
    advice_for(&advice, runs[count - 1], runs, count, NULL);
    const char *lines = "";
    for (const struct suggestion *one = advice.of; one < advice.of + RESOURCE_COUNT; one++)
        if (suggestion_is_change(one))
            lines = TEXT("%s%s%s", lines, *lines ? " " : "",
                         *one->next.text ? one->next.text : "(removed)");
    return lines;
}

static const char *changes(struct snapshot job)
{
    const struct run *run = only_run(written(&job));
    return changes_for(&run, 1);
}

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

TEST(a_healthy_run_gets_no_note_and_no_change)
{
    assert_string_equal(note_ids(healthy()), "");
    assert_string_equal(note_ids(with_gpus(900, 800)), "");
    struct snapshot job = healthy();
    job.usage.mem_peak_bytes = known_int(13 * GIB);
    set_key(&job, "TimeLimit", "01:40:00");
    assert_string_equal(changes(job), "");
}

TEST(notes_come_costliest_first)
{
    struct snapshot job = with_gpus(0, 0);
    job.usage.mem_peak_bytes = known_int(GIB);
    job.usage.io_stall_us = known_int(2400 * USEC_PER_SEC);
    set_key(&job, "TimeLimit", "1-00:00:00");
    assert_string_equal(note_ids(job), "idle-gpu io-stall spare-memory spare-time");
    job = with_cpus_busy("1000,1000", 1);
    job.usage.mem_peak_bytes = known_int(15 * GIB);
    job.usage.mem_stall_us = known_int(500 * USEC_PER_SEC);
    set_key(&job, "TimeLimit", "01:03:00");
    assert_string_equal(note_ids(job), "near-memory-limit near-time-limit serial memory-stall");
    assert_string_equal(note_ids(with_cpus_busy("1000,5000", 3)), "low-cpu");
}

TEST(a_slow_gpu_is_called_starved_only_if_the_cpus_were_flat_out)
{
    struct snapshot job = with_gpus(100, 200);
    assert_string_equal(note_ids(job), "low-gpu");
    job.usage.cpu_us = known_int(8 * 3500 * USEC_PER_SEC);
    assert_string_equal(note_ids(job), "starved-gpu");
    assert_contains(changes(job), "--cpus-per-task=16");
}

TEST(nobody_is_scolded_for_what_they_could_not_help_or_we_do_not_know)
{
    struct snapshot job = with_cpus_busy("10,10", 0);
    job.usage.mem_peak_bytes = known_int(MIB);
    set_key(&job, "RunTime", "00:04:00");
    assert_string_equal(note_ids(job), "");

    job = with_cpus_busy("4000,4000", 4);
    job.usage.threads_per_core = known_int(2);
    job.usage.mem_peak_bytes = known_int(GIB);
    job.default_mem_per_cpu_bytes = known_int(2 * GIB);
    assert_string_equal(note_ids(job), "");
    assert_null(strstr(changes(job), "--cpus"));

    job = healthy();
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "OverSubscribe", "NO");
    assert_string_equal(note_ids(job), "");
    assert_null(strstr(changes(job), "--mem"));

    job = with_gpus(0, 0);
    job.usage.cpu_us = job.usage.mem_peak_bytes = UNKNOWN_INT;
    for (int i = 0; i < 2; i++)
        ((struct gpu_usage *)job.usage.gpus)[i].watched_s = known_int(60);
    assert_string_equal(note_ids(job), "");
}

TEST(fewer_cpus_bring_more_memory_for_each)
{
    assert_string_equal(changes(with_cpus_busy("1000,2000", 1)),
                        "--mem-per-cpu=7424M --time=01:45:00 --cpus-per-task=2");
    struct snapshot job = with_cpus_busy("1000,1000", 1);
    job.usage.mem_peak_bytes = UNKNOWN_INT;
    assert_string_equal(changes(job), "--mem-per-cpu=16G --time=01:45:00 --cpus-per-task=1");
}

TEST(fewer_cpus_than_the_bursts_used_bring_more_time)
{
    struct snapshot job = with_cpus_busy("1000,1000", 1);
    job.usage.timeline.series[SERIES_CPU_PEAK] = "8000,8000";
    assert_contains(changes(job), "--time=02:45:00 --cpus-per-task=1");
}

TEST(tasks_are_taken_away_only_from_serial_code)
{
    for (int parallel = 0; parallel < 2; parallel++) {
        struct snapshot job = with_cpus_busy(parallel ? "3000,3000" : "1000,1000", 1);
        set_key(&job, "NumTasks", "8");
        set_key(&job, "CPUs/Task", "1");
        assert_int_equal(strstr(changes(job), "--ntasks=1") == NULL, parallel);
    }
}

TEST(unused_gpus_go_and_memory_that_hung_on_them_stays)
{
    assert_contains(changes(with_gpus(900, 0)), "--gres=gpu:a100:1");
    struct snapshot job = with_gpus(0, 0);
    set_key(&job, "MemPerTres", "gres/gpu:8192");
    assert_string_equal(changes(job), "--mem=14848M --time=01:45:00 (removed)");
    job = with_gpus(900, 0);
    set_key(&job, "TresPerNode", "gres/gpu:$x;y:2");
    assert_contains(changes(job), "--gres=gpu:1");
}

TEST(the_limit_that_killed_a_run_is_raised_until_a_run_shows_the_need)
{
    struct snapshot killed = with_cpus_busy("1000,1000", 1),
                    later = sample_snapshot(SNAPSHOT_END, "n1", 1760000000);
    set_key(&killed, "JobState", "TIMEOUT");
    set_key(&killed, "RunTime", "02:00:10");
    killed.usage.mem_peak_bytes = known_int(GIB);
    assert_string_equal(changes(killed), "--time=04:00:00");
    set_key(&later, "TimeLimit", "1-00:00:00");
    const struct run *both[] = {only_run(written(&killed)), only_run(written(&later))};
    assert_contains(changes_for(both, 2), "--time=03:15:00");

    killed = healthy();
    killed.usage.oom_kills = known_int(1);
    killed.usage.mem_peak_bytes = known_int(GIB);
    assert_string_equal(changes(killed), "--mem-per-cpu=4G");
}

TEST(advised_memory_always_covers_the_peak_and_is_never_far_above_it)
{
    for (int round = 0; round < 400; round++) {
        int64_t busy = 1 + random_below(8),
                peak = 1 + random_below(INT64_C(14) * GIB >> random_below(10));
        struct snapshot job = with_cpus_busy(TEXT("%d000", (int)busy), busy);
        job.usage.mem_peak_bytes = known_int(peak);
        const struct run *run = only_run(written(&job));
        struct advice advice;
        advice_for(&advice, run, &run, 1, NULL);
        int64_t each =
            units_parse_size(strchr(advice.of[RESOURCE_MEMORY].next.text, '=') + 1, 1).value;
        assert_known(units_parse_count(strchr(advice.of[RESOURCE_CPUS].next.text, '=') + 1), busy);
        assert_in_range(each * busy, peak + peak / 10, peak + peak * 3 / 10 + 48 * MIB);
    }
}

TEST(a_site_capture_at_its_limit_is_not_said_to_need_more)
{
    const struct run *run = only_run(read_text("tests/data/site/job-408306.txt"));
    assert_string_equal(changes_for(&run, 1), "--time=05:00:00");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_verdict_explains_exit_codes_and_signals),
        CASE(a_healthy_run_gets_no_note_and_no_change),
        CASE(notes_come_costliest_first),
        CASE(a_slow_gpu_is_called_starved_only_if_the_cpus_were_flat_out),
        CASE(nobody_is_scolded_for_what_they_could_not_help_or_we_do_not_know),
        CASE(fewer_cpus_bring_more_memory_for_each),
        CASE(fewer_cpus_than_the_bursts_used_bring_more_time),
        CASE(tasks_are_taken_away_only_from_serial_code),
        CASE(unused_gpus_go_and_memory_that_hung_on_them_stays),
        CASE(the_limit_that_killed_a_run_is_raised_until_a_run_shows_the_need),
        CASE(advised_memory_always_covers_the_peak_and_is_never_far_above_it),
        CASE(a_site_capture_at_its_limit_is_not_said_to_need_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
