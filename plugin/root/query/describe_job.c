/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/query/describe_job.h"

#include <ctype.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/wait.h>

#include "shared/core/slurm/command.h"
#include "shared/core/slurm/hostlist.h"
#include "shared/core/slurm/sluid.h"
#include "shared/core/slurm/tres.h"
#include "shared/core/util/units.h"

struct builder {
    struct record *record;
    struct arena *arena;
    bool out_of_memory;
};

#define FORMAT(builder, ...) arena_printf((builder)->arena, __VA_ARGS__)

/* A key with a newline before it starts a line. */
static void put(struct builder *builder, const char *key, const char *value)
{
    bool starts_line = *key == '\n';
    struct field field = {key + starts_line, value, starts_line};
    if (!value || !record_append(builder->record, builder->arena, field))
        builder->out_of_memory = true;
}

static void put_text(struct builder *builder, const char *key, const char *text)
{
    put(builder, key, text ? text : "(null)");
}

static void put_if_set(struct builder *builder, const char *key, const char *text)
{
    if (text)
        put(builder, key, text);
}

static void put_number(struct builder *builder, const char *key, int64_t number)
{
    put(builder, key, FORMAT(builder, "%" PRId64, number));
}

static void put_time(struct builder *builder, const char *key, time_t when, const char *never)
{
    bool unset = when == 0 || when == (time_t)INFINITE;
    put(builder, key, unset ? never : FORMAT(builder, "%s", units_slurm_time(when).text));
}

static void put_duration(struct builder *builder, const char *key, int64_t seconds)
{
    put(builder, key, FORMAT(builder, "%s", units_slurm_duration(seconds).text));
}

static void put_size(struct builder *builder, const char *key, uint64_t mebibytes)
{
    put(builder, key, FORMAT(builder, "%s", units_slurm_size((int64_t)mebibytes).text));
}

static void put_exit_code(struct builder *builder, const char *key, uint32_t wait_status)
{
    int status = (int)wait_status;
    put(builder, key,
        FORMAT(builder, "%d:%d", WIFEXITED(status) ? WEXITSTATUS(status) : 0,
               WIFSIGNALED(status) ? WTERMSIG(status) : 0));
}

static void put_counts(struct builder *builder, const char *key, const uint16_t counts[],
                       size_t count)
{
    const char *text = "";
    for (size_t i = 0; text && i < count; i++) {
        const char *colon = i ? ":" : "";
        text = counts[i] >= NO_VAL16 ? FORMAT(builder, "%s%s*", text, colon)
                                     : FORMAT(builder, "%s%s%u", text, colon, counts[i]);
    }
    put(builder, key, text);
}

static void put_identity(struct builder *builder, const job_info_t *job)
{
    put_number(builder, "\nJobId", job->job_id);
    if (job->array_job_id) {
        put_number(builder, "ArrayJobId", job->array_job_id);
        if (job->array_task_str)
            put(builder, "ArrayTaskId", job->array_task_str);
        else
            put_number(builder, "ArrayTaskId", job->array_task_id);
        if (job->array_max_tasks)
            put_number(builder, "ArrayTaskThrottle", job->array_max_tasks);
    } else if (job->het_job_id) {
        put_number(builder, "HetJobId", job->het_job_id);
        put_number(builder, "HetJobOffset", job->het_job_offset);
    }
    put_text(builder, "JobName", job->name);
    if (SLUID_OF(job))
        put(builder, "\nSLUID", FORMAT(builder, "%s", sluid_of_number(SLUID_OF(job)).text));
    put_if_set(builder, "\nHetJobIdSet", job->het_job_id_set);
}

static void put_owner(struct builder *builder, const job_info_t *job)
{
    const struct passwd *user = getpwuid(job->user_id);
    const char *name = user ? user->pw_name : job->user_name ? job->user_name : "";
    const char *full_name = user && user->pw_gecos ? user->pw_gecos : "";
    int full_length = (int)strcspn(full_name, ",");
    put(builder, "\nUserId",
        FORMAT(builder, "%s(%u%s%.*s)", name, job->user_id, full_length ? " " : "", full_length,
               full_name));
    const struct group *group = getgrgid(job->group_id);
    put(builder, "GroupId", FORMAT(builder, "%s(%u)", group ? group->gr_name : "", job->group_id));
    put(builder, "MCS_label", job->mcs_label ? job->mcs_label : "N/A");
    put_number(builder, "\nPriority", job->priority);
    put_number(builder, "Nice", (int64_t)job->nice - NICE_OFFSET);
    put_text(builder, "Account", job->account);
    put_text(builder, "QOS", job->qos);
    put_if_set(builder, "WCKey", job->wckey);
}

/* The state without its flags is the true ending, where scontrol would say COMPLETING. */
static void put_state(struct builder *builder, job_info_t *job)
{
    put(builder, "\nJobState", slurm_job_state_string(job->job_state & JOB_STATE_BASE));
    for (char *letter = job->state_desc; letter && *letter; letter++)
        if (isspace((unsigned char)*letter))
            *letter = '_';
    put(builder, "Reason", job->state_desc ? job->state_desc : reason_string(job->state_reason));
    put_text(builder, "Dependency", job->dependency);
    put_number(builder, "\nRequeue", job->requeue);
    put_number(builder, "Restarts", job->restart_cnt);
    put_number(builder, "BatchFlag", job->batch_flag);
    put_number(builder, "Reboot", job->reboot);
    put_exit_code(builder, "ExitCode", job->exit_code);
    put_exit_code(builder, "\nDerivedExitCode", job->derived_ec);
}

static int64_t run_time(const job_info_t *job)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;
    if (state == JOB_PENDING || !job->start_time)
        return 0;
    if (state == JOB_SUSPENDED)
        return job->pre_sus_time;
    time_t until = state == JOB_RUNNING || !job->end_time ? time(NULL) : job->end_time;
    int64_t seconds =
        job->suspend_time ? until - job->suspend_time + job->pre_sus_time : until - job->start_time;
    return seconds > 0 ? seconds : 0;
}

static void put_limits(struct builder *builder, const job_info_t *job)
{
    put_duration(builder, "\nRunTime", run_time(job));
    if (job->time_limit >= NO_VAL)
        put(builder, "TimeLimit", job->time_limit == NO_VAL ? "Partition_Limit" : "UNLIMITED");
    else
        put_duration(builder, "TimeLimit", (int64_t)job->time_limit * 60);
    if (job->time_min)
        put_duration(builder, "TimeMin", (int64_t)job->time_min * 60);
    else
        put(builder, "TimeMin", "N/A");
}

static void put_times(struct builder *builder, const job_info_t *job)
{
    put_time(builder, "\nSubmitTime", job->submit_time, "Unknown");
    put_time(builder, "EligibleTime", job->eligible_time, "Unknown");
    put_time(builder, "\nAccrueTime", job->accrue_time, "Unknown");
    if (job->resize_time)
        put_time(builder, "\nResizeTime", job->resize_time, "Unknown");
    put_time(builder, "\nStartTime", job->start_time, "Unknown");
    bool endless = job->time_limit == INFINITE && (job->job_state & JOB_STATE_BASE) < JOB_COMPLETE;
    put_time(builder, "EndTime", endless ? 0 : job->end_time, "Unknown");
    put_time(builder, "Deadline", job->deadline, "N/A");
    if (job->preemptable_time)
        put_time(builder, "\nPreemptEligibleTime", job->preemptable_time, "Unknown");
    if (job->preemptable_time || job->preempt_time)
        put_time(builder, job->preemptable_time ? "PreemptTime" : "\nPreemptTime",
                 job->preempt_time, "None");
    put_time(builder, "\nSuspendTime", job->suspend_time, "None");
    put_number(builder, "SecsPreSuspend", job->pre_sus_time);
    put_time(builder, "LastSchedEval", job->last_sched_eval, "Unknown");
    put(builder, "Scheduler",
        FORMAT(builder, "%s%s", job->bitflags & BACKFILL_SCHED ? "Backfill" : "Main",
               job->bitflags & BACKFILL_LAST ? ":*" : ""));
}

static void put_placement(struct builder *builder, const job_info_t *job)
{
    put_text(builder, "\nPartition", job->partition);
    put(builder, "AllocNode:Sid",
        FORMAT(builder, "%s:%u", job->alloc_node ? job->alloc_node : "(null)", job->alloc_sid));
    put_text(builder, "\nReqNodeList", job->req_nodes);
    put_text(builder, "ExcNodeList", job->exc_nodes);
    put(builder, "\nNodeList", job->nodes ? job->nodes : "");
    put_if_set(builder, "\nBatchFeatures", job->batch_features);
    put_if_set(builder, job->batch_features ? "BatchHost" : "\nBatchHost", job->batch_host);
}

/* While a job completes, its counts of nodes and CPUs dwindle; what was allocated does not. */
static int64_t allocated(const job_info_t *job, const char *resource, uint32_t otherwise)
{
    return int_or(units_parse_count(tres_get(job->tres_alloc_str, resource).text), otherwise);
}

static void put_shape(struct builder *builder, const job_info_t *job)
{
    put_number(builder, "\nNumNodes", allocated(job, "node", job->num_nodes));
    put_number(builder, "NumCPUs", allocated(job, "cpu", job->num_cpus));
    put(builder, "NumTasks",
        job->num_tasks == NO_VAL ? "N/A" : FORMAT(builder, "%u", job->num_tasks));
    put(builder, "CPUs/Task",
        job->cpus_per_task == NO_VAL16 ? "N/A" : FORMAT(builder, "%u", job->cpus_per_task));
    const uint16_t hardware[] = {job->boards_per_node, job->sockets_per_board,
                                 job->cores_per_socket, job->threads_per_core};
    put_counts(builder, "ReqB:S:C:T", hardware, COUNT_OF(hardware));
    put_text(builder, "\nReqTRES", job->tres_req_str);
    put_text(builder, "\nAllocTRES", job->tres_alloc_str);
    put_counts(builder, "\nSocks/Node", &job->sockets_per_node, 1);
    const uint16_t tasks[] = {job->ntasks_per_node, job->ntasks_per_board, job->ntasks_per_socket,
                              job->ntasks_per_core};
    put_counts(builder, "NtasksPerN:B:S:C", tasks, COUNT_OF(tasks));
    if (job->core_spec != NO_VAL16 && (job->core_spec & CORE_SPEC_THREAD))
        put_number(builder, "ThreadSpec", job->core_spec & ~CORE_SPEC_THREAD);
    else
        put_counts(builder, "CoreSpec", &job->core_spec, 1);
}

static void put_own_node(struct builder *builder, const job_info_t *job, const char *node)
{
    const char *gres = NULL;
    struct hostlist hosts = {0};
    if (job->nodes && hostlist_expand(&hosts, builder->arena, job->nodes) &&
        hosts.count == job->gres_detail_cnt) {
        for (size_t i = 0; i < hosts.count; i++)
            if (strcmp(hosts.names[i], node) == 0)
                gres = job->gres_detail_str[i];
    }
    put_text(builder, "\nJOB_GRES", job->gres_total);
    put(builder, "\nNodes", node);
    put(builder, "CPU_IDs", "");
    put(builder, "Mem", "");
    put(builder, "GRES", gres ? gres : "");
}

static void put_constraints(struct builder *builder, const job_info_t *job)
{
    put_number(builder, "\nMinCPUsNode", job->pn_min_cpus);
    const char *memory_key = job->pn_min_memory & MEM_PER_CPU ? "MinMemoryCPU" : "MinMemoryNode";
    put_size(builder, HAS_MIN_MEMORY_TRES && job->mem_per_tres ? "MinMemoryTRES" : memory_key,
             job->pn_min_memory & ~MEM_PER_CPU);
    put_size(builder, "MinTmpDiskNode", job->pn_min_tmp_disk);
    put_text(builder, "\nFeatures", job->features);
    put_duration(builder, "DelayBoot", job->delay_boot);
    put_if_set(builder, "\nClusterFeatures", job->cluster_features);
    put_if_set(builder, "\nPrefer", job->prefer);
    put_if_set(builder, "\nReservation", job->resv_name);
    put(builder, "\nOverSubscribe", OVERSUBSCRIBE_OF(job));
    put_if_set(builder, "Exclusive", EXCLUSIVE_OF(job));
    put_number(builder, "Contiguous", job->contiguous);
    put_text(builder, "Licenses", job->licenses);
    put_text(builder, "Network", job->network);
}

/* Arguments can hold secrets, and staff can read captures. For that reason SubmitLine is left out
 * too. */
static void put_command(struct builder *builder, const job_info_t *job)
{
    if (COMMAND_HAS_ARGUMENTS && job->command)
        put(builder, "\nCommand",
            arena_copy(builder->arena, job->command,
                       command_length_to_keep(job->command, job->name, job->work_dir)));
    else
        put_text(builder, "\nCommand", job->command);
}

static void put_files(struct builder *builder, job_info_t *job)
{
    put_command(builder, job);
    put_text(builder, "\nWorkDir", job->work_dir);
    put_if_set(builder, "\nAdminComment", job->admin_comment);
    put_if_set(builder, "\nSystemComment", job->system_comment);
    put_if_set(builder, "\nComment", job->comment);
    if (job->batch_flag) {
        char errors[PATH_MAX] = "", input[PATH_MAX] = "", output[PATH_MAX] = "";
        slurm_get_job_stderr(errors, sizeof errors, job);
        slurm_get_job_stdin(input, sizeof input, job);
        slurm_get_job_stdout(output, sizeof output, job);
        put(builder, "\nStdErr", FORMAT(builder, "%s", *errors ? errors : output));
        put(builder, "\nStdIn", FORMAT(builder, "%s", input));
        put(builder, "\nStdOut", FORMAT(builder, "%s", output));
    }
    /* Gone from Slurm, but one of the keys that scripts written for the format expect. */
    put(builder, "\nPower", "");
}

static void put_resources(struct builder *builder, const job_info_t *job)
{
    put_if_set(builder, "\nCpusPerTres", job->cpus_per_tres);
    put_if_set(builder, "\nMemPerTres", job->mem_per_tres);
    put_if_set(builder, "\nTresBind", job->tres_bind);
    put_if_set(builder, "\nTresFreq", job->tres_freq);
    put_if_set(builder, "\nTresPerJob", job->tres_per_job);
    put_if_set(builder, "\nTresPerNode", job->tres_per_node);
    put_if_set(builder, "\nTresPerSocket", job->tres_per_socket);
    put_if_set(builder, "\nTresPerTask", job->tres_per_task);
}

static void put_mail(struct builder *builder, const job_info_t *job)
{
    static const struct {
        uint16_t flag;
        const char *name;
    } types[] = {
        {MAIL_ARRAY_TASKS, "ARRAY_TASKS"},
        {MAIL_INVALID_DEPEND, "INVALID_DEPEND"},
        {MAIL_JOB_BEGIN, "BEGIN"},
        {MAIL_JOB_END, "END"},
        {MAIL_JOB_FAIL, "FAIL"},
        {MAIL_JOB_REQUEUE, "REQUEUE"},
        {MAIL_JOB_STAGE_OUT, "STAGE_OUT"},
        {MAIL_JOB_TIME50, "TIME_LIMIT_50"},
        {MAIL_JOB_TIME80, "TIME_LIMIT_80"},
        {MAIL_JOB_TIME90, "TIME_LIMIT_90"},
        {MAIL_JOB_TIME100, "TIME_LIMIT"},
    };
    if (!job->mail_type || !job->mail_user)
        return;
    const char *list = "";
    for (size_t i = 0; list && i < COUNT_OF(types); i++)
        if (job->mail_type & types[i].flag)
            list = FORMAT(builder, "%s%s%s", list, *list ? "," : "", types[i].name);
    put(builder, "\nMailUser", job->mail_user);
    put(builder, "MailType", list);
}

bool describe_job(struct record *record, struct arena *arena, job_info_t *job, const char *node)
{
    struct builder builder = {.record = record, .arena = arena};
    put_identity(&builder, job);
    put_owner(&builder, job);
    put_state(&builder, job);
    put_limits(&builder, job);
    put_times(&builder, job);
    put_placement(&builder, job);
    put_shape(&builder, job);
    put_own_node(&builder, job, node);
    put_constraints(&builder, job);
    put_files(&builder, job);
    put_resources(&builder, job);
    put_mail(&builder, job);
    if (job->ntasks_per_tres && job->ntasks_per_tres < NO_VAL16)
        put_number(&builder, "\nNtasksPerTRES", job->ntasks_per_tres);
    put_if_set(&builder, "\nContainer", job->container);
    return !builder.out_of_memory;
}
