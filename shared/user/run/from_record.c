/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared/core/slurm/ranges.h"
#include "shared/core/slurm/tres.h"
#include "shared/user/run/from_snapshots.h"

/* The controller writes DefMemPerGPU and DefCpuPerGPU into the record as "gpu:N", also for a job
 * that asked in another way. sbatch writes the user's own with "gres" before it. */
static bool is_gpu_default(const char *per_tres)
{
    return per_tres && after_prefix(per_tres, "gpu:");
}

static bool is_product(maybe_int total, int64_t each, maybe_int count)
{
    return each > 0 && total.value % each == 0 && total.value / each == count.value;
}

static void read_cpus_per_gpu(struct run *run, const struct record *record)
{
    struct request *request = &run->request;
    const char *value = record_get(record, "CpusPerTres");
    maybe_int each = tres_gpus(value).count;
    bool overridden = int_or(run->limits.cpus_given, 0) || int_or(request->cpus_per_task, 1) > 1 ||
                      !is_product(run->cpus, each.value, run->gpus);
    if (!int_or(request->gpus, 0) || (is_gpu_default(value) && overridden))
        return;
    request->cpus_per_gpu = each;
    request->cpus_per_gpu_is_default = is_gpu_default(value);
}

/* Where memory goes by the GPU, the controller clears any other request when the job starts. */
static bool goes_by_gpu(const struct run *run, const char *per_tres, maybe_int min_memory)
{
    maybe_int each_mib = tres_gpus(per_tres).count;
    if (!int_or(run->request.gpus, 0) || !each_mib.known || int_or(run->limits.mem_given, 0))
        return false;
    if (!is_gpu_default(per_tres))
        return true;
    return !int_or(min_memory, 0) &&
           (!int_or(run->mem_alloc_bytes, 0) ||
            is_product(run->mem_alloc_bytes, each_mib.value * MIB, run->gpus));
}

static void read_memory(struct run *run, const struct snapshot *snapshot, maybe_int min_memory)
{
    struct request *request = &run->request;
    const char *per_tres = record_get(&snapshot->record, "MemPerTres");
    bool per_cpu = record_get(&snapshot->record, "MinMemoryCPU") != NULL;
    if (goes_by_gpu(run, per_tres, min_memory)) {
        request->mem_form = MEM_PER_GPU;
        request->mem_bytes = known_int(tres_gpus(per_tres).count.value * MIB);
        request->mem_is_default = is_gpu_default(per_tres);
    } else if (int_or(min_memory, 0) > 0) {
        request->mem_form = per_cpu ? MEM_PER_CPU : MEM_PER_NODE;
        request->mem_bytes = min_memory;
        maybe_int usual =
            per_cpu ? snapshot->default_mem_per_cpu_bytes : snapshot->default_mem_per_node_bytes;
        request->mem_is_default = run->limits.mem_given.known
                                      ? !run->limits.mem_given.value
                                      : int_or(usual, 0) == min_memory.value;
    } else if (min_memory.known) {
        request->mem_form = MEM_WHOLE_NODE;
    } else if (per_tres && int_or(run_mean_node_limit(run), 0) > 0) {
        /* From 24.11 the default for a GPU hides the request, and only the allocation is left. */
        request->mem_form = MEM_PER_NODE;
        request->mem_bytes = run_mean_node_limit(run);
    }
}

/* For --mem, Slurm gives more CPUs than the tasks have. For --mem-per-cpu it multiplies
 * --cpus-per-task and divides the memory, which leaves each CPU more than half of the cap. The
 * record then reads as if the user had written that. */
static bool cpus_follow_memory(const struct run *run)
{
    const struct request *request = &run->request;
    int64_t cap = int_or(run->limits.max_mem_per_cpu_bytes, 0);
    int64_t cpus_per_task = max(1, int_or(request->cpus_per_task, 1));
    if (cap <= 0 || request->mem_is_default)
        return false;
    if (request->mem_form == MEM_PER_CPU)
        return cpus_per_task > 1 && request->mem_bytes.value > cap / 2;
    int64_t task_cpus = cpus_per_task * max(1, int_or(request->tasks, 1));
    return request->mem_form == MEM_PER_NODE && run->mem_alloc_bytes.value > 0 &&
           (run->mem_alloc_bytes.value - 1) / cap >= task_cpus;
}

/* A node keeps the caps for an hour, and a QOS or an admin can lift them for a job. */
static void forget_cap_below(maybe_int *cap, maybe_int granted)
{
    if (granted.known && granted.value > cap->value)
        *cap = UNKNOWN_INT;
}

/* Fills the run's limits, and its request for memory and for CPUs by the GPU, once the rest of its
 * request and its allocation are read. `min_memory` is the record's MinMemoryCPU or MinMemoryNode.
 */
static void read_limits(struct run *run, const struct snapshot *snapshot, maybe_int min_memory)
{
    run->limits = snapshot->limits;
    forget_cap_below(&run->limits.max_time_s, run->time_limit_s);
    forget_cap_below(&run->limits.max_mem_per_node_bytes, run_mean_node_limit(run));
    forget_cap_below(&run->limits.node_mem_bytes, run_mean_node_limit(run));
    forget_cap_below(&run->limits.qos.max_time_s, run->time_limit_s);
    forget_cap_below(&run->limits.qos.max_mem_bytes, run->mem_alloc_bytes);
    forget_cap_below(&run->limits.qos.max_node_mem_bytes, run_mean_node_limit(run));
    forget_cap_below(&run->limits.qos.max_cpus, run->cpus);
    run->request.typed_mem_bytes = run->limits.typed_mem_bytes;
    run->request.typed_time_s = run->limits.typed_time_s;
    read_cpus_per_gpu(run, &snapshot->record);
    read_memory(run, snapshot, min_memory);
    run->request.cpus_follow_memory = cpus_follow_memory(run);
}

struct reading {
    const struct snapshot *snapshot;
    struct arena *arena;
    const struct warnings *warnings;
    bool clean;
};

static bool is_unset(const char *value)
{
    static const char *const words[] = {"(null)",  "N/A",     "None",           "Unknown",
                                        "NONE",    "INVALID", "UNLIMITED",      "Partition_Limit",
                                        "NOT_SET", "*",       "Partition_limit"};
    for (size_t i = 0; value && i < COUNT_OF(words); i++)
        if (text_is(value, words[i]))
            return true;
    return !value || !*value;
}

static const char *raw(const struct reading *reading, const char *key)
{
    return record_get(&reading->snapshot->record, key);
}

static const char *text(const struct reading *reading, const char *key)
{
    const char *value = raw(reading, key);
    return is_unset(value) ? NULL : value;
}

static maybe_int checked(struct reading *reading, const char *key, const char *value,
                         maybe_int number)
{
    if (!number.known && !is_unset(value)) {
        warning_add(reading->warnings, "%s:%zu: %s=%.40s makes no sense, and is taken as unknown",
                    reading->snapshot->file, reading->snapshot->line, key, value);
        reading->clean = false;
    }
    return number;
}

/* A pending job has ranges, of which the least counts, and old versions write 2048 as 2K. */
static maybe_int count_in(struct reading *reading, const char *key, const char *value)
{
    const char *end = value ? value : "";
    maybe_int number = units_take_count(&end);
    if (*end && *end != '-')
        number = units_parse_size(value, 1);
    return checked(reading, key, value, number.value <= INT32_MAX ? number : UNKNOWN_INT);
}

static maybe_int count(struct reading *reading, const char *key)
{
    return count_in(reading, key, raw(reading, key));
}

static maybe_int duration(struct reading *reading, const char *key)
{
    const char *value = raw(reading, key);
    return checked(reading, key, value, units_parse_duration(value));
}

static maybe_int size_in(struct reading *reading, const char *key, const char *value)
{
    return checked(reading, key, value, units_parse_size(value, MIB));
}

static maybe_int product(maybe_int a, maybe_int b)
{
    int64_t result = 0;
    bool fits = !__builtin_mul_overflow(a.value, b.value, &result) && result <= UNITS_MAX;
    return a.known && b.known && fits ? known_int(result) : UNKNOWN_INT;
}

static const char *name_in(const struct reading *reading, const char *key)
{
    const char *value = text(reading, key);
    size_t length = value ? strcspn(value, "(") : 0;
    return length ? arena_copy(reading->arena, value, length) : NULL;
}

maybe_int record_uid(const struct record *record)
{
    const char *value = record_get(record, "UserId");
    const char *digits = value ? strchr(value, '(') : NULL;
    if (!digits)
        return UNKNOWN_INT;
    digits++;
    return units_take_count(&digits);
}

/* scontrol says COMPLETING until the last epilog has ended, which is when a site's epilog asks. The
 * reason then tells of most failures. It does not tell success from a cancellation. */
static const char *ending_behind_completing(const struct record *record)
{
    static const struct {
        const char *reason, *state;
    } endings[] = {
        {"TimeLimit", "TIMEOUT"},         {"InactiveLimit", "TIMEOUT"},
        {"OutOfMemory", "OUT_OF_MEMORY"}, {"NonZeroExitCode", "FAILED"},
        {"JobLaunchFailure", "FAILED"},   {"RaisedSignal", "FAILED"},
        {"NodeDown", "NODE_FAIL"},        {"DeadLine", "DEADLINE"},
    };
    const char *reason = record_get(record, "Reason");
    for (size_t i = 0; reason && i < COUNT_OF(endings); i++)
        if (after_prefix(reason, endings[i].reason))
            return endings[i].state;
    return NULL;
}

const char *record_state(const struct record *record)
{
    const char *state = record_get(record, "JobState");
    const char *ending = text_is(state, "COMPLETING") ? ending_behind_completing(record) : NULL;
    return ending ? ending : state;
}

/* Slurm gives a job that ends in the queue the time of that as its StartTime. */
bool record_has_started(const struct record *record)
{
    enum phase phase = phase_of_state(record_state(record));
    if (phase != PHASE_ENDED)
        return phase != PHASE_PENDING;
    const char *nodes = record_get(record, "NodeList");
    return !nodes || !is_unset(nodes) || !is_unset(record_get(record, "BatchHost")) ||
           !text_is(record_get(record, "StartTime"), record_get(record, "EndTime"));
}

static void read_identity(struct run *run, struct reading *reading)
{
    run->cluster = reading->snapshot->cluster;
    run->job_id = reading->snapshot->job_id;
    run->sluid = text(reading, "SLUID");
    run->array_job_id = units_parse_count(raw(reading, "ArrayJobId"));
    const char *task = run->array_job_id.known ? text(reading, "ArrayTaskId") : NULL;
    run->array_task_id = units_parse_count(task);
    run->array_range = run->array_task_id.known ? NULL : task;
    run->array_throttle = units_parse_count(raw(reading, "ArrayTaskThrottle"));
    bool packed = reading->snapshot->kind == SNAPSHOT_FOREIGN && raw(reading, "PackJobId");
    run->het_job_id = units_parse_count(raw(reading, packed ? "PackJobId" : "HetJobId"));
    if (run->het_job_id.known) {
        run->het_offset = count(reading, packed ? "PackJobOffset" : "HetJobOffset");
        run->het_size = ranges_count_ids(raw(reading, packed ? "PackJobIdSet" : "HetJobIdSet"));
    }
    run->restart = count(reading, "Restarts");
    run->name = raw(reading, "JobName");
    if (!run->name)
        run->name = raw(reading, "Name");
    run->user = name_in(reading, "UserId");
    run->uid = record_uid(&reading->snapshot->record);
    run->group = name_in(reading, "GroupId");
    run->account = text(reading, "Account");
    run->partition = text(reading, "Partition");
    run->node_list = text(reading, "NodeList");
    run->qos = text(reading, "QOS");
    run->constraint = text(reading, "Features");
    run->comment = text(reading, "Comment");
    run->command = text(reading, "Command");
    run->output = text(reading, "StdOut");
    run->work_dir = text(reading, "WorkDir");
    /* The record leaves patterns such as %N in the name. */
    run->log_path = reading->snapshot->log_path;
    /* Only the first component of a heterogeneous job runs the script, and has its log. */
    bool has_log = int_or(run->het_offset, 0) == 0;
    if (!run->log_path && has_log)
        run->log_path = text(reading, "StdErr");
    if (!run->log_path && has_log)
        run->log_path = run->output;
    run->batch = int_or(count(reading, "BatchFlag"), 0) > 0;
}

static void read_exit(struct reading *reading, const char *key, maybe_int *code, maybe_int *signal)
{
    const char *value = raw(reading, key), *rest = value ? value : "";
    maybe_int first = units_take_count(&rest);
    *signal = first.known && *rest == ':' ? units_parse_count(rest + 1) : UNKNOWN_INT;
    *code = checked(reading, key, value, signal->known ? first : UNKNOWN_INT);
}

/* Our own captures have the epoch. The record's text is in an unknown zone. */
static maybe_int moment(const struct reading *reading, const char *key, maybe_int epoch)
{
    return reading->snapshot->kind == SNAPSHOT_FOREIGN ? units_parse_time(raw(reading, key))
                                                       : epoch;
}

static maybe_int time_between(maybe_int earlier, maybe_int later)
{
    bool in_order = earlier.known && later.known && earlier.value <= later.value;
    return in_order ? known_int(later.value - earlier.value) : UNKNOWN_INT;
}

/* A capture has no epoch for EligibleTime, and the record's clock may have changed for summer
 * while the job waited. So that time is counted from whichever end of the wait is nearer. */
static maybe_int queue_time(const struct run *run, const struct reading *reading)
{
    const char *submitted = raw(reading, "SubmitTime"), *eligible = raw(reading, "EligibleTime");
    if (text_is(eligible, submitted))
        return run->wait_s;
    if (reading->snapshot->kind == SNAPSHOT_FOREIGN)
        return time_between(units_parse_time(eligible), run->start_at);
    maybe_int on_clock = units_parse_clock_time(eligible);
    maybe_int before = time_between(units_parse_clock_time(submitted), on_clock);
    maybe_int after = time_between(on_clock, units_parse_clock_time(raw(reading, "StartTime")));
    if (before.value < after.value && before.known)
        return time_between(before, run->wait_s);
    return after;
}

static void read_start(struct run *run, const struct reading *reading)
{
    run->start_at = moment(reading, "StartTime", reading->snapshot->start_at);
    run->wait_s = time_between(run->submit_at, run->start_at);
    run->queue_s = queue_time(run, reading);
    if (run->queue_s.value > int_or(run->wait_s, INT64_MAX))
        run->queue_s = run->wait_s;
}

static void read_end(struct run *run, struct reading *reading)
{
    run->end_at = moment(reading, "EndTime", reading->snapshot->end_at);
    run->preempted = run_is(run, "PREEMPTED") ||
                     (run_is(run, "REQUEUED") && text(reading, "PreemptTime") != NULL);
    if (run->state && !run_is(run, "REQUEUED")) {
        read_exit(reading, "ExitCode", &run->exit_code, &run->exit_signal);
        read_exit(reading, "DerivedExitCode", &run->derived_exit_code, &run->derived_exit_signal);
    }
}

static void read_progress(struct run *run, struct reading *reading)
{
    const struct snapshot *snapshot = reading->snapshot;
    const char *state = record_state(&snapshot->record);
    run->state = is_unset(state) ? NULL : state;
    run->phase = snapshot->kind == SNAPSHOT_END ? PHASE_ENDED : phase_of_state(run->state);
    run->ending = snapshot->ending;
    run->filed_at = snapshot_filed_at(snapshot);
    run->logged_cause = snapshot->logged_cause;
    run->script = snapshot->script;
    if (text_is(run->state, "UNKNOWN"))
        run->state = NULL;
    run->reason = text(reading, "Reason");
    run->dependency = text(reading, "Dependency");
    run->elapsed_s = duration(reading, "RunTime");
    run->time_limit_s = duration(reading, "TimeLimit");
    run->submit_at = moment(reading, "SubmitTime", snapshot->submit_at);
    bool foreign = snapshot->kind == SNAPSHOT_FOREIGN;
    if (foreign ? record_has_started(&snapshot->record) : run->phase != PHASE_PENDING)
        read_start(run, reading);
    if (run->phase == PHASE_PENDING)
        run->expected_start_at = moment(reading, "StartTime", UNKNOWN_INT);
    if (run->phase == PHASE_ENDED)
        read_end(run, reading);
}

static void read_gpu_request(struct request *request, const struct reading *reading)
{
    static const struct {
        const char *key;
        enum gpu_form form;
    } keys[] = {{"TresPerJob", GPUS_PER_JOB},
                {"TresPerNode", GPUS_PER_NODE},
                {"TresPerTask", GPUS_PER_TASK},
                {"TresPerSocket", GPUS_PER_SOCKET},
                {"Gres", GPUS_PER_NODE}};
    for (size_t i = 0; i < COUNT_OF(keys) && !request->gpus.known; i++) {
        struct gpu_count gpus = tres_gpus(raw(reading, keys[i].key));
        request->gpus = gpus.count;
        request->gpu_form = gpus.count.known ? keys[i].form : GPUS_UNSTATED;
        if (gpus.type)
            request->gpu_type = arena_copy(reading->arena, gpus.type, gpus.type_length);
    }
}

static void read_request(struct request *request, struct reading *reading, const char *asked)
{
    request->tasks = count(reading, "NumTasks");
    request->cpus_per_task = count(reading, "CPUs/Task");
    const char *per_node = raw(reading, "NtasksPerN:B:S:C");
    maybe_int tasks_per_node = per_node ? units_take_count(&per_node) : UNKNOWN_INT;
    if (tasks_per_node.value > 0 && tasks_per_node.value <= UINT16_MAX)
        request->tasks_per_node = tasks_per_node;
    request->cpus = count_in(reading, "cpu", tres_get(asked, "cpu").text);
    const char *exclusive = raw(reading, "Exclusive");
    request->whole_node =
        exclusive ? text_is(exclusive, "NODE") : text_is(raw(reading, "OverSubscribe"), "NO");
    request->shares_cpus = text_is(raw(reading, "OverSubscribe"), "YES");
    read_gpu_request(request, reading);
    request->nodes = count_in(reading, "node", tres_get(asked, "node").text);
}

/* Where a site does not account for GPUs in TRES, the request is all that tells of them. */
static maybe_int gpus_of(const struct run *run, const struct reading *reading, const char *given)
{
    maybe_int gpus = tres_gpus(given).count;
    if (!gpus.known)
        gpus = tres_gpus(raw(reading, "JOB_GRES")).count;
    if (gpus.known)
        return gpus;
    const struct request *request = &run->request;
    switch (request->gpu_form) {
    case GPUS_PER_JOB:
        return request->gpus;
    case GPUS_PER_NODE:
        return product(request->gpus, run->nodes);
    case GPUS_PER_TASK:
        return product(request->gpus, request->tasks);
    case GPUS_PER_SOCKET:
        return product(product(request->gpus, run->nodes),
                       units_parse_count(raw(reading, "Socks/Node")));
    case GPUS_UNSTATED:
        break;
    }
    return run->nodes.known && !reading->snapshot->partial ? known_int(0) : UNKNOWN_INT;
}

static maybe_int memory_multiplier(const struct run *run)
{
    if (run->request.mem_form == MEM_PER_CPU)
        return run->cpus;
    return run->request.mem_form == MEM_PER_GPU ? run->gpus : run->nodes;
}

/* Old versions write 2048 as 2K. */
static maybe_int billing_in(const char *tres)
{
    return units_parse_size(tres_get(tres, "billing").text, 1);
}

static void read_allocation(struct run *run, struct reading *reading)
{
    const char *asked = text(reading, "ReqTRES"), *given = text(reading, "AllocTRES");
    bool may_have_lost_given = reading->snapshot->partial && !raw(reading, "AllocTRES");
    if (!given && !may_have_lost_given)
        given = asked;
    if (!given)
        given = text(reading, "TRES");
    read_request(&run->request, reading, asked);
    /* NumNodes and NumCPUs dwindle while a job completes. */
    run->nodes = count_in(reading, "node", tres_get(given, "node").text);
    if (!run->nodes.known)
        run->nodes = count(reading, "NumNodes");
    run->cpus = count_in(reading, "cpu", tres_get(given, "cpu").text);
    if (!run->cpus.known)
        run->cpus = count(reading, "NumCPUs");
    run->gpus = gpus_of(run, reading, given);
    run->billing = billing_in(given);

    run->mem_alloc_bytes = size_in(reading, "mem", tres_get(given, "mem").text);
    const char *key = raw(reading, "MinMemoryCPU") ? "MinMemoryCPU" : "MinMemoryNode";
    read_limits(run, reading->snapshot, size_in(reading, key, raw(reading, key)));
    if (!int_or(run->mem_alloc_bytes, 0))
        run->mem_alloc_bytes = product(run->request.mem_bytes, memory_multiplier(run));
}

bool run_read_record(struct run *run, struct arena *arena, const struct snapshot *snapshot,
                     const struct warnings *warnings)
{
    struct reading reading = {snapshot, arena, warnings, true};
    read_identity(run, &reading);
    read_progress(run, &reading);
    read_allocation(run, &reading);
    return reading.clean;
}
