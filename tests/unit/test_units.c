/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's notations, and figures for people. */
#include "tests/unit/support.h"

#include <stdlib.h>

#include "cli/select/dates.h"
#include "plugin/common/protocol/event.h"
#include "shared/core/config/settings.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/slurm/tres.h"
#include "shared/user/text/human.h"

TEST(sizes_count_in_1024s_and_nonsense_is_unknown)
{
    assert_known(units_parse_size("937.50G", MIB), 960000 * MIB);
    assert_known(units_parse_size("2T", MIB), 2048 * GIB);
    assert_known(units_parse_size("40000", MIB), 40000 * MIB);
    const char *wrong[] = {"", "G", "-1G", "1X", "1GB", "1,5G", "1e3", "99999999999P", "1 ", NULL};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_unknown(units_parse_size(wrong[i], MIB));
}

TEST(durations_take_all_of_slurms_forms)
{
    assert_known(units_parse_duration("5"), 300);
    assert_known(units_parse_duration("5:07"), 307);
    assert_known(units_parse_duration("01:02:03"), 3723);
    assert_known(units_parse_duration("2-3"), 51 * 3600);
    assert_known(units_parse_duration("2-03:04"), 51 * 3600 + 240);
    const char *wrong[] = {"UNLIMITED", "1:", "1:2:3:4", "1-2-3", "-1", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_unknown(units_parse_duration(wrong[i]));
    for (int i = 0; i < 2000; i++) {
        int64_t seconds = random_below(400 * SEC_PER_DAY);
        assert_known(units_parse_duration(units_slurm_duration(seconds).text), seconds);
    }
}

TEST(gpus_are_counted_once_in_every_spelling)
{
    static const struct {
        const char *list;
        int64_t count;
    } rows[] = {
        {"cpu=4,gres/gpu=2,gres/gpu:a100=2", 2},
        {"gres/gpu:a100=1,gres/gpu:v100=2", 3},
        {"gres/gpu:nvidia_a100-sxm4_3g.20gb=1", 1},
        {"gres:gpu:4", 4},
        {"gres/gpu:0", 0},
        {"gpu", 1},
        {"gpu:titanxp", 1},
        {"gpu:2080:3", 3},
        {"gres/gpu:1g.5gb", 1},
        {"gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3)", 3},
        {"gres/gpumem=4G,gres/gpuutil=90,gres/shard=2", -1},
        {"(null)", -1},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_known(tres_gpus(rows[i].list).count, rows[i].count);
}

TEST(host_lists_expand_and_fold)
{
    struct hostlist hosts;
    assert_true(hostlist_expand(&hosts, &test_arena, "gpu[08-10,12],r[1-2]n[1-2],login"));
    assert_int_equal(hosts.count, 9);
    assert_string_equal(hosts.names[1], "gpu09");
    assert_string_equal(hostlist_fold(&hosts, &test_arena),
                        "gpu[08-10,12],r1n[1-2],r2n[1-2],login");
    const char *wrong[] = {"n[1-", "n]", "n[2-1]", "n[]", "n[1-999999999999]", "a,,b"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(hostlist_expand(&hosts, &test_arena, wrong[i]));
}

TEST(people_never_see_a_rounded_zero_or_hundred)
{
    assert_string_equal(human_percent(0.001).text, "<1%");
    assert_string_equal(human_percent(0.996).text, "99%");
    assert_string_equal(human_amount(0.001).text, "<0.01");
    assert_string_equal(human_size(1024 * MIB - 1).text, "1 GiB");
    assert_string_equal(human_duration(11365).text, "3h 09m");
    assert_string_equal(human_text("a\033[1m\xe2\x80\xae", CHARSET_ASCII, 40).text,
                        "a\\x1b[1m\\xe2\\x80\\xae");
    assert_string_equal(human_text("abcdefghij", CHARSET_ASCII, 7).text, "abcd...");
}

TEST(dates_are_read_as_sacct_reads_them)
{
    setenv("TZ", "UTC", 1);
    tzset();
    const int64_t midnight = 1748736000, now = midnight + 10 * 3600; /* 1 June 2025 */
    const struct {
        const char *text;
        int64_t when;
    } rows[] = {
        {"2025-06-01", midnight},
        {"2025-06-01T01:02:03", midnight + 3723},
        {"2025-06-01 01:02", midnight + 3720},
        {"05/31", midnight - SEC_PER_DAY},
        {"05/31/25", midnight - SEC_PER_DAY},
        {"0531", midnight - SEC_PER_DAY},
        {"09:30", midnight + 9 * 3600 + 1800},
        {"yesterday", midnight - SEC_PER_DAY},
        {"now-2days", now - 2 * SEC_PER_DAY},
        {"now-90", now - 90},
        {"7d", now - 7 * SEC_PER_DAY},
        {"30min", now - 1800},
        {"1-12:00:00", now - 36 * 3600},
        {"2025-06-31", -1},
        {"31/05", -1},
        {"12", -1},
        {"6months", -1},
        {"", -1},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_known(date_parse(rows[i].text, now), rows[i].when);
}

TEST(a_wrong_setting_keeps_its_default)
{
    struct settings settings;
    char *const good[] = {"store=/s", "checkpoint=5m", "spool_max=1G", "cpu_low=0", "report=file"};
    assert_true(settings_parse(&settings, COUNT_OF(good), good, NULL));
    assert_int_equal(settings.checkpoint_s, 300);
    assert_int_equal(settings.spool_max_bytes, GIB);
    char *const wrong[] = {"deadline=0", "deadline=1h", "deadline",
                           "deadline=",  "dead=1",      "store=relative"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(settings_parse(&settings, 2, (char *const[]){"store=/s", wrong[i]}, NULL));
        assert_int_equal(settings.deadline_s, 5);
        assert_string_equal(settings.store, "/s");
    }
}

TEST(no_slip_opens_a_pilot_to_the_whole_site)
{
    struct settings settings;
    char *const slips[] = {"usres=ann", "Users=ann",          "users",
                           "users=",    "users:ann",          "partitions=",
                           "group=a",   "store=/s,users=ann", "gpus=onpartitions=a"};
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        assert_false(settings_parse(&settings, 2, (char *const[]){slips[i], "store=/s"}, NULL));
        assert_false(pilot_has_user(&settings.pilot, 7, "bob"));
    }
    assert_false(settings_parse(&settings, 2, (char *const[]){"store=/s", "deadline=0"}, NULL));
    assert_true(pilot_has_user(&settings.pilot, 7, "bob"));
}

TEST(an_event_from_a_later_release_is_understood)
{
    struct encoder message = {0};
    struct event sent = {.kind = known_int(EVENT_BATCH_LOG),
                         .job_id = known_int(7),
                         .uid = known_int(0),
                         .gid = known_int(0),
                         .log_path = "/a=b\n"},
                 got;
    sent.report = memset(arena_alloc(&test_arena, EVENT_MAX_BYTES + 1, 1), 'x', EVENT_MAX_BYTES);
    encoder_add(&message, "new_key=1", sizeof "new_key=1");
    event_encode(&message, &sent);
    assert_true(event_decode(&got, message.out.bytes, message.out.length));
    assert_string_equal(got.log_path, sent.log_path);
    assert_unknown(got.deadline);
    assert_null(got.report);
    assert_false(event_decode(&got, message.out.bytes, message.out.length - 1));
    free(message.out.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(sizes_count_in_1024s_and_nonsense_is_unknown),
        CASE(durations_take_all_of_slurms_forms),
        CASE(gpus_are_counted_once_in_every_spelling),
        CASE(host_lists_expand_and_fold),
        CASE(people_never_see_a_rounded_zero_or_hundred),
        CASE(dates_are_read_as_sacct_reads_them),
        CASE(a_wrong_setting_keeps_its_default),
        CASE(no_slip_opens_a_pilot_to_the_whole_site),
        CASE(an_event_from_a_later_release_is_understood),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
