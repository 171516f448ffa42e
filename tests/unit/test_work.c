/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which jobs are the same kind of work. */
#include "tests/unit/support.h"

#include "shared/user/run/work.h"

#define UUID "0f8c2a1e-5b7d-4c39-9e21-7a6b3d4f8c10"
#define OTHER_UUID "d41b7e90-13aa-4f02-8b55-c0de91f2a377"

#define JOB(...) identify((struct work_clues){__VA_ARGS__})
#define assert_pooled(a, b) assert_true((a).key == (b).key)
#define assert_apart(a, b) assert_true((a).key != (b).key)

/* Each is a new batch job, unless it gives an id. */
static struct work identify(struct work_clues clues)
{
    static int64_t last_id = 1000;
    struct work work;
    clues.job_id = clues.job_id ? clues.job_id : ++last_id;
    clues.batch = !text_is(clues.comment, "srun");
    work_identify(&work, &clues);
    return work;
}

static void assert_work(struct work work, enum work_source source, const char *name)
{
    assert_string_equal(work.name, name);
    assert_int_equal(work.source, source);
}

TEST(a_chosen_name_is_one_kind_whatever_its_script)
{
    assert_pooled(JOB(.name = "train", .command = "/a/x.sh"), JOB(.name = "train"));
    assert_apart(JOB(.name = "train"), JOB(.name = "predict"));
    assert_apart(JOB(.name = "train", .cluster = "a"), JOB(.name = "train", .cluster = "b"));
    assert_apart(JOB(.name = "train"), JOB(.name = "train", .het_offset = 1));
}

TEST(a_nextflow_process_loses_its_tag)
{
    struct work first = JOB(.name = "nf-RNASEQ_STAR_(WT_REP1)", .command = "/w/3f/a/.command.run");
    assert_work(first, WORK_NEXTFLOW, "RNASEQ_STAR");
    assert_pooled(first, JOB(.name = "nf-RNASEQ_STAR_(KO_(2))", .command = "/w/9c/b/.command.run"));
    assert_pooled(first, JOB(.name = "nf-RNASEQ_STAR"));
    assert_apart(JOB(.name = "nf-FILTER_1_(a)"), JOB(.name = "nf-FILTER_2_(a)"));
    assert_work(JOB(.name = "nf-core-rnaseq"), WORK_NAMED, "nf-core-rnaseq");
    assert_work(JOB(.name = "nf-go.sh", .command = "/a/nf-go.sh"), WORK_SCRIPT, "nf-go.sh");
}

TEST(a_snakemake_rule_is_found_in_every_style_of_name)
{
    struct work styles[] = {
        JOB(.name = "snakejob.map_reads.12.sh"),
        JOB(.name = "snakejob_map_reads_3"),
        JOB(.name = UUID, .comment = "rule_map_reads"),
        JOB(.name = "lab_" OTHER_UUID, .comment = "rule_map_reads_wildcards_A_1"),
        JOB(.name = UUID, .output = "/w/.snakemake/slurm_logs/rule_map_reads/A/%j.log"),
        JOB(.name = "smk-map_reads-sample=A", .command = "/w/tmp.x/snakejob.map_reads.4.sh"),
    };
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        assert_work(styles[i], WORK_SNAKEMAKE, "map_reads");
        assert_pooled(styles[i], styles[0]);
    }
    assert_apart(styles[2], JOB(.name = UUID, .comment = "rule_sort"));
    assert_apart(JOB(.name = UUID), JOB(.name = UUID));
    assert_work(JOB(.name = "train", .comment = "rule_of_thumb"), WORK_NAMED, "train");
}

TEST(a_cromwell_task_loses_the_id_of_its_workflows_run)
{
    struct work first = JOB(.name = "cromwell_0f8c2a1e_Mark_Duplicates");
    assert_work(first, WORK_CROMWELL, "Mark_Duplicates");
    assert_pooled(first, JOB(.name = "cromwell_12345678_Mark_Duplicates"));
    assert_apart(first, JOB(.name = "cromwell_0f8c2a1e_Sort"));
    assert_work(JOB(.name = "cromwell_server"), WORK_NAMED, "cromwell_server");
}

TEST(a_launchers_default_name_pools_nothing)
{
    static const char *const names[] = {"submitit",
                                        "dask-worker",
                                        "parsl.htex.block-0.1700000000.1",
                                        "sys/dashboard/sys/bc_desktop",
                                        "ondemand/sys/myjobs/default",
                                        "spawner-jupyterhub",
                                        "RStudio"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_work(JOB(.name = names[i], .command = "/a/x.sh"), WORK_ONE_JOB, names[i]);
    assert_work(JOB(.name = "submitit-train"), WORK_NAMED, "submitit-train");
}

TEST(a_counter_makes_a_series)
{
    static const char *const series[][3] = {
        {"sim_001", "sim_250", "sim_*"},
        {"fold3-eval", "fold10-eval", "fold*-eval"},
        {"lr_0.01", "lr_0.5", "lr_*.*"},
        {"align_SRR1234567", "align_SRR7654321", "align_SRR*"},
    };
    for (size_t i = 0; i < COUNT_OF(series); i++) {
        assert_work(JOB(.name = series[i][0]), WORK_SERIES, series[i][2]);
        assert_pooled(JOB(.name = series[i][0]), JOB(.name = series[i][1]));
    }
    assert_pooled(JOB(.name = "md_1.sh", .command = "/p/1/md_1.sh"),
                  JOB(.name = "md_2.sh", .command = "/p/2/md_2.sh"));
    assert_apart(JOB(.name = "md_1", .command = "/p/heat.sh"),
                 JOB(.name = "md_2", .command = "/p/produce.sh"));
}

TEST(a_number_that_may_be_a_model_a_stage_or_a_size_is_kept)
{
    static const char *const pairs[][2] = {
        {"resnet50", "resnet152"},       {"step1", "step2"},   {"stage_1", "stage_2"},
        {"mesh_n_10", "mesh_n_99"},      {"job187", "job188"}, {"llama-7b", "llama-70b"},
        {"name00005115", "name00004370"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_apart(JOB(.name = pairs[i][0]), JOB(.name = pairs[i][1]));
}

TEST(a_default_or_vague_name_is_told_apart_by_its_script)
{
    struct work job = JOB(.name = "job.sh", .command = "/a/job.sh");
    assert_pooled(job, JOB(.name = "job.sh", .command = "/a/./job.sh in.txt /b/job.sh"));
    assert_pooled(job, JOB(.name = "job.sh", .command = "./job.sh", .work_dir = "/a"));
    assert_apart(job, JOB(.name = "job.sh", .command = "./job.sh", .work_dir = "/b"));
    assert_apart(job, JOB(.name = "job.sh", .command = "/b/job.sh"));
    assert_apart(JOB(.name = "md.sh", .command = "/my runs/1/md.sh"),
                 JOB(.name = "md.sh", .command = "/my runs/2/md.sh"));
    assert_apart(JOB(.name = "Test", .command = "/a/x.sh"),
                 JOB(.name = "Test", .command = "/a/y.sh"));
    assert_pooled(JOB(.name = "test", .command = "/a/x"), JOB(.name = "test", .command = "/a/x 2"));
}

TEST(without_a_name_or_a_script_only_one_jobs_tasks_are_pooled)
{
    static const char *const names[] = {"wrap", "sbatch", "bash", "job_7", "42", "", NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct work work = JOB(.name = names[i], .job_id = 7);
        assert_false(work_recurs(&work));
        assert_pooled(work, JOB(.name = names[i], .job_id = 7));
        assert_apart(work, JOB(.name = names[i], .job_id = 8));
    }
    assert_work(JOB(.name = "Rscript", .command = "/usr/bin/Rscript", .comment = "srun"),
                WORK_ONE_JOB, "Rscript");
}

TEST(any_name_gives_a_name_that_fits)
{
    static const char *const pieces[] = {"snakejob", "nf-", "_(", ".",   "_",  "/",
                                         " ",        "7",   "*",  "run", UUID, ".sh"};
    for (int round = 0; round < 3000; round++) {
        const char *text = "";
        for (int64_t left = random_below(round % 10 ? 6 : 90); left > 0; left--)
            text = TEXT("%s%s", text, pieces[random_below(COUNT_OF(pieces))]);
        struct work work = JOB(.name = text, .command = round % 2 ? text : "/a", .comment = text);
        assert_in_range(strlen(work.name), 0, min((int64_t)strlen(text), sizeof work.name - 1));
    }
}

TEST(a_run_has_the_kind_that_its_record_gives)
{
    struct snapshot snapshot = sample_snapshot(SNAPSHOT_END, "n1", TEST_NOW - 5000);
    set_key(&snapshot, "JobName", UUID);
    set_key(&snapshot, "Comment", "rule_sort_wildcards_B");
    struct work work;
    work_of_run(&work, only_run(written(&snapshot)));
    assert_work(work, WORK_SNAKEMAKE, "sort");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_chosen_name_is_one_kind_whatever_its_script),
        CASE(a_nextflow_process_loses_its_tag),
        CASE(a_snakemake_rule_is_found_in_every_style_of_name),
        CASE(a_cromwell_task_loses_the_id_of_its_workflows_run),
        CASE(a_launchers_default_name_pools_nothing),
        CASE(a_counter_makes_a_series),
        CASE(a_number_that_may_be_a_model_a_stage_or_a_size_is_kept),
        CASE(a_default_or_vague_name_is_told_apart_by_its_script),
        CASE(without_a_name_or_a_script_only_one_jobs_tasks_are_pooled),
        CASE(any_name_gives_a_name_that_fits),
        CASE(a_run_has_the_kind_that_its_record_gives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
