/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which logs hold data, and when a store counts as slow. */
#include "tests/unit/replay.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "plugin/common/protocol/locks.h"
#include "plugin/user/deliver/data_file.h"
#include "shared/core/util/clock.h"

static bool is_data(const char *content)
{
    site_write("log", content);
    int fd = open(site_path("log"), O_RDONLY);
    bool verdict = data_file_by_content(fd);
    close(fd);
    return verdict;
}

TEST(only_some_names_are_those_of_logs)
{
    const char *logs[] = {"a.json.log",  "/a/run.err", "/a.json/slurm-71", "slurm-70_3.out",
                          "x-00071.out", "x.o71",      "x.o70_3",          "output.71"};
    const char *others[] = {"results.txt", "results.out", "/71/out", "x-171.out", "x-71.txt",
                            "x-71.dat",    "x.csv.71",    "x-71.o",  "/a.log/x",  "x_3.out"};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        assert_true(is_named_as_log(logs[i], 71, known_int(70), known_int(3)));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(is_named_as_log(others[i], 71, known_int(70), known_int(3)));
    /* The task whose index is the array's id. */
    assert_false(is_named_as_log("sample_70.out", 71, known_int(70), known_int(70)));
    assert_true(is_named_as_log("slurm-70_70.out", 71, known_int(70), known_int(70)));
}

TEST(data_is_told_by_its_content)
{
    assert_true(is_data("[\n  {\"a\": 1}\n]\n"));
    assert_true(is_data("{\"a\": 1}\n{\"a\": 2}\n"));
    assert_true(is_data("[1, 2]"));
    assert_true(is_data("0 0.0\n1 0.5\n 2 -2e3\n"));
    assert_true(is_data("id,name\n1,\"a,b\"\n2,c\n"));
    assert_true(is_data("a\tb\n1\t2\n3\t4\n"));
    assert_true(is_data("0.25\n0.5\n1e-3 \n"));
    assert_true(is_data("step energy\n1 2\n2 3\n3 5\n"));
    assert_true(is_data("# made today\n# by a tool\na\tb\n1\t2\n3\t4\n"));
    assert_true(is_data("@read1\nACGT\n+\nIIII\n"));
    assert_true(is_data(">chr1 test\nACGT\n"));
    assert_true(is_data("<?xml version=\"1.0\"?>\n<a/>\n"));
}

TEST(long_text_without_words_is_data_whatever_its_format)
{
    static const struct {
        const char *piece;
        bool is_data;
    } cases[] = {
        {"C 0.000 1.396 0.000\n", true},
        {"chr1 100 200 +\n", true},
        {"(A:0.1,B:0.2):0.3,", true},
        {"1;a;0.5\r\n", true},
        {"CC(=O)OC1=CC=CC=C1\n", true},
        {"- seed: 4\n  loss: 0.5\n", true},
        {"ATOM      1  N   MET A   1\n", true},
        {"17\n", true},
        {"step 17\n", false},
        {"Done.\n", false},
        {"\r 10%|#   | 3/30", false},
        {"\033[32mOK\033[0m\n", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = "";
        while (strlen(text) < 300)
            text = TEXT("%s%s", text, cases[i].piece);
        assert_int_equal(is_data(text), cases[i].is_data);
    }
}

TEST(a_log_is_not_taken_for_data)
{
    assert_false(is_data(""));
    assert_false(is_data("1\n2\n3\n4\n"));
    assert_false(is_data("[INFO] started\n[INFO] done [ok]\n"));
    assert_false(is_data("[2025-06-01 12:00] step [1/1]\n"));
    assert_false(is_data("{\"lr\": 0.1}\nTraceback (most recent call last):\n"));
    assert_false(is_data("12:00:01,123 a\n12:00:02,456 b\n12:00:03,789 c\n"));
    assert_false(is_data("epoch 1, loss 3\nepoch 2, loss 2\nepoch 3, loss 1\n"));
}

static bool make_slow_calls(const void *argument)
{
    (void)argument;
    while (poll(NULL, 0, 100) == 0)
        continue;
    return false;
}

static bool hang(const void *argument)
{
    (void)argument;
    return pause() == 0;
}

TEST(a_slow_store_is_not_waited_for_nor_by_the_users_next_job)
{
    struct node node = replay_node("n1");
    struct store_pace first = store_pace_begin(node.spool, 7);
    struct delivery writer = {0};
    assert_false(first.is_slow);
    child_start(&writer.program, &(struct child_work){.run = make_slow_calls});
    assert_false(store_pace_wait(&first, &writer, now_ms() + 60 * MS_PER_SEC));
    assert_true(store_is_known_slow(node.spool, 7));
    assert_false(store_is_known_slow(node.spool, 8));
    store_pace_end(&first);
    assert_false(store_is_known_slow(node.spool, 7));
    delivery_discard(&writer);
    close(node.spool);
}

TEST(the_mark_passes_only_to_a_job_whose_own_work_is_slow)
{
    struct node node = replay_node("n1");
    int mark = lock_slot_shared(node.spool, SLOT_USERS_SLOW_STORE, 7);
    struct store_pace next = store_pace_begin(node.spool, 7);
    close(mark);
    next.is_patient = true;
    struct delivery writer = {0};
    assert_true(store_pace_wait(&next, &writer, now_ms() + 60 * MS_PER_SEC));
    assert_false(store_is_known_slow(node.spool, 7));
    child_start(&writer.program, &(struct child_work){.run = hang});
    assert_true(store_pace_wait(&next, &writer, now_ms() + 200));
    assert_true(store_is_known_slow(node.spool, 7));
    store_pace_end(&next);
    delivery_discard(&writer);
    close(node.spool);
}

TEST(one_long_call_is_waited_for_until_the_deadline)
{
    struct store_pace pace = store_pace_begin(-1, 7);
    struct delivery writer = {0};
    child_start(&writer.program, &(struct child_work){.run = hang});
    int64_t deadline = now_ms() + 200;
    assert_true(store_pace_wait(&pace, &writer, deadline));
    assert_int_equal(ms_until(deadline), 0);
    delivery_discard(&writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_CASE(only_some_names_are_those_of_logs),
        SITE_CASE(data_is_told_by_its_content),
        SITE_CASE(long_text_without_words_is_data_whatever_its_format),
        SITE_CASE(a_log_is_not_taken_for_data),
        SITE_CASE(a_slow_store_is_not_waited_for_nor_by_the_users_next_job),
        SITE_CASE(the_mark_passes_only_to_a_job_whose_own_work_is_slow),
        SITE_CASE(one_long_call_is_waited_for_until_the_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
