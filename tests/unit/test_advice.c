/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The advice. */
#include "tests/unit/jobs.h"

#include "shared/user/advice/advice.h"

static void advise_tightly(struct advice *advice, const struct run *const runs[], size_t count)
{
    advice_from(advice, &(struct advice_input){.model = runs[count - 1],
                                               .runs = runs,
                                               .run_count = count,
                                               .margin = MARGIN_TIGHT});
}

static const char *changes_for(const struct run *const runs[], size_t count)
{
    struct advice advice;
    advise_tightly(&advice, runs, count);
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

TEST(a_healthy_run_gets_no_change)
{
    struct snapshot job = healthy();
    job.usage.mem_peak_bytes = known_int(13 * GIB);
    set_key(&job, "TimeLimit", "01:40:00");
    assert_string_equal(changes(job), "");
}

TEST(a_starved_gpu_gets_more_cpus)
{
    struct snapshot job = with_gpus(100, 200);
    job.usage.cpu_us = known_int(8 * 3500 * USEC_PER_SEC);
    assert_contains(changes(job), "--cpus-per-task=16");
}

TEST(what_the_user_could_not_help_is_left_alone)
{
    struct snapshot job = with_cpus_busy("4000,4000", 4);
    job.usage.threads_per_core = known_int(2);
    job.usage.mem_peak_bytes = known_int(GIB);
    job.default_mem_per_cpu_bytes = known_int(2 * GIB);
    assert_null(strstr(changes(job), "--cpus"));

    job = healthy();
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "OverSubscribe", "NO");
    assert_null(strstr(changes(job), "--mem"));
}

TEST(fewer_cpus_bring_more_memory_for_each)
{
    assert_string_equal(changes(with_cpus_busy("1000,2000", 1)),
                        "--mem-per-cpu=7400M --time=01:45:00 --cpus-per-task=2");
    struct snapshot job = with_cpus_busy("1000,1000", 1);
    job.usage.mem_peak_bytes = UNKNOWN_INT;
    assert_string_equal(changes(job), "--mem-per-cpu=16G --time=01:45:00 --cpus-per-task=1");
}

TEST(a_task_that_slurm_left_short_of_cpus_does_not_hide_the_memory_of_the_others)
{
    struct snapshot job = with_cpus_busy("1000,1000", 1);
    job.usage.mem_peak_bytes = UNKNOWN_INT;
    set_key(&job, "NumTasks", "3");
    set_key(&job, "CPUs/Task", "3");
    assert_contains(changes(job), "--mem-per-cpu=6G ");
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
    assert_string_equal(changes(job), "--mem=14800M --time=01:45:00 (removed)");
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
        advise_tightly(&advice, &run, 1);
        int64_t each =
            units_parse_size(strchr(advice.of[RESOURCE_MEMORY].next.text, '=') + 1, 1).value;
        assert_known(units_parse_count(strchr(advice.of[RESOURCE_CPUS].next.text, '=') + 1), busy);
        assert_in_range(each * busy, peak + peak / 10, peak + peak * 3 / 10 + 48 * MIB);
    }
}

static struct advice safe_advice(struct snapshot job)
{
    const struct run *run = only_run(written(&job));
    struct advice advice;
    advice_from(&advice, &(struct advice_input){.model = run, .runs = &run, .run_count = 1});
    return advice;
}

TEST(one_run_lowers_memory_with_a_wide_margin_and_leaves_the_time)
{
    struct snapshot job = healthy();
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "TimeLimit", "2-00:00:00");
    struct advice advice = safe_advice(job);
    assert_string_equal(advice.of[RESOURCE_MEMORY].next.text, "--mem-per-cpu=420M");
    assert_false(suggestion_is_change(&advice.of[RESOURCE_TIME]));
    struct prose basis = {""};
    advice_describe_basis(&basis, &advice);
    assert_string_equal(basis.text,
                        "Based on 1 run. Until more have succeeded, the advice leaves extra room.");
}

TEST(a_lowered_time_leaves_room_for_the_warning_signal)
{
    struct snapshot job = healthy();
    set_key(&job, "TimeLimit", "10:00:00");
    assert_contains(changes(job), "--time=01:45:00");
    job.script.warning_s = known_int(2 * 3600);
    assert_contains(changes(job), "--time=03:45:00");
}

TEST(a_failure_once_the_warning_is_due_gets_more_time)
{
    struct snapshot job = ended_as("FAILED", "1:0");
    set_key(&job, "RunTime", "01:40:00");
    assert_string_equal(changes(job), "");
    job.script.warning_s = known_int(1200);
    assert_string_equal(changes(job), "--time=04:00:00");
}

TEST(mapped_files_get_room)
{
    struct snapshot job = healthy();
    job.usage.mem_peak_bytes = known_int(8 * MIB);
    job.usage.mem_mapped_bytes = known_int(4 * GIB);
    assert_contains(changes(job), "--mem-per-cpu=620M");
}

TEST(a_gpu_that_only_holds_memory_stays)
{
    struct snapshot job = with_gpus(900, 0);
    struct gpu_usage gpus[] = {job.usage.gpus[0], job.usage.gpus[1]};
    gpus[1].mem_peak_bytes = known_int(14 * GIB);
    job.usage.gpus = gpus;
    assert_null(strstr(changes(job), "--gres"));
}

TEST(a_timeout_is_doubled_up_to_the_cap_and_a_hang_not_at_all)
{
    struct snapshot job = healthy();
    set_key(&job, "JobState", "TIMEOUT");
    set_key(&job, "TimeLimit", "01:00:00");
    job.limits.max_time_s = known_int(90 * 60);
    assert_string_equal(changes(job), "--time=01:30:00");
    assert_contains(safe_advice(job).of[RESOURCE_TIME].cap.text, "is the most it can have");

    job.usage.timeline = (struct timeline){known_int(360),
                                           {[SERIES_CPU] = "8000,8000,0,0,0,0,0,0,0,0",
                                            [SERIES_READ] = "0,0,0,0,0,0,0,0,0,0",
                                            [SERIES_WRITE] = "0,0,0,0,0,0,0,0,0,0"}};
    assert_string_equal(changes(job), "");
}

TEST(a_kill_for_memory_is_doubled_up_to_the_size_of_the_node)
{
    struct snapshot job = healthy();
    job.usage.oom_kills = known_int(1);
    job.limits.node_mem_bytes = known_int(24 * GIB);
    assert_string_equal(changes(job), "--mem-per-cpu=3G");
}

TEST(a_node_is_kept_by_a_job_that_may_use_its_gpus)
{
    for (int64_t threads = 1; threads <= 3; threads += 2) {
        struct snapshot job = with_cpus_busy("1000,1000", 1);
        struct program_usage program = {
            .name = "solver", .processes = known_int(1), .threads_peak = known_int(threads)};
        job.usage.programs = &program;
        job.usage.program_count = 1;
        set_key(&job, "OverSubscribe", "NO");
        set_key(&job, "AllocTRES", "cpu=8,mem=16G,node=1,gres/gpu=2");
        assert_string_equal(safe_advice(job).of[RESOURCE_NODE].next.text,
                            threads == 1 ? "" : "--exclusive");
    }
}

TEST(cpus_that_a_crowded_node_withheld_are_kept)
{
    struct snapshot job = with_cpus_busy("1000,1000", 1);
    struct program_usage pool = {.name = "pool",
                                 .processes = known_int(4),
                                 .threads_peak = known_int(4),
                                 .cpu_us = job.usage.cpu_us,
                                 .cpu_wait_us = known_int(5 * job.usage.cpu_us.value)};
    job.usage.programs = &pool;
    job.usage.program_count = 1;
    assert_contains(changes(job), "--cpus-per-task=4");
    assert_contains(safe_advice(job).of[RESOURCE_CPUS].reason.text,
                    "in use or waited for at once on a node was 4");
}

static struct snapshot with_processes(const char *name, int64_t processes, int64_t threads)
{
    struct snapshot job = with_cpus_busy("1000,1000", 1);
    struct program_usage *program = add_program(&job, name);
    program->processes = known_int(processes);
    program->threads_peak = known_int(threads);
    return job;
}

TEST(workers_that_mostly_wait_keep_a_cpu_each)
{
    assert_null(strstr(changes(with_processes("pool", 9, 12)), "--cpus"));
    assert_contains(changes(with_processes("curl", 500, 3)), "--cpus-per-task=3");
    assert_contains(changes(with_processes("one after another", 500, 1)), "--cpus-per-task=1");
    assert_contains(changes(with_processes("idle threads", 1, 30)), "--cpus-per-task=1");
    assert_contains(changes(with_processes("sleep", 8, 8)), "--cpus-per-task=1");

    for (int64_t ranks = 1; ranks <= 2; ranks++) {
        struct snapshot job = with_processes("solver", ranks, 3 * ranks);
        set_key(&job, "NumTasks", "8");
        set_key(&job, "CPUs/Task", "1");
        assert_int_equal(strstr(changes(job), "--ntasks=1") != NULL, ranks == 1);
    }
}

TEST(a_pool_of_threads_that_mostly_wait_keeps_its_cpus)
{
    static const struct {
        int64_t busy, threads;
        bool keeps;
    } cases[] = {{100, 9, true}, {2500, 8, true}, {1000, 9, false}, {100, 3, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct snapshot job = with_cpus_busy(TEXT("%d", (int)cases[i].busy), 1);
        job.usage.cpu_us = known_int(cases[i].busy * 3600 * 1000);
        add_program(&job, "python fetch.py")->threads_peak = known_int(cases[i].threads);
        assert_int_equal(strstr(changes(job), "--cpus") == NULL, cases[i].keeps);
    }
    struct snapshot job = with_cpus_busy("4000", 4);
    struct program_usage *ranks = add_program(&job, "solver");
    ranks->processes = known_int(4);
    ranks->threads_peak = known_int(12);
    assert_contains(changes(job), "--cpus-per-task=4");
}

TEST(memory_for_each_cpu_covers_a_step_that_has_only_its_share)
{
    struct snapshot job = healthy();
    job.usage.mem_peak_bytes = known_int(GIB);
    assert_contains(changes(job), "--mem-per-cpu=160M");
    struct step_usage *step = set_step(&job, "0");
    step->mem_limit_bytes = known_int(4 * GIB);
    step->mem_peak_bytes = known_int(GIB);
    assert_contains(changes(job), "--mem-per-cpu=620M");
}

/* Four tasks with two CPUs each, of which two were busy. One step did all the work. */
static struct snapshot with_work_in_step(const char *id, int64_t tasks)
{
    struct snapshot job = with_cpus_busy("2000,2000", 2);
    set_key(&job, "NumTasks", "4");
    set_key(&job, "CPUs/Task", "2");
    job.usage.mem_peak_bytes = known_int(GIB);
    struct step_usage *step = set_step(&job, id);
    step->tasks = known_int(tasks);
    step->cpu_us = job.usage.cpu_us;
    step->mem_peak_bytes = job.usage.mem_peak_bytes;
    return job;
}

static struct snapshot under_mpirun(int64_t ranks)
{
    struct snapshot job = with_work_in_step("batch", 1);
    add_program(&job, "mpirun");
    struct program_usage *solver = add_program(&job, "solver");
    solver->processes = known_int(ranks);
    solver->cpu_us = job.usage.cpu_us;
    return job;
}

TEST(what_few_tasks_used_is_not_divided_among_all)
{
    const char *divided = "--mem-per-cpu=320M --time=01:45:00 --cpus-per-task=1";
    assert_string_equal(changes(with_work_in_step("0", 4)), divided);
    assert_string_equal(changes(under_mpirun(4)), divided);
    const char *whole = "--mem=1300M --time=01:45:00";
    assert_string_equal(changes(with_work_in_step("batch", 1)), whole);
    assert_string_equal(changes(with_work_in_step("0", 1)), whole);
    assert_null(strstr(changes(under_mpirun(1)), "--cpus"));
}

TEST(mapped_files_are_not_divided_among_the_tasks_that_share_them)
{
    struct snapshot job = with_work_in_step("0", 4);
    job.usage.mem_mapped_bytes = known_int(GIB);
    assert_contains(changes(job), "--mem=2500M");
}

TEST(tasks_that_a_brief_step_started_are_kept)
{
    for (int64_t tasks = 1; tasks <= 8; tasks += 7) {
        struct snapshot job = with_cpus_busy("1000,1000", 1);
        set_key(&job, "NumTasks", "8");
        set_key(&job, "CPUs/Task", "1");
        set_step(&job, "0")->tasks = known_int(tasks);
        assert_int_equal(strstr(changes(job), "--ntasks=1") != NULL, tasks == 1);
    }
}

TEST(runs_on_fewer_cpus_take_none_from_a_run_with_more)
{
    struct snapshot failed = healthy();
    set_key(&failed, "JobState", "FAILED");
    const struct run *model = only_run(written(&failed));
    for (int64_t cpus = 2; cpus <= 8; cpus += 6) {
        struct sample earlier = {.job_id = known_int(1),
                                 .tasks = known_int(1),
                                 .cpus_per_task = known_int(cpus),
                                 .succeeded = true,
                                 .measured = true,
                                 .busy_cpus = known_int(2000)};
        struct advice advice;
        advice_from(&advice, &(struct advice_input){.model = model, .earlier = {&earlier, 1}});
        assert_string_equal(advice.of[RESOURCE_CPUS].next.text,
                            cpus == 2 ? "--cpus-per-task=8" : "--cpus-per-task=2");
    }
}

TEST(a_run_that_one_limit_cut_short_keeps_the_other_from_being_lowered)
{
    struct snapshot small = healthy(), killed = healthy();
    small.usage.mem_peak_bytes = killed.usage.mem_peak_bytes = known_int(GIB);
    assert_string_equal(changes(small), "--mem-per-cpu=160M --time=01:45:00");
    killed.usage.oom_kills = known_int(1);
    const struct run *both[] = {only_run(written(&killed)), only_run(written(&small))};
    assert_string_equal(changes_for(both, 2), "--mem-per-cpu=4G");
    killed.usage.oom_kills = known_int(0);
    set_key(&killed, "JobState", "TIMEOUT");
    both[0] = only_run(written(&killed));
    assert_string_equal(changes_for(both, 2), "--time=04:00:00");
}

TEST(tasks_that_share_cpus_get_memory_for_all_of_them)
{
    struct snapshot job = with_cpus_busy("1000,1000", 1);
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "NumTasks", "32");
    assert_string_equal(changes(job), "--mem-per-cpu=160M --time=01:45:00");
}

TEST(what_the_lines_depend_on_is_said_only_where_it_applies)
{
    struct snapshot job = healthy();
    set_step(&job, "0");
    assert_string_equal(safe_advice(job).caution.text, "");
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "QOS", "short");
    assert_string_equal(safe_advice(job).caution.text,
                        "If an srun line repeats an old value, change it there too.");
    set_step(&job, "batch");
    assert_string_equal(safe_advice(job).caution.text, "");
    set_key(&job, "JobState", "TIMEOUT");
    assert_contains(safe_advice(job).caution.text, "Its QOS may allow less");
    set_key(&job, "QOS", "normal");
    assert_string_equal(safe_advice(job).caution.text, "");
}

TEST(a_qos_holds_gpus_and_what_is_billed_at_its_minimum)
{
    struct snapshot job = with_gpus(900, 0);
    job.usage.mem_peak_bytes = known_int(GIB);
    assert_contains(changes(job), "gpu");
    job.limits.qos.min_gpus = known_int(2);
    assert_null(strstr(changes(job), "gpu"));
    assert_contains(changes(job), "--mem");
    job.limits.qos = (struct qos_limits){.min_billing = known_int(2)};
    assert_string_equal(changes(job), "--time=01:45:00");
}

static const char *changes_with_an_idle_node(struct qos_limits qos)
{
    struct snapshot first = healthy();
    set_key(&first, "NumNodes", "2");
    set_key(&first, "NumTasks", "2");
    set_key(&first, "NumCPUs", "16");
    set_key(&first, "NodeList", "n[1-2]");
    set_key(&first, "AllocTRES", "cpu=16,mem=32G");
    first.usage.cpus = known_int(8);
    first.limits.qos = qos;
    struct snapshot second = first;
    make_part(&second);
    second.usage.node = "n2";
    second.usage.cpu_source = SOURCE_NO_STEPS;
    const struct run *run = only_run(TEXT("%s%s", written(&first), written(&second)));
    return changes_for(&run, 1);
}

TEST(an_idle_node_stays_where_the_qos_demands_it)
{
    assert_contains(changes_with_an_idle_node((struct qos_limits){0}), "--nodes=1");
    assert_null(
        strstr(changes_with_an_idle_node((struct qos_limits){.min_nodes = known_int(2)}), "--n"));
}

TEST(a_raise_stops_at_what_the_qos_allows_on_a_node)
{
    struct snapshot job = with_gpus(100, 200);
    job.usage.cpu_us = known_int(8 * 3500 * USEC_PER_SEC);
    job.limits.qos.max_node_cpus = known_int(12);
    assert_contains(changes(job), "--cpus-per-task=12");
    job = healthy();
    set_key(&job, "JobState", "OUT_OF_MEMORY");
    job.limits.qos.max_node_mem_bytes = known_int(20 * GIB);
    assert_string_equal(changes(job), "--mem-per-cpu=2560M");
}

TEST(a_site_capture_at_its_limit_is_not_said_to_need_more)
{
    const struct run *run = only_run(read_text("tests/data/site/job-408306.txt"));
    assert_string_equal(changes_for(&run, 1), "--time=05:00:00");
}

/* The advice for `job`, after ten runs like `earlier`. */
static struct advice advice_after(struct snapshot earlier, struct snapshot job)
{
    struct sample samples[10];
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        samples[i] = sample_of(run_of(earlier));
        samples[i].job_id = samples[i].start_at = known_int((int64_t)i);
    }
    const struct run *model = run_of(job);
    struct advice advice;
    advice_from(&advice, &(struct advice_input){.model = model,
                                                .runs = &model,
                                                .run_count = 1,
                                                .earlier = {samples, COUNT_OF(samples)}});
    return advice;
}

static bool changes_after(struct snapshot earlier, struct snapshot job, enum resource resource)
{
    struct advice advice = advice_after(earlier, job);
    return suggestion_is_change(&advice.of[resource]);
}

TEST(a_failed_run_keeps_its_time_if_the_successes_had_more_cpus)
{
    struct snapshot earlier = healthy(), failed = ended_as("FAILED", "1:0");
    set_key(&failed, "TimeLimit", "2-00:00:00");
    assert_true(changes_after(earlier, failed, RESOURCE_TIME));
    set_key(&failed, "NumCPUs", "1");
    set_key(&failed, "CPUs/Task", "1");
    set_key(&failed, "AllocTRES", "cpu=1,mem=2G,node=1");
    assert_false(changes_after(earlier, failed, RESOURCE_TIME));
}

TEST(a_failed_run_keeps_memory_that_no_success_asked_for)
{
    struct snapshot earlier = healthy(), failed = ended_as("FAILED", "1:0");
    earlier.usage.mem_peak_bytes = failed.usage.mem_peak_bytes = known_int(GIB);
    assert_true(changes_after(earlier, failed, RESOURCE_MEMORY));
    set_key(&failed, "MinMemoryCPU", "8G");
    set_key(&failed, "AllocTRES", "cpu=8,mem=64G,node=1");
    failed.usage.mem_alloc_bytes = known_int(64 * GIB);
    assert_false(changes_after(earlier, failed, RESOURCE_MEMORY));
}

TEST(a_run_that_met_its_time_limit_keeps_its_node)
{
    struct snapshot job = with_cpus_busy("1000,1000", 1);
    job.usage.mem_peak_bytes = known_int(GIB);
    set_key(&job, "OverSubscribe", "NO");
    assert_true(changes_after(job, job, RESOURCE_NODE));
    struct snapshot killed = with_cpus_busy("1000,1000", 1);
    killed.usage.mem_peak_bytes = known_int(GIB);
    set_key(&killed, "OverSubscribe", "NO");
    set_key(&killed, "JobState", "TIMEOUT");
    assert_false(changes_after(job, killed, RESOURCE_NODE));
    assert_false(changes_after(job, killed, RESOURCE_MEMORY));
}

TEST(after_a_fitted_run_went_wrong_nothing_is_less_than_was_typed)
{
    static const char *const endings[] = {"OUT_OF_MEMORY", "TIMEOUT", "FAILED"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct snapshot earlier = healthy(), fitted = ended_as(endings[i], "1:0");
        earlier.usage.mem_peak_bytes = fitted.usage.mem_peak_bytes = known_int(GIB);
        fitted.usage.oom_kills = known_int(i == 0);
        fitted.limits.typed_mem_bytes = known_int(12 * GIB);
        fitted.limits.typed_time_s = known_int(SEC_PER_DAY);
        struct advice advice = advice_after(earlier, fitted);
        assert_string_equal(advice.of[RESOURCE_MEMORY].next.text, "--mem-per-cpu=12G");
        assert_string_equal(advice.of[RESOURCE_TIME].next.text, "--time=1-00:00:00");
        if (i < 2)
            assert_contains(advice.of[i ? RESOURCE_TIME : RESOURCE_MEMORY].remark.text,
                            "Submit the job again unchanged");
    }
    struct snapshot barely_fitted = healthy();
    barely_fitted.usage.oom_kills = known_int(1);
    barely_fitted.limits.typed_mem_bytes = known_int(3 * GIB);
    assert_string_equal(changes(barely_fitted), "--mem-per-cpu=4G");
}

static struct snapshot with_full_heap(int64_t peak_bytes)
{
    struct snapshot job = ended_as("FAILED", "1:0");
    job.logged_cause.cause = CAUSE_JAVA_HEAP;
    job.usage.mem_peak_bytes = add_program(&job, "java Big")->mem_peak_bytes =
        known_int(peak_bytes);
    return job;
}

TEST(a_full_heap_gets_a_larger_xmx_and_more_memory_only_to_hold_that)
{
    struct snapshot job = with_full_heap(4000 * MIB);
    assert_string_equal(changes(job), "--mem-per-cpu=4G");
    assert_contains(safe_advice(job).of[RESOURCE_MEMORY].remark.text, "If -Xmx is set anywhere");
    job.script.sets_heap = known_int(1);
    assert_string_equal(changes(job), "");
    assert_contains(safe_advice(job).of[RESOURCE_MEMORY].remark.text,
                    "Give Java a larger heap: double -Xmx, to at least -Xmx8000m");
    job = with_full_heap(12000 * MIB);
    job.script.sets_heap = known_int(1);
    assert_string_equal(changes(job), "--mem-per-cpu=3700M");
}

TEST(a_java_that_no_scan_met_at_its_peak_is_sized_by_the_node)
{
    const maybe_int sampled[] = {UNKNOWN_INT, known_int(0), known_int(30 * MIB)};
    for (size_t i = 0; i < COUNT_OF(sampled); i++) {
        struct snapshot job = ended_as("FAILED", "1:0");
        job.logged_cause.cause = CAUSE_JAVA_HEAP;
        job.script.sets_heap = known_int(1);
        job.usage.mem_peak_bytes = known_int(5000 * MIB);
        add_program(&job, "java Big")->mem_peak_bytes = sampled[i];
        add_program(&job, "sort")->mem_peak_bytes = known_int(1000 * MIB);
        assert_contains(safe_advice(job).of[RESOURCE_MEMORY].remark.text, "at least -Xmx8000m");
    }
}

TEST(one_huge_task_shares_the_memory_of_its_node)
{
    struct snapshot job = with_work_in_step("0", 8);
    set_key(&job, "NumTasks", "8");
    set_key(&job, "CPUs/Task", "1");
    assert_contains(changes(job), "--mem-per-cpu=");
    add_program(&job, "master")->mem_peak_bytes = known_int(900 * MIB);
    assert_contains(changes(job), "--mem=1300M");
    job.limits.max_mem_per_cpu_bytes = known_int(4 * GIB);
    const struct run *run = run_of(job);
    struct advice advice;
    advise_tightly(&advice, &run, 1);
    assert_contains(advice.of[RESOURCE_MEMORY].next.text, "--mem-per-cpu=");
    assert_contains(advice.of[RESOURCE_MEMORY].remark.text, "but the partition limits");
}

TEST(a_run_that_the_kernel_held_back_at_its_limit_gets_double)
{
    struct snapshot job = healthy();
    job.usage.mem_peak_bytes = known_int(16 * GIB);
    assert_contains(changes(job), "--mem-per-cpu=2500M");
    job.usage.mem_stall_us = known_int(2000 * USEC_PER_SEC);
    assert_string_equal(changes(job), "--mem-per-cpu=4G");
}

TEST(work_in_docker_is_not_measured_and_lowers_nothing)
{
    for (int64_t end_s = 60; end_s < 3600; end_s += 3500) {
        struct snapshot job = with_cpus_busy("0,0", 0);
        job.usage.mem_peak_bytes = known_int(30 * MIB);
        add_program(&job, "docker")->end_s = known_int(end_s);
        assert_string_equal(changes(job), "--time=01:45:00");
        assert_int_equal(run_of(job)->cpu_efficiency.known, end_s == 60);
        assert_int_equal(run_of(job)->per_node[0].usage.gap, GAP_CONTAINER);
    }
}

TEST(a_job_whose_lines_would_have_no_effect_gets_none)
{
    for (int kind = 0; kind < 4; kind++) {
        struct snapshot job = with_cpus_busy("1000,1000", 1);
        job.usage.mem_peak_bytes = known_int(GIB);
        job.usage.oom_kills = known_int(kind % 2);
        assert_string_not_equal(changes(job), "");
        if (kind < 2)
            job.script.ignored_line = known_int(3);
        else
            set_key(&job, "JobName", "dask-worker");
        assert_string_equal(changes(job), "");
        assert_contains(safe_advice(job).caution.text, kind < 2 ? "move those up" : "SLURMCluster");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_healthy_run_gets_no_change),
        CASE(a_starved_gpu_gets_more_cpus),
        CASE(what_the_user_could_not_help_is_left_alone),
        CASE(fewer_cpus_bring_more_memory_for_each),
        CASE(a_task_that_slurm_left_short_of_cpus_does_not_hide_the_memory_of_the_others),
        CASE(fewer_cpus_than_the_bursts_used_bring_more_time),
        CASE(tasks_are_taken_away_only_from_serial_code),
        CASE(unused_gpus_go_and_memory_that_hung_on_them_stays),
        CASE(the_limit_that_killed_a_run_is_raised_until_a_run_shows_the_need),
        CASE(advised_memory_always_covers_the_peak_and_is_never_far_above_it),
        CASE(one_run_lowers_memory_with_a_wide_margin_and_leaves_the_time),
        CASE(a_lowered_time_leaves_room_for_the_warning_signal),
        CASE(a_failure_once_the_warning_is_due_gets_more_time),
        CASE(mapped_files_get_room),
        CASE(a_gpu_that_only_holds_memory_stays),
        CASE(a_timeout_is_doubled_up_to_the_cap_and_a_hang_not_at_all),
        CASE(a_kill_for_memory_is_doubled_up_to_the_size_of_the_node),
        CASE(a_node_is_kept_by_a_job_that_may_use_its_gpus),
        CASE(cpus_that_a_crowded_node_withheld_are_kept),
        CASE(workers_that_mostly_wait_keep_a_cpu_each),
        CASE(a_pool_of_threads_that_mostly_wait_keeps_its_cpus),
        CASE(memory_for_each_cpu_covers_a_step_that_has_only_its_share),
        CASE(what_few_tasks_used_is_not_divided_among_all),
        CASE(mapped_files_are_not_divided_among_the_tasks_that_share_them),
        CASE(tasks_that_a_brief_step_started_are_kept),
        CASE(runs_on_fewer_cpus_take_none_from_a_run_with_more),
        CASE(a_run_that_one_limit_cut_short_keeps_the_other_from_being_lowered),
        CASE(tasks_that_share_cpus_get_memory_for_all_of_them),
        CASE(what_the_lines_depend_on_is_said_only_where_it_applies),
        CASE(a_site_capture_at_its_limit_is_not_said_to_need_more),
        CASE(a_qos_holds_gpus_and_what_is_billed_at_its_minimum),
        CASE(a_raise_stops_at_what_the_qos_allows_on_a_node),
        CASE(an_idle_node_stays_where_the_qos_demands_it),
        CASE(a_failed_run_keeps_its_time_if_the_successes_had_more_cpus),
        CASE(a_failed_run_keeps_memory_that_no_success_asked_for),
        CASE(a_run_that_met_its_time_limit_keeps_its_node),
        CASE(after_a_fitted_run_went_wrong_nothing_is_less_than_was_typed),
        CASE(a_full_heap_gets_a_larger_xmx_and_more_memory_only_to_hold_that),
        CASE(a_java_that_no_scan_met_at_its_peak_is_sized_by_the_node),
        CASE(one_huge_task_shares_the_memory_of_its_node),
        CASE(a_run_that_the_kernel_held_back_at_its_limit_gets_double),
        CASE(work_in_docker_is_not_measured_and_lowers_nothing),
        CASE(a_job_whose_lines_would_have_no_effect_gets_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
