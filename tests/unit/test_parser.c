/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Captures and scontrol's output, clean, pasted and damaged. */
#include "tests/unit/support.h"

#include <inttypes.h>

#define SITE "tests/data/site/job-152938.txt"
#define START 1750000000

static const char *figures(const struct run *run)
{
    return TEXT(
        "%s|%s|%s|%" PRId64 "|%" PRId64 "|%" PRId64 "|%" PRId64 "|%" PRId64 "|%" PRId64 "|%" PRId64,
        run_label(run).text, run->name ? run->name : "", run_state(run), int_or(run->elapsed_s, -1),
        int_or(run->cpus, -1), int_or(run->gpus, -1), int_or(run->mem_alloc_bytes, -1),
        int_or(run->mem_peak_bytes, -1), int_or(run->write_bytes, -1), int_or(run->cpu_us, -1));
}

static const char *our_capture(void)
{
    struct snapshot start = sample_snapshot(SNAPSHOT_START, "n1", START);
    struct snapshot end = sample_snapshot(SNAPSHOT_END, "n1", START);
    return TEXT("%s%s", written(&start), written(&end));
}

static const char *one_line(const char *record)
{
    return replaced(record, "\n   ", " ");
}

TEST(a_site_capture_has_usage_from_one_snapshot_and_the_ending_from_another)
{
    const struct run *run = only_run(read_text(SITE));
    assert_string_equal(
        figures(run),
        "152938|asr_train|CANCELLED|65974|4|1|38344327168|18468359373|88422528841|-1");
    assert_true(run->approximate);
    assert_known(run->exit_signal, 15);
}

TEST(a_site_capture_that_has_lost_its_first_keys_still_has_id_and_user)
{
    const struct run *run = only_run(read_text("tests/data/site/job-404341.txt"));
    assert_known(run->job_id, 404341);
    assert_string_equal(run->user, "user002");
    assert_null(run->name);
    assert_known(run->gpus, 0);
    const char *coloured =
        replaced(read_text("tests/data/site/job-404341.txt"), "JOB 404341", "JOB 404341\033[0m");
    assert_known(only_run(coloured)->job_id, 404341);
}

TEST(site_files_that_are_joined_without_a_newline_are_all_read)
{
    const char *ids[] = {"303293", "68050", "408306", "404341", "152938", "303293"};
    for (size_t i = 0; i + 1 < COUNT_OF(ids); i++) {
        const char *first = read_text(TEXT("tests/data/site/job-%s.txt", ids[i]));
        const char *second = read_text(TEXT("tests/data/site/job-%s.txt", ids[i + 1]));
        const struct reading *both = read_capture(TEXT("%s%s", first, second));
        assert_string_equal(both->warnings, "");
        assert_int_equal(both->runs.count, 2);
        assert_string_equal(figures(&both->runs.items[0]), figures(only_run(first)));
        assert_string_equal(figures(&both->runs.items[1]), figures(only_run(second)));
        assert_known(both->runs.items[0].request.gpus, only_run(first)->request.gpus.value);
    }
}

TEST(however_a_file_was_saved_or_pasted_it_reads_the_same)
{
    const char *texts[] = {plain_record, one_line(plain_record), read_text(SITE), our_capture()};
    const char *endings[] = {
        "\r\n", "\r", "  \n", "\n\n", "\n\t", "\n        ", "\n\xc2\xa0\xc2\xa0"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *wanted = figures(only_run(texts[i]));
        for (size_t j = 0; j < COUNT_OF(endings); j++)
            assert_string_equal(figures(only_run(replaced(texts[i], "\n", endings[j]))), wanted);
        assert_string_equal(figures(only_run(TEXT("\xef\xbb\xbf%s", texts[i]))), wanted);
        assert_string_equal(
            figures(only_run(TEXT("epoch 1\nJobId=3 started\n%s\nLOSS=0.1\ndone", texts[i]))),
            wanted);
    }
    const char *wanted = figures(only_run(plain_record));
    assert_string_equal(figures(only_run(replaced(plain_record, "\n   ", "\n"))), wanted);
    assert_string_equal(figures(only_run(TEXT("0: %s", replaced(plain_record, "\n", "\n0: ")))),
                        wanted);
    assert_string_equal(figures(only_run(TEXT("no newline%s", plain_record))), wanted);
}

TEST(free_text_is_taken_whole)
{
    const char *name = "my job a=b | x=1 Mode=fast";
    const char *record = replaced(replaced(plain_record, "=train\n", TEXT("=%s\n", name)),
                                  "train.sh", "x.sh JobState=FAILED");
    assert_string_equal(only_run(record)->name, name);
    assert_string_equal(figures(only_run(one_line(record))), figures(only_run(record)));
    assert_string_equal(only_run(replaced(plain_record, "=train\n", "=a\\x41\n"))->name, "a\\x41");
}

TEST(a_script_with_newlines_in_the_record_does_not_hide_the_keys_after_it)
{
    const char *record =
        replaced(plain_record,
                 "   WorkDir=", "   SubmitLine=sbatch --wrap set -e\n\nN=4\nrun $N\n   WorkDir=");
    assert_known(
        only_run(TEXT("%s   Power=\n   TresPerJob=gres/gpu:2\n   NtasksPerTRES:0\n", record))->gpus,
        2);
}

TEST(what_was_allocated_beats_what_was_asked)
{
    const char *record =
        replaced(plain_record, "AllocTRES=cpu=8,mem=16G", "AllocTRES=cpu=16,mem=937.50G");
    assert_known(only_run(record)->cpus, 16);
    assert_known(only_run(record)->mem_alloc_bytes, 960000 * MIB);
    assert_known(only_run(replaced(record, "cpu=16,mem=937.50G,node=1", "(null)"))->cpus, 8);
}

TEST(gpus_that_a_site_does_not_account_for_come_from_the_request)
{
    const char *record =
        replaced(replaced(plain_record, "node=1", "node=3"), "NumTasks=1", "NumTasks=6");
    assert_known(only_run(TEXT("%s   TresPerNode=gres:gpu:a100:2\n", record))->gpus, 6);
    assert_known(only_run(TEXT("%s   TresPerTask=cpu=8,gres/gpu=2\n", record))->gpus, 12);
    assert_known(only_run(TEXT("%s   JOB_GRES=gpu:5\n   TresPerNode=gres/gpu:1\n", record))->gpus,
                 5);
    assert_unknown(only_run(TEXT("%s   TresPerSocket=gres/gpu:1\n", record))->gpus);
}

static maybe_int components_in(const char *ids)
{
    const char *record = replaced(plain_record, "JobId=42", "JobId=42 HetJobId=42 HetJobOffset=0");
    return only_run(replaced(record, "   UserId=", TEXT("   HetJobIdSet=%s\n   UserId=", ids)))
        ->het_size;
}

TEST(a_heterogeneous_job_has_as_many_components_as_ids)
{
    assert_known(components_in("42-44"), 3);
    assert_known(components_in("42-43,67043327-67043328"), 4);
    assert_unknown(components_in("42-99999999999"));
    assert_unknown(components_in("42,"));
    assert_unknown(only_run(plain_record)->het_size);
}

TEST(a_pending_range_is_no_task_and_a_running_job_has_no_end)
{
    const char *pending = replaced(replaced(plain_record, "COMPLETED", "PENDING"), "JobId=42",
                                   "JobId=42 ArrayJobId=42 ArrayTaskId=60-89,91-94%3");
    const struct run *run = only_run(replaced(pending, "02:00:00", "Partition_Limit"));
    assert_unknown(run->array_task_id);
    assert_string_equal(run->array_range, "60-89,91-94%3");
    assert_unknown(run->start_at);
    assert_unknown(run->time_limit_s);
    run = only_run(replaced(plain_record, "COMPLETED", "RUNNING"));
    assert_unknown(run->end_at);
    assert_unknown(run->exit_code);
}

TEST(damage_is_named_with_its_line)
{
    const struct {
        const char *text, *warning;
    } rows[] = {
        {" \n", "f:1: the file is empty"},
        {"hello\n", "f:1: no capture here"},
        {replaced(plain_record, "train\n", "x\n   JobState=FAILED\n"),
         "f:5: ambiguous: JobState appears twice"},
        {one_line(replaced(plain_record, "=train\n", "=x UserId=root(0)\n")),
         "f:1: ambiguous: UserId"},
        {replaced(plain_record, "AllocTRES=cpu=8,mem=1", "AllocTRES=cpu=8,mem=1\n"),
         "f:14: cut short"},
        {strstr(plain_record, "   UserId"), "f:3: cut short: this record has lost its start"},
        {replaced(plain_record, "RunTime=01:00:00", "RunTime=1h"), "RunTime=1h makes no sense"},
        {replaced(read_text(SITE), "17.2G", "17,2G"), "MaxRAM holds no possible size"},
        {replaced(our_capture(), "CaptureFormat=1", "CaptureFormat=2"),
         "f:12: this is capture format 2"},
        {replaced(our_capture(), "CpuUs=", "CpuUs=-"), "CpuUs holds no possible number"},
        {replaced(our_capture(), "OomKills=0", "OomKills=0\nOomKills=1"), "OomKills appears twice"},
        {replaced(our_capture(), "JobId=42", "JobId=43"),
         "heading is of job 42, and the record of job 43"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_contains(read_capture(rows[i].text)->warnings, rows[i].warning);
    assert_contains(read_bytes("\xff\xfeJ\0", 4)->warnings, "UTF-16");
    const struct reading *reading = read_bytes(plain_record, strlen(plain_record) + 1);
    assert_contains(reading->warnings, "f:22: binary data");
    assert_int_equal(reading->runs.count, 1);
}

TEST(a_file_cut_anywhere_gives_a_warning_or_only_true_figures)
{
    const char *texts[] = {plain_record, our_capture(),
                           read_text("tests/data/site/job-404341.txt")};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct run *whole = only_run(texts[i]);
        size_t unnoticed = 0, length = strlen(texts[i]);
        for (size_t cut = 0; cut < length; cut += 1 + i / 2 * 2) {
            const struct reading *reading = read_bytes(texts[i], cut);
            unnoticed += !*reading->warnings;
            assert_true(!reading->clean || reading->runs.count == 1);
            for (const struct run *run = reading->runs.items;
                 run && run < reading->runs.items + reading->runs.count; run++) {
                assert_known(run->job_id, whole->job_id.value);
                bool warned = reading->capture.snapshots[0].partial && *reading->warnings;
                assert_true(!run->cpus.known || run->cpus.value == whole->cpus.value);
                if (run->mem_alloc_bytes.known || !warned)
                    assert_known(run->mem_alloc_bytes, whole->mem_alloc_bytes.value);
                if (run->gpus.known || !warned)
                    assert_known(run->gpus, whole->gpus.value);
                assert_true(!run->write_bytes.known ||
                            run->write_bytes.value == whole->write_bytes.value);
            }
        }
        assert_in_range(unnoticed, 0, length / 20);
    }
}

static const char *up_to(const char *text, const char *mark)
{
    return TEXT("%.*s", (int)(strstr(text, mark) - text), text);
}

TEST(a_paste_that_stops_after_a_whole_line_is_read_with_a_warning)
{
    const struct reading *reading = read_capture(up_to(plain_record, "   Command="));
    assert_true(reading->clean);
    assert_contains(reading->warnings, "what later keys would say is unknown");
    assert_known(reading->runs.items->mem_alloc_bytes, 16 * GIB);
    assert_unknown(reading->runs.items->gpus);
}

TEST(a_last_line_that_may_be_cut_is_left_out)
{
    const char *cut = TEXT("%s   AllocTRES=cpu=8,mem=1", up_to(plain_record, "   AllocTRES="));
    const char *texts[] = {cut, one_line(cut), TEXT("%s\n6G,node=1\n", cut)};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct reading *reading = read_capture(texts[i]);
        assert_false(reading->clean);
        assert_contains(reading->warnings, "is left out");
        assert_string_equal(reading->runs.items->state, "COMPLETED");
        assert_unknown(reading->runs.items->mem_alloc_bytes);
    }
}

/* As fold does it, with or without -s. */
static const char *wrapped(const char *line, int width, bool at_spaces)
{
    const char *text = "";
    for (int length = width; strlen(line) > (size_t)width; line += length) {
        const char *space = at_spaces ? memrchr(line, ' ', (size_t)width) : NULL;
        length = space ? (int)(space - line) + 1 : width;
        text = TEXT("%s%.*s\n", text, length, line);
    }
    return TEXT("%s%s", text, line);
}

TEST(a_wrapped_line_is_right_or_refused_at_any_width)
{
    const char *line = one_line(TEXT("%s   TresPerJob=gres/gpu:12\n", plain_record));
    const struct run *whole = only_run(line);
    for (int width = 50; width < 400; width++) {
        const struct run *run = only_run(wrapped(line, width, true));
        assert_string_equal(figures(run), figures(whole));
        assert_string_equal(run->user, whole->user);
        assert_string_equal(run->command, whole->command);
        const struct reading *reading = read_capture(wrapped(line, width, false));
        if (!*reading->warnings)
            assert_string_equal(figures(reading->runs.items), figures(whole));
    }
}

TEST(completing_is_an_ending_only_where_the_reason_tells_which)
{
    const char *record = replaced(plain_record, "COMPLETED", "COMPLETING");
    assert_string_equal(only_run(record)->state, "COMPLETING");
    const char *failed = replaced(record, "Reason=None", "Reason=RaisedSignal:53(Real-time)");
    const char *running = replaced(plain_record, "COMPLETED", "RUNNING");
    assert_string_equal(only_run(TEXT("%s\n%s", failed, running))->state, "FAILED");
}

TEST(the_parser_of_roots_programs_takes_only_whole_captures_of_our_own)
{
    const char *ours = our_capture();
    const char *refused[] = {plain_record, read_text(SITE), "", TEXT("%.2000s", ours),
                             TEXT("%stest HPC clu", ours)};
    struct capture capture = {0};
    assert_true(capture_parse(&capture, &test_arena, ours, strlen(ours), "f", NULL));
    assert_int_equal(capture.count, 2);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(
            capture_parse(&capture, &test_arena, refused[i], strlen(refused[i]), "f", NULL));
}

TEST(a_huge_host_list_is_counted_and_not_expanded)
{
    struct snapshot end = sample_snapshot(SNAPSHOT_END, "n1", START);
    set_key(&end, "AllocTRES", "cpu=100000,mem=16G,node=100000");
    set_key(&end, "NodeList", "n[1-100000]");
    const struct run *run = only_run(written(&end));
    assert_int_equal(run->missing_count, 99999);
    assert_null(run->missing_nodes);
}

static const char *hostile_text(void)
{
    static const char *const pieces[] = {" ",
                                         "\n",
                                         "\r",
                                         "\t",
                                         "\\",
                                         "\\x41",
                                         "=",
                                         ",",
                                         ":",
                                         " JobState=FAILED",
                                         "\n\nJobId=9 JobName=x",
                                         "JOB DETAILS FOR JOB 9",
                                         "UCT HPC cluster",
                                         "\xc2\xa0",
                                         "\xef\xbb\xbf",
                                         "(null)",
                                         "cpu=1"};
    const char *text = "";
    for (int64_t count = random_below(5); count > 0; count--)
        text = random_below(3) ? TEXT("%s%s", text, pieces[random_below(COUNT_OF(pieces))])
                               : TEXT("%s%c", text, (int)(1 + random_below(255)));
    return text;
}

TEST(writing_then_parsing_returns_any_bytes_exactly)
{
    const char *keys[] = {"JobName", "Account", "Comment", "WorkDir", "StdOut", "TresBind"};
    for (int round = 0; round < 1500; round++) {
        struct snapshot snapshot =
            sample_snapshot(SNAPSHOT_END, TEXT("n%s", hostile_text()), START);
        struct gpu_usage gpu = {.energy_mj = known_int(random_below(UNITS_MAX))};
        snprintf(gpu.model, sizeof gpu.model, "%s", hostile_text());
        snapshot.usage.gpus = &gpu;
        snapshot.usage.gpu_count = 1;
        snapshot.banner = hostile_text();
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            set_key(&snapshot, keys[i], hostile_text());
        const struct reading *reading = read_capture(written(&snapshot));
        assert_string_equal(reading->warnings, "");
        assert_int_equal(reading->capture.count, 1);
        const struct snapshot *back = reading->capture.snapshots;
        assert_int_equal(back->record.count, snapshot.record.count);
        for (size_t i = 0; i < back->record.count; i++)
            assert_string_equal(back->record.fields[i].value, snapshot.record.fields[i].value);
        assert_string_equal(back->usage.node, snapshot.usage.node);
        assert_string_equal(back->usage.gpus->model, gpu.model);
        assert_known(back->usage.gpus->energy_mj, gpu.energy_mj.value);
    }
}

TEST(keys_and_words_of_a_later_release_are_skipped)
{
    const char *later =
        replaced(replaced(our_capture(), "Role=", "NewKey=a=b\nRole="), "=cgroup-v2", "=cgroup-v3");
    assert_string_equal(figures(only_run(later)), figures(only_run(our_capture())));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_site_capture_has_usage_from_one_snapshot_and_the_ending_from_another),
        CASE(a_site_capture_that_has_lost_its_first_keys_still_has_id_and_user),
        CASE(site_files_that_are_joined_without_a_newline_are_all_read),
        CASE(however_a_file_was_saved_or_pasted_it_reads_the_same),
        CASE(free_text_is_taken_whole),
        CASE(a_script_with_newlines_in_the_record_does_not_hide_the_keys_after_it),
        CASE(what_was_allocated_beats_what_was_asked),
        CASE(gpus_that_a_site_does_not_account_for_come_from_the_request),
        CASE(a_heterogeneous_job_has_as_many_components_as_ids),
        CASE(a_pending_range_is_no_task_and_a_running_job_has_no_end),
        CASE(damage_is_named_with_its_line),
        CASE(a_file_cut_anywhere_gives_a_warning_or_only_true_figures),
        CASE(a_paste_that_stops_after_a_whole_line_is_read_with_a_warning),
        CASE(a_last_line_that_may_be_cut_is_left_out),
        CASE(a_wrapped_line_is_right_or_refused_at_any_width),
        CASE(completing_is_an_ending_only_where_the_reason_tells_which),
        CASE(the_parser_of_roots_programs_takes_only_whole_captures_of_our_own),
        CASE(a_huge_host_list_is_counted_and_not_expanded),
        CASE(writing_then_parsing_returns_any_bytes_exactly),
        CASE(keys_and_words_of_a_later_release_are_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
