/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What receipts, pages and comparisons show of particular jobs. */
#include <inttypes.h>

#include "shared/core/config/settings.h"
#include "shared/user/receipt/receipt.h"
#include "shared/user/text/human.h"
#include "tests/unit/command_line.h"
#include "tests/unit/jobs.h"

#define assert_lacks(text, part) assert_null(strstr(text, part))

static const char *receipt_of(const struct snapshot *job)
{
    return sreceipt("show -", written(job));
}

static const struct program_usage *program(const char *name, int64_t seconds, int64_t peak)
{
    struct program_usage *one = arena_alloc(&test_arena, 1, sizeof *one);
    *one = (struct program_usage){.start_s = known_int(0), .end_s = known_int(seconds)};
    snprintf(one->name, sizeof one->name, "%s", name);
    one->cpu_us = known_int(seconds * USEC_PER_SEC);
    one->mem_peak_bytes = known_int(peak);
    return one;
}

static struct snapshot on_node_of(int64_t nodes, int64_t node, const char *cpu_series)
{
    struct snapshot job = sample_snapshot(SNAPSHOT_END, TEXT("n%04" PRId64, node), 1750000000);
    set_key(&job, "NumNodes", TEXT("%" PRId64, nodes));
    set_key(&job, "NumCPUs", TEXT("%" PRId64, 8 * nodes));
    set_key(&job, "NodeList", TEXT("n[0001-%04" PRId64 "]", nodes));
    set_key(&job, "AllocTRES", TEXT("cpu=%" PRId64 ",mem=%" PRId64 "G", 8 * nodes, 16 * nodes));
    job.usage.timeline.series[SERIES_CPU] = cpu_series;
    if (node > 1)
        make_part(&job);
    return job;
}

TEST(a_receipt_names_the_script_and_the_log_and_keeps_the_end_of_a_long_path)
{
    struct snapshot job = healthy();
    set_key(&job, "StdErr", TEXT("/scratch/%070d/run7/slurm-42.out", 0));
    assert_contains(receipt_of(&job), "  Script  /home/user1/train.sh\n"
                                      "  Log     .../run7/slurm-42.out\n");
    assert_string_equal(human_path("no-folder-but-long", CHARSET_ASCII, 10).text, "no-fold...");
}

TEST(a_list_shows_and_finds_a_failure_behind_an_exit_with_0)
{
    struct snapshot job = healthy();
    assert_lacks(sreceipt("list -", written(&job)), "CAUSE");
    assert_lacks(sreceipt("list --state FAILED --csv -", written(&job)), "COMPLETED");
    job.logged_cause.cause = CAUSE_EXCEPTION;
    assert_contains(sreceipt("list --state FAILED -", written(&job)),
                    "COMPLETED  doubtful  exception");
}

TEST(steps_are_named_in_plain_words_and_one_for_logins_only_if_it_was_used)
{
    struct step_usage steps[] = {{.id = "extern"}, {.id = "batch"}, {.id = "0", .name = "solver"}};
    struct snapshot job = ended_as("FAILED", "1:0");
    job.usage.steps = steps;
    job.usage.step_count = COUNT_OF(steps);
    assert_contains(receipt_of(&job), "  -     job script  n1");
    assert_lacks(receipt_of(&job), "ssh");
    steps[0].cpu_us = known_int(USEC_PER_SEC);
    assert_contains(receipt_of(&job), "  -     ssh sessions  n1");
}

static const char *log_of(struct snapshot job)
{
    struct settings settings;
    settings_parse(&settings, 0, NULL, NULL);
    char text[4096] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    receipt_write_for_log(out, run_of(job), &settings.policy, (struct history_view){0});
    fclose(out);
    return TEXT("%s", text);
}

static size_t lines_in(const char *text)
{
    return strlen(text) - strlen(replaced(text, "\n", ""));
}

/* Of a job that wasted CPUs, memory and time, and ran five small tools for that long. */
static const char *log_with_tools_of(int64_t seconds)
{
    struct snapshot job = with_cpus_busy("1000,1000,1000,1000", 1);
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "TimeLimit", "2-00:00:00");
    add_program(&job, "solver");
    for (int i = 0; i < 5; i++) {
        struct program_usage *tool = add_program(&job, TEXT("tool%d", i));
        tool->cpu_us = known_int(0);
        tool->end_s = known_int(seconds);
    }
    return log_of(job);
}

TEST(a_wasteful_success_fits_24_lines_of_its_log_unless_its_programs_need_more)
{
    const char *text = log_with_tools_of(1);
    assert_int_equal(lines_in(text), RECEIPT_HEALTHY_LINES);
    assert_contains(text, "  solver  ");
    assert_contains(text, "Jobs with shorter limits");
    assert_contains(text, "#SBATCH --cpus-per-task=1");
    assert_contains(log_with_tools_of(2), "  tool4  ");
    assert_contains(log_with_tools_of(2), "\n\nNext time:");
}

/* It has every gauge, and several of them wrap. */
static struct snapshot healthy_with_much_to_tell(void)
{
    struct snapshot job = with_gpus(900, 900);
    struct node_usage *usage = &job.usage;
    struct gpu_usage *gpus = arena_alloc(&test_arena, 2, sizeof *gpus);
    for (int i = 0; i < 2; i++) {
        gpus[i] = usage->gpus[i];
        snprintf(gpus[i].model, sizeof gpus[i].model, "NVIDIA A100-SXM4-80GB");
        gpus[i].mem_peak_bytes = known_int(60 * GIB);
        gpus[i].sm_permille = known_int(800);
    }
    usage->gpus = gpus;
    usage->mem_peak_with_cache_bytes = known_int(15 * GIB);
    usage->mem_mapped_bytes = known_int(3 * GIB);
    usage->read_bytes = usage->write_bytes = known_int(900 * GIB);
    usage->stored_bytes = known_int(100 * GIB);
    usage->major_faults = known_int(2000);
    set_key(&job, "StdErr", "/scratch/slurm-42.out");
    set_key(&job, "Partition", "a-partition-with-a-long-name");
    struct profile totals = {.samples = known_int(5000)};
    totals.class_ms[CLASS_OWN] = known_int(usage->cpu_us.value / 1000 * 9 / 10);
    totals.class_ms[CLASS_MPI] = known_int(usage->cpu_us.value / 1000 / 10);
    totals.wait_ms[WAIT_FILESYSTEM] = known_int(600000);
    struct hot_functions hot = {1, {{"solve", "solver", CLASS_OWN, totals.class_ms[CLASS_OWN]}}};
    assert_true(profile_write(&usage->profile, &test_arena, &totals, NULL, NULL, &hot));
    add_program(&job, "solver");
    add_program(&job, "helper")->cpu_us = known_int(USEC_PER_SEC);
    return job;
}

TEST(a_healthy_receipt_gives_up_its_least_gauges_to_fit_24_lines)
{
    struct snapshot job = healthy_with_much_to_tell();
    const char *texts[] = {log_of(job), sreceipt_on_terminal(50, "show -", written(&job))};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_lacks(texts[i], "\n* ");
        assert_in_range(lines_in(texts[i]), 20, RECEIPT_HEALTHY_LINES);
        assert_lacks(texts[i], "  Held as ");
        assert_contains(texts[i], "  Memory  ");
        assert_contains(texts[i], "  Spent   ");
    }
    assert_contains(texts[0], "  solver  ");
    assert_contains(texts[1], "(--all shows more)");
    assert_contains(sreceipt_on_terminal(50, "show --all -", written(&job)), "  Held as ");
}

TEST(a_chart_has_a_time_axis_and_tells_zero_from_a_little)
{
    struct snapshot job = healthy();
    job.usage.timeline = (struct timeline){known_int(900), {[SERIES_CPU] = "8000,0,1,8000"}};
    assert_contains(receipt_of(&job),
                    "Over time  0         15m       30m       45m\n"
                    "  CPU      ##########__________..........##########  up to 8");
    const char *page = sreceipt("show --html -", written(&job));
    assert_contains(page, "d=\"M0.0 118v-100.0H100.0V118zM200.0 118v-1.5H300.0V118zM300.0 ");
    assert_contains(page, ">30m</text>");
}

TEST(memory_that_is_not_heap_is_named_and_a_few_libraries_are_not)
{
    struct snapshot job = healthy();
    job.usage.mem_heap_bytes = known_int(12 * GIB);
    job.usage.mem_mapped_bytes = known_int(40 * MIB);
    assert_lacks(receipt_of(&job), "Held as");
    job.usage.mem_heap_bytes = known_int(2 * GIB);
    job.usage.mem_shared_bytes = known_int(10 * GIB);
    job.usage.mem_mapped_bytes = known_int(3 * GIB);
    assert_contains(receipt_of(&job), "2 GiB heap, 10 GiB shared or tmpfs; 3 GiB of mapped files");
}

TEST(kernel_time_storage_and_major_faults_are_named_where_they_are_large)
{
    struct snapshot job = healthy();
    job.usage.cpu_system_us = known_int(60 * USEC_PER_SEC);
    job.usage.stored_bytes = job.usage.major_faults = known_int(10);
    assert_contains(receipt_of(&job), "7h of CPU time on 8 CPUs\n");
    assert_contains(receipt_of(&job), "read 0 B, wrote 0 B\n");
    job.usage.cpu_system_us = known_int(7200 * USEC_PER_SEC);
    job.usage.write_bytes = known_int(8 * GIB);
    job.usage.stored_bytes = known_int(GIB);
    job.usage.major_faults = known_int(50000);
    assert_contains(receipt_of(&job), "on 8 CPUs, 2h of it in the");
    assert_contains(receipt_of(&job), "wrote 8 GiB (1 GiB to files; the rest");
}

TEST(figures_with_a_gap_are_marked_as_lower_bounds)
{
    struct snapshot job = healthy();
    job.usage.gap = GAP_RECORDER_LATE;
    assert_contains(receipt_of(&job), "at least 7h of CPU time");
    assert_contains(receipt_of(&job), "at least 12 GiB of 16 GiB");
}

TEST(a_gpu_that_was_watched_briefly_has_figures_for_that_time_only)
{
    struct snapshot job = with_gpus(0, 0);
    struct gpu_usage gpus[] = {job.usage.gpus[0], job.usage.gpus[1]};
    gpus[0].watched_s = gpus[1].watched_s = gpus[0].idle_s = gpus[1].idle_s = known_int(9);
    job.usage.gpus = gpus;
    assert_contains(receipt_of(&job), "watched for only 9s");
    assert_string_equal(sreceipt("list -n --csv -o gpuwaste,complete -", written(&job)),
                        "0.005,0\n");
}

TEST(a_node_that_stops_early_is_judged_by_the_time_that_it_covers)
{
    struct snapshot first = on_node_of(2, 1, "8000,8000"), second = on_node_of(2, 2, "4000");
    second.usage.stops_early = known_int(1);
    second.usage.measured_at = known_int(1750000000 + 1800);
    second.usage.cpu_us = known_int(INT64_C(4) * 1800 * USEC_PER_SEC);
    const struct run *run = only_run(TEXT("%s%s", written(&first), written(&second)));
    assert_float_equal(run->per_node[1].cpu_efficiency.value, 0.5, 1e-6);
}

TEST(an_idle_node_has_its_own_memory_and_not_the_jobs_mean)
{
    struct snapshot first = on_node_of(2, 1, "8000,8000"), second = on_node_of(2, 2, "0,0");
    set_key(&first, "AllocTRES", "cpu=10,mem=20G");
    set_key(&first, "NumCPUs", "10");
    second.usage.cpus = second.usage.mem_alloc_bytes = UNKNOWN_INT;
    const struct run *run = only_run(TEXT("%s%s", written(&first), written(&second)));
    assert_known(run_node_limit(run, &run->per_node[1].usage), 4 * GIB);
}

TEST(a_wide_jobs_page_has_a_small_heat_map_in_which_one_idle_node_shows)
{
    const char *captures = "";
    for (int64_t node = 1; node <= 200; node++) {
        struct snapshot job = on_node_of(200, node, node == 77 ? "8000,0" : "8000,8000");
        captures = TEXT("%s%s", captures, written(&job));
    }
    const char *page = sreceipt("show --html -", captures);
    assert_contains(page, "CPU by node and time");
    assert_contains(page, "<path class=\"well\" d=\"M32 76H64v1H32z\"/>");
    assert_in_range(strlen(page), 1, 32 * 1024);
    struct snapshot alone = healthy();
    assert_lacks(sreceipt("show --html -", written(&alone)), "by node and time");
}

static const char *task(int64_t id, const char *state, const char *exit_code, enum cause cause)
{
    struct snapshot job = healthy();
    job.job_id = known_int(100 + id);
    job.logged_cause.cause = cause;
    set_key(&job, "JobId", TEXT("%" PRId64, 100 + id));
    set_key(&job, "ArrayJobId", "100");
    set_key(&job, "ArrayTaskId", TEXT("%" PRId64, id));
    set_key(&job, "JobState", state);
    set_key(&job, "ExitCode", exit_code);
    return written(&job);
}

TEST(an_arrays_tasks_are_grouped_by_cause_and_its_page_has_their_spread)
{
    const char *captures =
        TEXT("%s%s%s%s%s%s%s", task(1, "COMPLETED", "0:0", CAUSE_NONE),
             task(2, "FAILED", "1:0", CAUSE_EXCEPTION), task(3, "FAILED", "1:0", CAUSE_EXCEPTION),
             task(4, "FAILED", "139:0", CAUSE_CRASH), task(5, "OUT_OF_MEMORY", "0:125", CAUSE_NONE),
             task(6, "COMPLETED", "0:0", CAUSE_CRASH), task(7, "FAILED", "1:0", CAUSE_EXCEPTION));
    static const char *const lines[] = {
        "5 of 7 failed, 1 doubtful",          "1 COMPLETED: task 1",
        "3 FAILED (exception): tasks 2-3,7.", "1 FAILED (crash): task 4.",
        "1 OUT_OF_MEMORY: task 5.",           "1 COMPLETED, but doubtful (crash): task 6."};
    const char *text = sreceipt("show -", captures), *page = sreceipt("show --html -", captures);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_contains(text, lines[i]);
        assert_contains(page, lines[i]);
    }
    assert_contains(text, "\n  sbatch --array=2-7 ");
    assert_contains(text, " \\\n    --");
    assert_contains(text, "One task: sreceipt 100_2 ");
    assert_contains(page, "Memory: the spread of the tasks");
    assert_contains(page, "<path class=\"failed\" d=\"M");
}

TEST(a_comparison_says_what_changed_and_keeps_quiet_about_noise)
{
    struct snapshot first = healthy(), second = healthy();
    first.usage.programs = program("python train.py", 3000, 12 * GIB);
    second.usage.programs = program("python train.py", 3100, 12 * GIB + 100 * MIB);
    first.usage.program_count = second.usage.program_count = 1;
    second.job_id = known_int(43);
    set_key(&second, "JobId", "43");
    second.usage.mem_peak_bytes = known_int(12 * GIB + 100 * MIB);
    assert_contains(sreceipt("compare -", TEXT("%s%s", written(&first), written(&second))),
                    "Nothing that both runs record changed by much.");

    set_key(&second, "NodeList", "n2");
    set_key(&second, "TimeLimit", "06:00:00");
    second.usage.node = "n2";
    second.usage.mem_peak_bytes = known_int(6 * GIB);
    second.usage.programs = program("Rscript fit.R", 3000, 6 * GIB);
    const char *both = TEXT("%s%s", written(&first), written(&second));
    const char *text = sreceipt("compare -", both);
    assert_contains(text, "From job 42 (train) to job 43 (train)\n\n"
                          "  Request   time limit 6h, was 2h.\n"
                          "  Nodes     ran on n2, was n1.\n"
                          "  Programs  python train.py did not run. Rscript fit.R is new.\n"
                          "  Use       peak memory 6 GiB, was 12 GiB.\n");
    assert_contains(text, " 3x\n");
    assert_contains(text, " -50%\n");
    assert_contains(sreceipt("compare --json -", both),
                    "\"changes\":[{\"key\":\"time_limit_s\",\"from\":7200,\"to\":21600},");
}

/* Of 8 CPUs for an hour, against twice as many for 40 minutes. */
static const char *scaled(const char *option, const char *name, const char *ending, int mpi_percent)
{
    struct snapshot narrow = healthy(), wide = ended_as(ending, "0:0");
    wide.job_id = known_int(43);
    set_key(&wide, "JobId", "43");
    set_key(&wide, "NumCPUs", "16");
    set_key(&wide, "AllocTRES", "cpu=16,mem=16G,node=1");
    set_key(&wide, "RunTime", "00:40:00");
    wide.usage.cpus = known_int(16);
    wide.usage.cpu_us =
        known_int(mpi_percent > 5 ? 36000 * USEC_PER_SEC : narrow.usage.cpu_us.value);
    add_program(&narrow, "solver");
    add_program(&wide, name)->cpu_wait_us = known_int(mpi_percent ? 0 : 13200 * USEC_PER_SEC);
    set_profile(&narrow, (struct profile){0},
                (int[CLASS_COUNT]){[CLASS_OWN] = 95, [CLASS_MPI] = 5});
    set_profile(&wide, (struct profile){0},
                (int[CLASS_COUNT]){[CLASS_OWN] = 100 - mpi_percent, [CLASS_MPI] = mpi_percent});
    return sreceipt(TEXT("compare %s -", option), TEXT("%s%s", written(&narrow), written(&wide)));
}

TEST(one_work_on_more_cpus_gets_its_speed_up_its_cost_and_what_grew)
{
    assert_contains(scaled("", "solver", "COMPLETED", 30),
                    "  Scaling   On 16 CPUs it ran 1.5 times as fast as on 8, for 1.3 times the");
    const char *json = scaled("--json", "solver", "COMPLETED", 30);
    assert_contains(json, "(75% parallel efficiency). CPU time in MPI grew from 21m to 3h.");
    assert_contains(json, "\"efficiency\":0.75,\"class_that_grew\":\"mpi\",\"idle_grew\":false");
    assert_contains(scaled("--json", "solver", "COMPLETED", 5),
                    "\"class_that_grew\":null,\"idle_grew\":true");
    json = scaled("--json", "solver", "COMPLETED", 0);
    assert_contains(json, "efficiency). A run often waited for a CPU");
    assert_contains(scaled("--json", "other", "COMPLETED", 30), "\"scaling\":null");
    assert_contains(scaled("--json", "solver", "TIMEOUT", 30), "\"scaling\":null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_receipt_names_the_script_and_the_log_and_keeps_the_end_of_a_long_path),
        CASE(a_list_shows_and_finds_a_failure_behind_an_exit_with_0),
        CASE(steps_are_named_in_plain_words_and_one_for_logins_only_if_it_was_used),
        CASE(a_wasteful_success_fits_24_lines_of_its_log_unless_its_programs_need_more),
        CASE(a_healthy_receipt_gives_up_its_least_gauges_to_fit_24_lines),
        CASE(a_chart_has_a_time_axis_and_tells_zero_from_a_little),
        CASE(memory_that_is_not_heap_is_named_and_a_few_libraries_are_not),
        CASE(kernel_time_storage_and_major_faults_are_named_where_they_are_large),
        CASE(figures_with_a_gap_are_marked_as_lower_bounds),
        CASE(a_gpu_that_was_watched_briefly_has_figures_for_that_time_only),
        CASE(a_node_that_stops_early_is_judged_by_the_time_that_it_covers),
        CASE(an_idle_node_has_its_own_memory_and_not_the_jobs_mean),
        CASE(a_wide_jobs_page_has_a_small_heat_map_in_which_one_idle_node_shows),
        CASE(an_arrays_tasks_are_grouped_by_cause_and_its_page_has_their_spread),
        CASE(a_comparison_says_what_changed_and_keeps_quiet_about_noise),
        CASE(one_work_on_more_cpus_gets_its_speed_up_its_cost_and_what_grew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
