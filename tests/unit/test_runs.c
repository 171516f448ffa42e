/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From snapshots to runs. */
#include "tests/unit/support.h"

#include "shared/user/run/cost.h"

#define START (TEST_NOW - 100000)

static struct snapshot head_of_three(enum snapshot_kind kind, int64_t start)
{
    struct snapshot head = sample_snapshot(kind, "n1", start);
    set_key(&head, "NodeList", "n[1-3]");
    set_key(&head, "AllocTRES", "cpu=24,mem=48G,node=3");
    return head;
}

static struct snapshot part(const char *node, int64_t first_seen, int64_t peak)
{
    struct snapshot snapshot = sample_snapshot(SNAPSHOT_END, node, first_seen);
    make_part(&snapshot);
    snapshot.usage.mem_peak_bytes = known_int(peak);
    return snapshot;
}

#define TOGETHER(...) together((struct snapshot[]){__VA_ARGS__, {0}})

static const char *together(const struct snapshot *snapshots)
{
    const char *text = "";
    for (; snapshots->job_id.known; snapshots++)
        text = TEXT("%s%s", text, written(snapshots));
    return text;
}

TEST(totals_are_sums_and_the_fullest_node_gives_the_share)
{
    const struct run *run =
        only_run(TOGETHER(part("n3", START + 9, GIB), head_of_three(SNAPSHOT_END, START),
                          part("n2", START - 1, 15 * GIB)));
    assert_true(run->complete);
    assert_known(run->mem_peak_bytes, 28 * GIB);
    assert_string_equal(run->fullest->usage.node, "n2");
    assert_int_equal(run->mem_efficiency.value * 16, 15);
    assert_int_equal(run->cpu_efficiency.value * 8, 7);
}

TEST(a_node_that_did_not_report_is_missing_not_idle)
{
    const struct run *run = only_run(TOGETHER(head_of_three(SNAPSHOT_END, START)));
    assert_string_equal(run->missing_nodes, "n[2-3]");
    assert_false(run->complete);
    assert_int_equal(run->cpu_efficiency.value * 8, 7);
    assert_int_equal(waste_of(run).cpu.wasted.value + 0.5, 1);
}

TEST(a_figure_that_one_node_lacks_is_unknown_for_the_job)
{
    struct snapshot blind = part("n2", START, 0);
    blind.usage.mem_peak_bytes = UNKNOWN_INT;
    const struct run *run = only_run(TOGETHER(head_of_three(SNAPSHOT_END, START), blind));
    assert_unknown(run->mem_peak_bytes);
    assert_unknown(run->mem_efficiency);
}

TEST(parts_join_the_run_that_they_are_nearest_to_and_runs_come_oldest_first)
{
    const struct reading *reading = read_capture(
        TOGETHER(head_of_three(SNAPSHOT_END, START + 3610), head_of_three(SNAPSHOT_END, START),
                 part("n2", START + 3609, 2), part("n2", START + 3601, 1)));
    assert_int_equal(reading->runs.count, 2);
    for (int i = 0; i < 2; i++)
        assert_known(reading->runs.items[i].per_node[1].usage.mem_peak_bytes, i + 1);
}

TEST(a_repeated_epilog_and_a_stale_checkpoint_change_nothing)
{
    struct snapshot again = sample_snapshot(SNAPSHOT_END, "n1", START);
    again.usage = (struct node_usage){.node = "n1",
                                      .first_seen = known_int(START + 3700),
                                      .measured_at = known_int(START + 3700)};
    struct snapshot stale = sample_snapshot(SNAPSHOT_CHECKPOINT, "n1", START);
    stale.usage.cpu_us = known_int(1);
    const struct run *run =
        only_run(TOGETHER(sample_snapshot(SNAPSHOT_END, "n1", START), again, stale));
    assert_string_equal(run->state, "COMPLETED");
    assert_known(run->cpu_us, 7 * 3600 * USEC_PER_SEC);
}

TEST(a_run_whose_checkpoint_is_long_overdue_is_not_called_running)
{
    struct snapshot checkpoint = sample_snapshot(SNAPSHOT_CHECKPOINT, "n1", START);
    checkpoint.next_due_at = known_int(TEST_NOW - 10);
    assert_string_equal(only_run(written(&checkpoint))->state, "RUNNING");
    checkpoint.next_due_at = known_int(TEST_NOW - 1000);
    assert_int_equal(only_run(written(&checkpoint))->phase, PHASE_SILENT);
    checkpoint.next_due_at = UNKNOWN_INT;
    assert_null(only_run(written(&checkpoint))->state);
}

TEST(scontrol_before_and_after_the_start_is_one_run_and_a_rerun_is_another)
{
    const char *pending =
        replaced(replaced(plain_record, "COMPLETED", "PENDING"), "T10:00", "T15:00");
    assert_string_equal(only_run(TEXT("%s\n%s", pending, plain_record))->state, "COMPLETED");
    const char *rerun =
        replaced(replaced(plain_record, "Restarts=0", "Restarts=1"), "06-01", "06-02");
    assert_int_equal(read_capture(TEXT("%s\n%s", rerun, plain_record))->runs.count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(totals_are_sums_and_the_fullest_node_gives_the_share),
        CASE(a_node_that_did_not_report_is_missing_not_idle),
        CASE(a_figure_that_one_node_lacks_is_unknown_for_the_job),
        CASE(parts_join_the_run_that_they_are_nearest_to_and_runs_come_oldest_first),
        CASE(a_repeated_epilog_and_a_stale_checkpoint_change_nothing),
        CASE(a_run_whose_checkpoint_is_long_overdue_is_not_called_running),
        CASE(scontrol_before_and_after_the_start_is_one_run_and_a_rerun_is_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
