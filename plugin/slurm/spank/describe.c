/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/slurm/spank/describe.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/slurm/spank/script.h"
#include "plugin/slurm/submit/protocol.h"
#include "shared/core/capture/fingerprint.h"
#include "shared/core/util/base.h"
#include "shared/core/util/checksum.h"
#include "shared/core/util/units.h"

#define VARIABLE_MAX_BYTES 4096

static maybe_int item32(spank_t spank, spank_item_t item)
{
    uint32_t value = 0;
    if (spank_get_item(spank, item, &value) != ESPANK_SUCCESS)
        return UNKNOWN_INT;
    return known_int(value);
}

static const char *item_text(spank_t spank, spank_item_t item)
{
    char *text = NULL;
    return spank_get_item(spank, item, &text) == ESPANK_SUCCESS ? text : NULL;
}

/* The user has a say in these, so one that is longer than any of Slurm's is ignored. */
static const char *job_variable(spank_t spank, const char *name)
{
    char **variables = NULL;
    if (spank_get_item(spank, S_JOB_ENV, &variables) != ESPANK_SUCCESS || !variables)
        return NULL;
    size_t length = strlen(name);
    for (; *variables; variables++) {
        if (strncmp(*variables, name, length) != 0 || (*variables)[length] != '=')
            continue;
        const char *value = *variables + length + 1;
        return strnlen(value, VARIABLE_MAX_BYTES) < VARIABLE_MAX_BYTES ? value : NULL;
    }
    return NULL;
}

bool step_is(spank_t spank, uint32_t step_id)
{
    return int_or(item32(spank, S_JOB_STEPID), -1) == step_id;
}

static const char *step_name(spank_t spank)
{
    static char number[16];
    if (step_is(spank, SLURM_BATCH_SCRIPT))
        return "batch";
    if (step_is(spank, SLURM_EXTERN_CONT))
        return "extern";
    if (step_is(spank, SLURM_INTERACTIVE_STEP))
        return "interactive";
    snprintf(number, sizeof number, "%" PRIu32, (uint32_t)item32(spank, S_JOB_STEPID).value);
    return number;
}

/* There is room for about 9,000 of the longest ids. */
static const char *group_list(spank_t spank)
{
    static char list[EVENT_MAX_BYTES / 4 * 3];
    gid_t *groups = NULL;
    int count = 0;
    if (spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count) != ESPANK_SUCCESS)
        return NULL;
    size_t length = 0;
    for (int i = 0; groups && i < count && length + sizeof ",4294967295" < sizeof list; i++)
        length += (size_t)snprintf(list + length, sizeof list - length, "%u,", groups[i]);
    return length ? list : NULL;
}

/* slurmd builds the environment of the prolog and epilog; the user has no say in it. */
static void describe_job(struct event *event)
{
    event->cluster = getenv("SLURM_CLUSTER_NAME");
    event->node_list = getenv("SLURM_NODELIST");
    if (event->kind.value == EVENT_PROLOG) {
        event->node_count = units_parse_count(getenv("SLURM_JOB_NUM_NODES"));
        event->sluid = getenv("SLURM_JOB_SLUID");
        event->gpus = getenv("SLURM_JOB_GPUS");
        event->gpu_uuids = getenv("CUDA_VISIBLE_DEVICES");
        event->gpus_shared = known_int(getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE") != NULL);
    }
}

/* Slurm sets or unsets the GPU variables itself. The node list could be forged, so the recorder
 * takes it as a hint, which the controller's record and the epilog overrule. */
static void describe_allocation(struct event *event, spank_t spank)
{
    bool batch = step_is(spank, SLURM_BATCH_SCRIPT);
    event->job_cores = item_text(spank, S_JOB_ALLOC_CORES);
    event->step_cores = item_text(spank, S_STEP_ALLOC_CORES);
    uint16_t cpus = 0;
    if (spank_get_item(spank, S_JOB_NCPUS, &cpus) == ESPANK_SUCCESS && cpus)
        event->step_cpus = known_int(cpus);
    uint64_t mebibytes = 0;
    if (spank_get_item(spank, S_JOB_ALLOC_MEM, &mebibytes) == ESPANK_SUCCESS && mebibytes &&
        mebibytes < UINT32_MAX)
        event->job_mem_mib = known_int((int64_t)mebibytes);
    if (int_or(item32(spank, S_JOB_ARRAY_ID), 0) && batch) {
        event->array_job_id = item32(spank, S_JOB_ARRAY_ID);
        event->array_task_id = item32(spank, S_JOB_ARRAY_TASK_ID);
    }
    if (step_is(spank, SLURM_EXTERN_CONT)) {
        event->node_index = item32(spank, S_JOB_NODEID);
        return;
    }
    if (batch) {
        event->typed_mem_bytes = units_parse_count(job_variable(spank, TYPED_MEM_VARIABLE));
        event->typed_time_s = units_parse_count(job_variable(spank, TYPED_TIME_VARIABLE));
    }
    event->node_list = job_variable(spank, "SLURM_JOB_NODELIST");
    event->node_count = units_parse_count(job_variable(spank, "SLURM_JOB_NUM_NODES"));
    bool has_whole_job = batch || step_is(spank, SLURM_INTERACTIVE_STEP);
    event->gpus = job_variable(spank, has_whole_job ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");
    event->gpus_shared = known_int(job_variable(spank, "SLURM_SHARDS_ON_NODE") != NULL);
}

/* In the batch script's process, whose descriptor 2 is by now the file that the job opened. */
static void describe_log(struct event *event, spank_t spank)
{
    static char path[PATH_MAX];
    struct stat status, output;
    ssize_t length = readlink("/proc/self/fd/2", path, sizeof path - 1);
    if (length <= 0 || fstat(STDERR_FILENO, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    path[length] = '\0';
    event->log_path = path;
    event->log_device = known_int((int64_t)status.st_dev);
    event->log_inode = known_int((int64_t)status.st_ino);
    event->log_size = known_int(status.st_size);
    if (fstat(STDOUT_FILENO, &output) == 0)
        event->log_is_not_stdout =
            known_int(output.st_dev != status.st_dev || output.st_ino != status.st_ino);
    event->report = job_variable(spank, "SRECEIPT_REPORT");
}

static void describe_command(struct event *event, spank_t spank)
{
    int count = 0;
    char **words = NULL;
    if (spank_get_item(spank, S_JOB_ARGV, &count, &words) != ESPANK_SUCCESS || count < 1 ||
        !words[0])
        return;
    if (strlen(basename(words[0])) <= NAME_MAX)
        event->command = basename(words[0]);
    /* It tells a retry from another command, and never leaves the node. */
    uint64_t sum = 0;
    for (int i = 1; i < count && words[i]; i++)
        sum = checksum(sum, words[i], strlen(words[i]) + 1);
    event->command_id = known_int((int64_t)(sum % INT32_MAX));
    if (event->kind.value == EVENT_BATCH_LOG) {
        event->script = script_read(words[0]);
        event->script.arguments =
            fingerprint_of_words((const char *const *)words + 1, (size_t)count - 1);
        event->script.queue = units_parse_count(job_variable(spank, QUEUE_VARIABLE));
        event->script.warning_s = units_parse_count(job_variable(spank, WARNING_VARIABLE));
        event->script.array_size = units_parse_count(job_variable(spank, "SLURM_ARRAY_TASK_COUNT"));
    }
}

static int64_t microseconds(struct timeval time)
{
    return time.tv_sec * USEC_PER_SEC + time.tv_usec;
}

static void describe_step(struct event *event, spank_t spank)
{
    enum event_kind kind = (enum event_kind)event->kind.value;
    if (kind == EVENT_STEP_BEGIN)
        describe_allocation(event, spank);
    event->step = step_name(spank);
    if (text_is(job_variable(spank, "SRECEIPT_PROFILE"), "off"))
        event->profile_is_off = known_int(1);
    describe_command(event, spank);
    event->tasks = item32(spank, S_JOB_LOCAL_TASK_COUNT);

    struct rusage children;
    if ((kind == EVENT_TASK_START || kind == EVENT_TASK_EXIT) && !step_is(spank, SLURM_EXTERN_CONT))
        event->task_pid = item32(spank, S_TASK_PID);
    if (kind == EVENT_TASK_START && step_is(spank, SLURM_BATCH_SCRIPT))
        event->groups = group_list(spank);
    if (kind == EVENT_BATCH_LOG)
        describe_log(event, spank);
    if (kind == EVENT_TASK_EXIT)
        event->wait_status = item32(spank, S_TASK_EXIT_STATUS);
    if (kind >= EVENT_TASK_EXIT && getrusage(RUSAGE_CHILDREN, &children) == 0) {
        event->max_rss_kib = known_int(children.ru_maxrss);
        event->reaped_cpu_us =
            known_int(microseconds(children.ru_utime) + microseconds(children.ru_stime));
    }
}

struct event describe(spank_t spank, enum event_kind kind)
{
    struct event event = {
        .kind = known_int(kind),
        .job_id = item32(spank, S_JOB_ID),
        .uid = item32(spank, S_JOB_UID),
        .gid = item32(spank, S_JOB_GID),
        .slurm_uid = known_int(slurm_conf.slurm_user_id),
    };
    if (spank_context() == S_CTX_JOB_SCRIPT)
        describe_job(&event);
    else
        describe_step(&event, spank);
    return event;
}
