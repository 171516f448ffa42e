/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The record that sreceipt-query makes of the controller's job structure. */
#include "tests/unit/stand_in_site.h"

#include <fcntl.h>
#include <unistd.h>

#include "plugin/root/query/describe_job.h"
#include "plugin/root/query/limits.h"

static job_info_t plain_job(void)
{
    static char *gres[] = {"gpu:1(IDX:0)", "gpu:1(IDX:3)"};
    return (job_info_t){
        .job_id = 42,
        .name = "train",
        .user_id = 4000000,
        .user_name = "user1",
        .job_state = JOB_FAILED | JOB_COMPLETING,
        .exit_code = 3 << 8,
        .batch_flag = 1,
        .start_time = 1750000000,
        .end_time = 1750003600,
        .time_limit = 90,
        .nice = NICE_OFFSET,
        .nodes = "n[1-2]",
        .num_nodes = 1,
        .num_cpus = 4,
        .tres_alloc_str = "cpu=8,mem=16G,node=2",
        .gres_detail_cnt = COUNT_OF(gres),
        .gres_detail_str = gres,
        .pn_min_memory = MEM_PER_CPU | 2048,
        .command = "/home/user1/train.sh",
        .work_dir = "/home/user1",
        .std_out = "/home/user1/out",
    };
}

static const char *value_of(job_info_t job, const char *key)
{
    struct record record = {0};
    assert_true(describe_job(&record, &test_arena, &job, "n2"));
    const char *value = record_get(&record, key);
    return value ? value : "absent";
}

TEST(a_completing_job_has_its_true_ending_and_its_whole_allocation)
{
    job_info_t job = plain_job();
    assert_string_equal(value_of(job, "JobState"), "FAILED");
    assert_string_equal(value_of(job, "ExitCode"), "3:0");
    assert_string_equal(value_of(job, "RunTime"), "01:00:00");
    assert_string_equal(value_of(job, "NumNodes"), "2");
    assert_string_equal(value_of(job, "NumCPUs"), "8");
    assert_string_equal(value_of(job, "MinMemoryCPU"), "2G");
    assert_string_equal(value_of(job, "GRES"), "gpu:1(IDX:3)");
    assert_string_equal(value_of(job, "UserId"), "user1(4000000)");
}

TEST(time_suspended_is_not_run_time)
{
    job_info_t job = plain_job();
    job.pre_sus_time = 600;
    job.suspend_time = job.end_time - 60;
    assert_string_equal(value_of(job, "RunTime"), "00:11:00");
}

TEST(optional_keys_are_there_only_when_set)
{
    job_info_t job = plain_job();
    assert_string_equal(value_of(job, "ArrayJobId"), "absent");
    assert_string_equal(value_of(job, "MailType"), "absent");
    job.array_job_id = 40;
    job.array_task_id = 2;
    job.mail_user = "user1";
    job.mail_type = MAIL_JOB_END | MAIL_JOB_FAIL;
    job.time_limit = INFINITE;
    assert_string_equal(value_of(job, "ArrayTaskId"), "2");
    assert_string_equal(value_of(job, "MailType"), "END,FAIL");
    assert_string_equal(value_of(job, "TimeLimit"), "UNLIMITED");
}

static const char *command_of(char *command)
{
    job_info_t job = plain_job();
    job.command = command;
    job.name = "own.sh";
    job.work_dir = "/my work";
    return value_of(job, "Command");
}

TEST(a_scripts_arguments_are_not_recorded)
{
    if (!COMMAND_HAS_ARGUMENTS)
        skip();
    assert_string_equal(command_of("/a/run.sh --token s3cret"), "/a/run.sh");
    assert_string_equal(command_of("/a/run --url db.example.org"), "/a/run");
    assert_string_equal(command_of("/a/run s3cret post.sh"), "/a/run");
    assert_string_equal(command_of("/a b/own.sh x"), "/a b/own.sh");
    assert_string_equal(command_of("/my work/run s3cret lib/post.sh"), "/my work/run");
}

static int partition_queries;

/* These two take the place of libslurm's. */
/* NOLINTBEGIN(readability-*-parameter*): their prototypes are Slurm's. */
int slurm_load_partitions(time_t since, partition_info_msg_t **reply, uint16_t flags)
{
    (void)since, (void)flags;
    static partition_info_t partition = {
        .name = "main", .max_time = 1440, .default_time = NO_VAL, .max_mem_per_cpu = 4000};
    static partition_info_msg_t partitions = {.record_count = 1, .partition_array = &partition};
    *reply = &partitions;
    partition_queries++;
    return SLURM_SUCCESS;
}

int slurm_load_assoc_mgr_info(assoc_mgr_info_request_msg_t *request, assoc_mgr_info_msg_t **reply)
{
    static assoc_mgr_info_msg_t without_accounting;
    assert_int_equal(request->flags, ASSOC_MGR_INFO_FLAG_QOS);
    *reply = &without_accounting;
    return SLURM_SUCCESS;
}

int slurm_load_node_single(node_info_msg_t **reply, char *name, uint16_t flags)
{
    (void)name, (void)flags;
    static node_info_t node = {.cpus_efctv = 8, .real_memory = 8000, .mem_spec_limit = 500};
    static node_info_msg_t nodes = {.record_count = 1, .node_array = &node};
    *reply = &nodes;
    return SLURM_SUCCESS;
}
/* NOLINTEND(readability-*-parameter*) */

TEST(a_partitions_limits_are_asked_for_once_and_kept)
{
    job_info_t job = plain_job();
    job.partition = "main";
    int damaged = open(site_path("limits"), O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(damaged, "main max_minutes=1\n", 19), 19);
    close(damaged);
    struct limits limits;
    for (int i = 0; i < 3; i++)
        limits = limits_of_job(&job, "n1", site_path(""));
    assert_int_equal(partition_queries, 1);
    assert_known(limits.default_time_s, SEC_PER_DAY);
    assert_known(limits.max_mem_per_node_bytes, 4000 * MIB);
    assert_known(limits.node_mem_bytes, 7500 * MIB);
    job.partition = "mai";
    assert_unknown(limits_of_job(&job, "n1", site_path("")).max_time_s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_CASE(a_completing_job_has_its_true_ending_and_its_whole_allocation),
        SITE_CASE(time_suspended_is_not_run_time),
        SITE_CASE(optional_keys_are_there_only_when_set),
        SITE_CASE(a_scripts_arguments_are_not_recorded),
        SITE_CASE(a_partitions_limits_are_asked_for_once_and_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
