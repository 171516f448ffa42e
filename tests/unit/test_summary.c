/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs' summaries, and the headers and names of packs. */
#include <stdlib.h>

#include "shared/core/slurm/sluid.h"
#include "shared/user/history/history.h"
#include "shared/user/run/summary.h"
#include "shared/user/store/tar.h"
#include "tests/unit/jobs.h"

static size_t size_of(const struct member *member)
{
    return member->kind == MEMBER_KIND_LIST ? sizeof(void *) : member->size;
}

/* Those from `skipped` to `skipped_end` need no row. Padding is shorter than a word. */
static void assert_covered(const char *name, struct members members, size_t size, size_t skipped,
                           size_t skipped_end)
{
    char *covered = arena_alloc(&test_arena, 1, size);
    memset(covered + skipped, 1, skipped_end - skipped);
    for (const struct member *row = members.rows; row < members.rows + members.count; row++) {
        memset(covered + row->offset, 1, size_of(row));
        if (row->kind != MEMBER_KIND_LIST)
            continue;
        covered[row->count_offset] = 1;
        bool is_node = row->offset == offsetof(struct run, per_node) && size == sizeof(struct run);
        assert_covered(is_node ? "struct run_node" : "a row", row->members, row->size,
                       is_node ? offsetof(struct node_usage, timeline) : 0,
                       is_node ? sizeof(struct node_usage) : 0);
    }
    if (size == sizeof(struct run))
        covered[offsetof(struct run, fullest)] = 1;
    if (size == sizeof(struct run_node))
        covered[offsetof(struct node_usage, programs)] =
            covered[offsetof(struct node_usage, program_count)] = 1;
    for (size_t offset = 0; offset < size; offset += sizeof(void *))
        if (!covered[offset])
            fail_msg("the member at byte %zu of %s needs a row in its table", offset, name);
}

TEST(the_tables_have_every_member_of_a_run_and_of_a_history_entry)
{
    assert_covered("struct run", summary_members(), sizeof(struct run), offsetof(struct run, hang),
                   offsetof(struct run, hang) + 1);
    assert_covered("struct history_entry", history_entry_members, sizeof(struct history_entry), 0,
                   0);
}

static struct buffer sealed_summary(const struct run *run)
{
    struct encoder encoder = {0};
    summary_write(&encoder, run);
    compact_seal(&encoder, 0, summary_layout());
    assert_false(encoder.failed);
    return encoder.out;
}

static struct buffer summary_of_a_crash(void)
{
    struct snapshot job = healthy();
    add_program(&job, "solver")->exit_signal = known_int(11);
    return sealed_summary(run_of(job));
}

static struct decoder opened(struct buffer bytes, struct arena *arena)
{
    struct decoder decoder;
    assert_true(compact_open(&decoder, bytes.bytes, bytes.length, summary_layout(), arena));
    return decoder;
}

TEST(a_run_comes_back_with_its_nodes_and_programs)
{
    struct buffer bytes = summary_of_a_crash();
    struct decoder decoder = opened(bytes, &test_arena);
    struct run run;
    assert_true(summary_read(&decoder, &run));
    assert_ptr_equal(decoder.at, decoder.end);
    assert_string_equal(run.state, "COMPLETED");
    assert_string_equal(run.fullest->usage.node, "n1");
    assert_string_equal(run.programs[0].name, "solver");
    assert_int_equal(run.cause, CAUSE_CRASH);
    assert_known(run.mem_peak_bytes, 12 * GIB);
    assert_true(run.cpu_efficiency.known && run.cpu_efficiency.value == 0.875);
    struct buffer again = sealed_summary(&run);
    assert_int_equal(again.length, bytes.length);
    assert_memory_equal(again.bytes, bytes.bytes, bytes.length);
    free(bytes.bytes);
    free(again.bytes);
}

TEST(a_summary_that_is_cut_is_refused_and_one_that_is_changed_is_safe_to_use)
{
    struct buffer bytes = summary_of_a_crash();
    struct arena arena = {0};
    const struct decoder whole = opened(bytes, &arena);
    size_t length = (size_t)(whole.end - whole.at);
    struct run run;
    for (size_t cut = 0; cut < length; cut++) {
        struct decoder decoder = whole;
        decoder.end = decoder.at + cut;
        assert_false(summary_read(&decoder, &run));
    }
    for (int round = 0; round < 5000; round++) {
        arena_reset(&arena);
        char *changed = arena_copy(&arena, bytes.bytes, length);
        changed[random_below((int64_t)length)] = (char)random_below(256);
        if (!summary_read(&(struct decoder){changed, changed + length, &arena, whole.room, false},
                          &run))
            continue;
        assert_in_range(run.phase, 0, PHASE_SILENT);
        assert_in_range(run.cause, 0, CAUSE_COUNT - 1);
        assert_true(run.fullest || !run.mem_efficiency.known);
    }
    arena_free(&arena);
    free(bytes.bytes);
}

TEST(a_small_summary_cannot_ask_for_much_memory)
{
    struct run run = {.per_node = arena_alloc(&test_arena, 1000, sizeof(struct run_node)),
                      .per_node_count = 1000};
    struct buffer bytes = sealed_summary(&run);
    struct arena arena = {0};
    struct decoder decoder = opened(bytes, &arena);
    assert_false(summary_read(&decoder, &run));
    assert_null(arena.blocks);
    free(bytes.bytes);
}

TEST(a_tar_header_comes_back_and_any_changed_byte_shows)
{
    struct tar_file file = {{"v1/jobs/0/9/900.nodes/n2.1-2.txt"}, 513, 1750000000, 0640}, back;
    char block[TAR_BLOCK];
    tar_header_write(block, &file);
    assert_true(tar_header_parse(&back, block));
    assert_string_equal(back.path.text, file.path.text);
    assert_int_equal(tar_extent(&back), 3 * TAR_BLOCK);
    assert_int_equal(back.modified_at, file.modified_at);
    for (size_t i = 0; i < 148; i++) {
        block[i] ^= 1;
        assert_false(tar_header_parse(&back, block));
        block[i] ^= 1;
    }
}

TEST(a_path_in_a_pack_must_be_where_its_id_puts_it)
{
    static const char *const wrong[] = {
        "v1/jobs/0/8/900.1-2.txt",          "v1/jobs/0/9/../9/900.1-2.txt",
        "/v1/jobs/0/9/900.1-2.txt",         "900.1-2.txt",
        "v1/jobs/0/9/900.nodes/.n.1-2.txt", "v1/jobs/0/9/900.nodes/a/n.1-2.txt",
        "v1/jobs/0/9/900.1-2.txt/",         ""};
    struct store_name name;
    assert_true(store_path_parse(&name, "v1/jobs/0/9/900.nodes/n2.1-2.txt") && name.node);
    assert_true(store_path_parse(&name, "v1/jobs/1/1009/100900.7_3.1-2.txt") && !name.node);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(store_path_parse(&name, wrong[i]));
}

TEST(a_sluid_tells_its_time_and_is_read_as_slurm_reads_it)
{
    struct sluid sluid;
    assert_true(sluid_parse(&sluid, "So000000oz8l00"));
    assert_string_equal(sluid.text, "s00000000Z8100");
    assert_int_equal(sluid.created_at, (31 * 32 * 32 + 8 * 32 + 1) / 1000);
    assert_false(sluid_parse(&sluid, "s00000000Z810"));
    assert_false(sluid_parse(&sluid, "s00000000Z810U"));
    assert_false(sluid_parse(&sluid, "sG000000000000"));
}

TEST(time_in_the_queue_is_right_when_the_clocks_change_during_the_wait)
{
    static const struct {
        const char *eligible;
        int64_t queue_s;
    } cases[] = {{"2025-03-29T20:00:10", 11 * 3600 - 10}, {"2025-03-30T07:59:30", 30}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct snapshot job = healthy();
        job.submit_at = known_int(job.start_at.value - 11 * 3600);
        set_key(&job, "SubmitTime", "2025-03-29T20:00:00");
        set_key(&job, "EligibleTime", cases[i].eligible);
        set_key(&job, "StartTime", "2025-03-30T08:00:00");
        assert_known(run_of(job)->queue_s, cases[i].queue_s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_tables_have_every_member_of_a_run_and_of_a_history_entry),
        CASE(a_small_summary_cannot_ask_for_much_memory),
        CASE(a_run_comes_back_with_its_nodes_and_programs),
        CASE(a_summary_that_is_cut_is_refused_and_one_that_is_changed_is_safe_to_use),
        CASE(a_tar_header_comes_back_and_any_changed_byte_shows),
        CASE(a_path_in_a_pack_must_be_where_its_id_puts_it),
        CASE(a_sluid_tells_its_time_and_is_read_as_slurm_reads_it),
        CASE(time_in_the_queue_is_right_when_the_clocks_change_during_the_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
