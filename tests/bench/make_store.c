/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fills a store with varied runs, through the product's own writer, as the calling user.
 *
 *     make_store STORE runs COUNT DAYS [FIRST_ID]   single jobs, evenly over the last DAYS
 *     make_store STORE array ID TASKS
 *     make_store STORE wide ID NODES
 *     make_store STORE requeued ID RUNS
 *     make_store STORE churn SEED COUNT             so many captures of the same 400 runs
 *
 * STORE_CLUSTER names their cluster. With STORE_HISTORIES, each run enters its history as on a
 * node. With STORE_FULL_ROWS, each node has all the steps and programs that fit, and four GPUs.
 * With STORE_SCATTERED, single jobs run on any of 1,000 nodes. STORE_NAME starts the names of jobs,
 * as "nf-STEP" or "snakejob.step" does, and STORE_KINDS says how many there are. With
 * STORE_UNRULY, tasks have far-flung ids, end badly in many ways, and have named functions.
 * STORE_ID_STEP sets the ids of single jobs apart. With STORE_DIVERSE, each kind has its own
 * account, and there are 500 partitions and as many nodes as jobs.
 */
#include <err.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/core/capture/capture.h"
#include "shared/core/store/owners.h"
#include "shared/core/util/units.h"
#include "shared/user/history/captures.h"
#include "tests/unit/publish_text.h"

#define TEXT(...) arena_printf(&arena, __VA_ARGS__)

static struct arena arena;
static struct user_folder folder;
static unsigned short seed[3] = {1, 2, 3};

struct job {
    int64_t node; /* the first */
    int64_t id, array_id, task, nodes, cpus, mem_mib, limit_s, elapsed_s, end, kind;
    int64_t restart, exit_code;
    const char *state;
    bool goes_on;
};

static int64_t below(int64_t limit)
{
    return nrand48(seed) % limit;
}

static int64_t kind_count(void)
{
    return max(1, int_or(units_parse_count(getenv("STORE_KINDS")), 12));
}

static const char *name_of(const struct job *job)
{
    const char *start = getenv("STORE_NAME");
    if (!start)
        return TEXT("work%" PRId64, job->kind);
    if (after_prefix(start, "nf-"))
        return TEXT("%s%" PRId64 "_(%" PRId64 ")", start, job->kind, job->id);
    return TEXT("%s%" PRId64 ".%" PRId64 ".sh", start, job->kind, job->id);
}

static void make_unruly(struct job *job)
{
    static const char *const states[] = {"FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL",
                                         "FAILED"};
    job->id += 30 * job->task;
    job->task *= 7;
    job->state = states[below(COUNT_OF(states))];
    job->exit_code = 1 + below(255);
}

static struct job invent(int64_t id, int64_t end)
{
    static const char *const states[] = {"FAILED", "TIMEOUT", "CANCELLED"};
    struct job job = {
        .id = id, .nodes = 1, .cpus = 1 << below(6), .end = end, .kind = below(kind_count())};
    int64_t fate = below(20);
    job.node = job.exit_code = 1;
    job.mem_mib = job.cpus * 1024 * (1 + below(4));
    job.elapsed_s = 1 + below(INT64_C(4) << below(13));
    job.limit_s = (job.elapsed_s / 3600 + 1 + below(20)) * 3600;
    job.state = fate < 3 ? states[fate] : "COMPLETED";
    return job;
}

/* The text is laid out as a record, with no space inside a value. */
static void add_fields(struct record *record, char *text)
{
    for (bool starts_line = true; text;) {
        size_t length = strcspn(text, " \n");
        bool next_starts_line = text[length] == '\n';
        char *value = strsep(&text, " \n");
        const char *key = strsep(&value, "=");
        record_append(record, &arena, (struct field){key, value, starts_line});
        starts_line = next_starts_line;
    }
}

static struct record head_record(const struct job *job, bool ended)
{
    struct record record = {0};
    struct short_text start = units_slurm_time(job->end - job->elapsed_s);
    const char *tres = TEXT("cpu=%" PRId64 ",mem=%" PRId64 "M,node=%" PRId64 ",billing=8",
                            job->cpus * job->nodes, job->mem_mib * job->nodes, job->nodes);
    const char *array = job->array_id ? TEXT(" ArrayJobId=%" PRId64 " ArrayTaskId=%" PRId64,
                                             job->array_id, job->task)
                                      : "";
    const char *nodes =
        job->nodes > 1 ? TEXT("node[1-%" PRId64 "]", job->nodes) : TEXT("node%" PRId64, job->node);
    const char *user = getpwuid(geteuid()) ? getpwuid(geteuid())->pw_name : "user";
    add_fields(
        &record,
        TEXT("JobId=%" PRId64 "%s JobName=%s"
             "\nUserId=%s(%u) GroupId=users(100) MCS_label=N/A\n"
             "Priority=7061 Nice=0 Account=group%" PRId64
             " QOS=normal\nJobState=%s Reason=None Dependency=(null)\n"
             "Requeue=1 Restarts=%" PRId64 " BatchFlag=1 Reboot=0 "
             "ExitCode=%" PRId64 ":0\nDerivedExitCode=0:0\nRunTime=%s TimeLimit=%s TimeMin=N/A\n"
             "SubmitTime=%s EligibleTime=%s\nAccrueTime=%s\nStartTime=%s EndTime=%s Deadline=N/A\n"
             "SuspendTime=None SecsPreSuspend=0 LastSchedEval=%s Scheduler=Main",
             job->id, array, name_of(job), user, geteuid(),
             job->kind % (getenv("STORE_DIVERSE") ? INT64_MAX : 5), ended ? job->state : "RUNNING",
             job->restart, ended && text_is(job->state, "FAILED") ? job->exit_code : 0,
             units_slurm_duration(ended ? job->elapsed_s : 0).text,
             units_slurm_duration(job->limit_s).text, start.text, start.text, start.text,
             start.text, units_slurm_time(job->end).text, start.text));
    add_fields(&record,
               TEXT("Partition=part%" PRId64
                    " AllocNode:Sid=login1:3777543\nReqNodeList=(null) ExcNodeList=(null)\n"
                    "NodeList=%s\nBatchHost=node%" PRId64 "\n"
                    "NumNodes=%" PRId64 " NumCPUs=%" PRId64 " NumTasks=%" PRId64
                    " CPUs/Task=%" PRId64 " ReqB:S:C:T=0:0:*:*\n"
                    "ReqTRES=%s\nAllocTRES=%s\nSocks/Node=* NtasksPerN:B:S:C=0:0:*:* "
                    "CoreSpec=*\nJOB_GRES=(null)\n"
                    "Nodes=node%" PRId64 " CPU_IDs=0-%" PRId64 " Mem=%" PRId64
                    " GRES=\nMinCPUsNode=1 MinMemoryNode=%" PRId64 "M MinTmpDiskNode=0\n"
                    "Features=(null) DelayBoot=00:00:00\nOverSubscribe=OK Contiguous=0 "
                    "Licenses=(null) Network=(null)\n"
                    "Command=/scratch/project/run.sh\nWorkDir=/scratch/project\nStdErr=/scratch/"
                    "project/slurm-%" PRId64 ".out\n"
                    "StdIn=/dev/null\nStdOut=/scratch/project/slurm-%" PRId64 ".out\nPower=",
                    job->kind % (getenv("STORE_DIVERSE") ? 500 : 3), nodes, job->node, job->nodes,
                    job->cpus * job->nodes, job->nodes, job->cpus, tres, tres, job->node,
                    job->cpus - 1, job->mem_mib, job->mem_mib, job->id, job->id));
    return record;
}

static const char *series(int64_t count, int64_t top)
{
    char text[TIMELINE_MAX_POINTS * 22] = "", *end = text;
    for (int64_t i = 0; i < count; i++)
        end += sprintf(end, "%s%" PRId64, i ? "," : "", top - top / 4000 * below(1000));
    return TEXT("%s", text);
}

static void invent_usage(struct node_usage *usage, const struct job *job)
{
    int64_t busy = job->cpus * (1 + below(1000)), step_s = 1;
    while (step_s * TIMELINE_MAX_POINTS < job->elapsed_s)
        step_s *= 2;
    int64_t points = (job->elapsed_s + step_s - 1) / step_s;
    usage->measured_at = known_int(job->end);
    usage->cpu_source = usage->mem_source = SOURCE_CGROUP_V2;
    usage->io_source = SOURCE_PROC;
    usage->cpu_us = known_int(busy * job->elapsed_s * 1000);
    usage->mem_peak_bytes = usage->mem_peak_with_cache_bytes =
        known_int(job->mem_mib * MIB / 1000 * (1 + below(900)));
    int64_t tenth_ms = usage->cpu_us.value / 10000;
    if ((job->kind % 2 || getenv("STORE_UNRULY")) && tenth_ms >= 1000)
        usage->profile.totals =
            TEXT("samples:%" PRId64 ",own:%" PRId64 ",math:%" PRId64 ",mpi:%" PRId64, tenth_ms / 11,
                 6 * tenth_ms, 3 * tenth_ms, tenth_ms);
    if (usage->profile.totals && getenv("STORE_UNRULY"))
        usage->profile.functions = TEXT("ms:%" PRId64 ",is:own,in:solver,fn:step_%" PRId64
                                        ";ms:%" PRId64 ",is:mpi,in:libmpi.so.40,fn:poll",
                                        5 * tenth_ms, below(100000), tenth_ms);
    usage->oom_kills = known_int(0);
    usage->read_bytes = known_int(below(GIB) * 8);
    usage->write_bytes = known_int(below(GIB));
    usage->cpu_stall_us = usage->mem_stall_us = usage->io_stall_us = known_int(below(100000));
    usage->timeline = (struct timeline){known_int(step_s),
                                        {series(points, busy), series(points, busy),
                                         series(points, usage->mem_peak_bytes.value),
                                         series(points, usage->read_bytes.value / points),
                                         series(points, usage->write_bytes.value / points)}};
    usage->step_count = getenv("STORE_FULL_ROWS") ? 12 : 1 + (size_t)below(3);
    usage->steps_run = known_int((int64_t)usage->step_count);
    struct step_usage *steps = arena_alloc(&arena, usage->step_count, sizeof *steps);
    for (size_t i = 0; i < usage->step_count; i++) {
        steps[i] = (struct step_usage){.id = "batch",
                                       .start_s = known_int(0),
                                       .elapsed_s = known_int(job->elapsed_s),
                                       .tasks = known_int(1),
                                       .cpu_us = usage->cpu_us,
                                       .mem_peak_bytes = usage->mem_peak_bytes,
                                       .read_bytes = usage->read_bytes,
                                       .write_bytes = usage->write_bytes,
                                       .oom_kills = known_int(0),
                                       .exit_code = known_int(0),
                                       .exit_signal = known_int(0)};
        if (i)
            snprintf(steps[i].id, sizeof steps[i].id, "%d", (int)i - 1);
    }
    usage->steps = steps;
}

static void fill_rows(struct node_usage *usage)
{
    struct program_usage *programs = arena_alloc(&arena, 16, sizeof *programs);
    struct gpu_usage *gpus = arena_alloc(&arena, 4, sizeof *gpus);
    maybe_int one = known_int(1), none = known_int(0), length = usage->steps->elapsed_s;
    for (usage->programs = programs; usage->program_count < 16; programs++) {
        *programs = (struct program_usage){.start_s = none, .end_s = length};
        snprintf(programs->name, sizeof programs->name, "python3 stage_%zu_of_the_model.py",
                 usage->program_count++);
        programs->processes = programs->threads_peak = programs->invocations = one;
        programs->exit_code = programs->exit_signal = programs->oom_kills = none;
        programs->last_status = programs->failures = none;
        programs->cpu_us = programs->cpu_wait_us = known_int(usage->cpu_us.value / 16);
        programs->mem_peak_bytes = programs->read_bytes = usage->mem_peak_bytes;
    }
    for (usage->gpus = gpus; usage->gpu_count < 4; gpus++)
        *gpus = (struct gpu_usage){.index = known_int((int64_t)usage->gpu_count++),
                                   .source = "nvml",
                                   .watched_s = length,
                                   .util_permille = known_int(below(1000))};
}

static void publish(const struct job *job, int64_t node)
{
    int64_t start = job->end - job->elapsed_s;
    struct snapshot snapshot = {
        .kind = SNAPSHOT_START,
        .role = node > 1 ? ROLE_PART : ROLE_HEAD,
        .cluster = getenv("STORE_CLUSTER") ? getenv("STORE_CLUSTER") : "bench",
        .job_id = known_int(job->id),
        .captured_at = known_int(start),
        .usage = {.node = TEXT("node%" PRId64, job->node + node - 1),
                  .first_seen = known_int(start),
                  .cpus = known_int(job->cpus),
                  .mem_alloc_bytes = known_int(job->mem_mib * MIB),
                  .threads_per_core = known_int(1),
                  .node_mem_bytes = known_int(512 * GIB)},
    };
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (node > 1) {
        add_fields(&snapshot.record, TEXT("JobId=%" PRId64 "\nUserId=(%u)\nNodes=node%" PRId64
                                          " CPU_IDs=0 Mem=1 GRES=",
                                          job->id, geteuid(), node));
    } else {
        snapshot.submit_at = known_int(start - below(600));
        snapshot.start_at = known_int(start);
        snapshot.record = head_record(job, false);
        capture_write(out, &snapshot);
    }
    if (node == 1 && !job->goes_on) {
        snapshot.record = head_record(job, true);
        snapshot.ending = ENDING_CONTROLLER;
        snapshot.end_at = known_int(job->end);
    }
    snapshot.kind = job->goes_on ? SNAPSHOT_CHECKPOINT : SNAPSHOT_END;
    snapshot.captured_at = known_int(job->end);
    invent_usage(&snapshot.usage, job);
    if (getenv("STORE_FULL_ROWS"))
        fill_rows(&snapshot.usage);
    capture_write(out, &snapshot);
    struct error error = {"out of memory"};
    if (fclose(out) != 0 || !(getenv("STORE_HISTORIES") ? history_publish : store_publish)(
                                &folder, text, length, &error))
        errx(1, "%s", error.text);
    free(text);
    arena_reset(&arena);
}

/* Each call has the same runs, of 200 jobs that may be requeued, and gives them other figures. They
 * end in the 50 hours before STORE_NOW, each at half past an hour. */
static void churn(int64_t first_seed, int64_t count)
{
    int64_t now = units_parse_count(getenv("STORE_NOW")).value;
    seed[2] = (unsigned short)first_seed;
    while (count--) {
        int64_t which = below(200), restarts = below(2);
        int64_t hours_ago = which * 7 % 48 + 2 * (1 - restarts);
        struct job job = invent(99400 + 6 * which, now - 3600 * hours_ago - 1800);
        job.restart = restarts;
        job.elapsed_s = 600 + which;
        job.nodes = which % 4 ? 1 : 3;
        job.goes_on = !below(8);
        for (int64_t node = 1; node <= job.nodes; node++)
            if (job.nodes == 1 || below(2))
                publish(&job, node);
    }
}

/* Takes the place of the C library's: these files need not survive a power cut. */
int fdatasync(int fildes)
{
    return fildes < 0 ? -1 : 0;
}

int main(int argc, char *argv[])
{
    struct error error;
    if (argc < 5)
        errx(2, "usage: make_store STORE runs|array|wide|requeued|churn NUMBER NUMBER");
    if (!store_enter(&folder, argv[1], store_prepare(argv[1], geteuid()), &error))
        errx(1, "%s", error.text);
    int64_t first = units_parse_count(argv[3]).value, second = units_parse_count(argv[4]).value,
            now = time(NULL) - 60;
    if (text_is(argv[2], "churn")) {
        churn(first, second);
        return 0;
    }
    if (text_is(argv[2], "runs")) {
        int64_t step = int_or(units_parse_count(getenv("STORE_ID_STEP")), 1);
        for (int64_t i = 0; i < first; i++) {
            struct job job = invent(int_or(units_parse_count(argv[5]), 1000) + i * step,
                                    now - second * SEC_PER_DAY * (first - 1 - i) / first);
            job.node += getenv("STORE_SCATTERED") ? below(1000) : 0;
            job.node += getenv("STORE_DIVERSE") ? below(first) : 0;
            publish(&job, 1);
        }
        return 0;
    }
    struct job job = invent(first, now);
    job.elapsed_s = 3000;
    job.array_id = text_is(argv[2], "array") ? first : 0;
    job.nodes = text_is(argv[2], "wide") ? second : 1;
    for (int64_t i = 0; i < second; i++) {
        if (job.array_id) {
            job.id = first + i;
            job.task = i;
            job.elapsed_s = 2000 + below(1000);
            if (getenv("STORE_UNRULY"))
                make_unruly(&job);
        } else if (text_is(argv[2], "requeued")) {
            job.restart = i;
            job.end = now - (second - 1 - i) * 2 * job.elapsed_s;
            job.state = i + 1 < second ? "REQUEUED" : "COMPLETED";
        }
        publish(&job, job.nodes > 1 ? i + 1 : 1);
    }
    return 0;
}
