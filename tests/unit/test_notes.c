/* The notes. */
#include "tests/unit/jobs.h"

#include "shared/config/settings.h"
#include "shared/diagnose/notes.h"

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

TEST(a_healthy_run_gets_no_note)
{
    assert_string_equal(note_ids(healthy()), "");
    assert_string_equal(note_ids(with_gpus(900, 800)), "");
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

    job = healthy();
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "OverSubscribe", "NO");
    assert_string_equal(note_ids(job), "");

    job = with_gpus(0, 0);
    job.usage.cpu_us = job.usage.mem_peak_bytes = UNKNOWN_INT;
    for (int i = 0; i < 2; i++)
        ((struct gpu_usage *)job.usage.gpus)[i].watched_s = known_int(60);
    assert_string_equal(note_ids(job), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_healthy_run_gets_no_note),
        CASE(notes_come_costliest_first),
        CASE(a_slow_gpu_is_called_starved_only_if_the_cpus_were_flat_out),
        CASE(nobody_is_scolded_for_what_they_could_not_help_or_we_do_not_know),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
