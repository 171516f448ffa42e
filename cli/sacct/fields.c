/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sacct/fields.h"

#include <sys/wait.h>

#include "cli/env/message.h"
#include "shared/core/slurm/tres.h"

/* Only fields that Slurm 22.05 has. One with a key goes into the record as it is. */
static const struct {
    const char *sacct, *squeue, *key;
} fields[FIELD_COUNT] = {
    [FIELD_LABEL] = {"JobID", "JobArrayID", NULL},
    [FIELD_ID] = {"JobIDRaw", "JobID", "JobId"},
    [FIELD_CLUSTER] = {"Cluster", "Cluster", NULL},
    [FIELD_UID] = {"UID", "UserID", NULL},
    [FIELD_USER] = {"User", "UserName", NULL},
    [FIELD_GROUP] = {"Group", "GroupName", "GroupId"},
    [FIELD_ACCOUNT] = {"Account", "Account", "Account"},
    [FIELD_PARTITION] = {"Partition", "Partition", "Partition"},
    [FIELD_QOS] = {"QOS", "QOS", "QOS"},
    [FIELD_STATE] = {"State", "State", NULL},
    [FIELD_REASON] = {"Reason", "Reason", "Reason"},
    [FIELD_DEPENDENCY] = {NULL, "Dependency", "Dependency"},
    [FIELD_EXIT] = {"ExitCode", "exit_code", NULL},
    [FIELD_DERIVED_EXIT] = {"DerivedExitCode", "DerivedEC", NULL},
    [FIELD_RESTARTS] = {NULL, "RestartCnt", "Restarts"},
    [FIELD_SUBMIT] = {"Submit", "SubmitTime", "SubmitTime"},
    [FIELD_ELIGIBLE] = {"Eligible", "EligibleTime", "EligibleTime"},
    [FIELD_START] = {"Start", "StartTime", "StartTime"},
    [FIELD_END] = {"End", "EndTime", "EndTime"},
    [FIELD_ELAPSED] = {"Elapsed", "TimeUsed", "RunTime"},
    [FIELD_TIME_LIMIT] = {"Timelimit", "TimeLimit", "TimeLimit"},
    [FIELD_NODE_LIST] = {"NodeList", "NodeList", "NodeList"},
    [FIELD_REQUESTED] = {"ReqTRES", NULL, "ReqTRES"},
    [FIELD_ALLOCATED] = {"AllocTRES", "tres-alloc", "AllocTRES"},
    [FIELD_STEP_TASKS] = {"NTasks", NULL, NULL},
    [FIELD_CPU_TIME] = {"TotalCPU", NULL, NULL},
    [FIELD_USED_IN] = {"TRESUsageInTot", NULL, NULL},
    [FIELD_USED_IN_MAX] = {"TRESUsageInMax", NULL, NULL},
    [FIELD_USED_IN_MIN] = {"TRESUsageInMin", NULL, NULL},
    [FIELD_USED_OUT] = {"TRESUsageOutTot", NULL, NULL},
    [FIELD_NAME] = {"JobName", "Name", "JobName"},
    [FIELD_COMMENT] = {"Comment", "Comment", "Comment"},
    [FIELD_WORK_DIR] = {"WorkDir", "WorkDir", "WorkDir"},
    [FIELD_COMMAND] = {NULL, "Command", "Command"},
    [FIELD_BATCH] = {NULL, "BatchFlag", "BatchFlag"},
};

static const char *name_of(size_t field, enum run_source source)
{
    return source == FROM_SACCT ? fields[field].sacct : fields[field].squeue;
}

size_t fields_count(enum run_source source)
{
    size_t count = 0;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        count += name_of(i, source) != NULL;
    return count;
}

const char *fields_list(struct arena *arena, enum run_source source, const char *suffix)
{
    const char *list = "";
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (name_of(i, source))
            list = must(
                arena_printf(arena, "%s%s%s%s", list, i ? "," : "", name_of(i, source), suffix));
    return list;
}

struct job_row fields_row(enum run_source source, char *const printed[])
{
    struct job_row row;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        row.of[i] = name_of(i, source) ? *printed++ : "";
    return row;
}

struct builder {
    struct record *record;
    struct arena *arena;
};

static void set_part(const struct builder *builder, const char *key, const char *value,
                     size_t length)
{
    const char *copy = must(arena_copy(builder->arena, value, length));
    if (!record_set(builder->record, builder->arena, key, copy))
        must(NULL);
}

static void set(const struct builder *builder, const char *key, const char *value)
{
    set_part(builder, key, value, strlen(value));
}

static void set_membership(const struct builder *builder, const char *label)
{
    size_t digits = strspn(label, "0123456789");
    const char *member = label + digits + 1;
    if (label[digits] == '+') {
        set_part(builder, "HetJobId", label, digits);
        set(builder, "HetJobOffset", member);
    } else if (label[digits] == '_') {
        member += *member == '[';
        set_part(builder, "ArrayJobId", label, digits);
        set_part(builder, "ArrayTaskId", member, strcspn(member, "]"));
    }
}

/* squeue gives the status as wait(2) does, or in later versions as CODE:SIGNAL. */
static void set_exit(const struct builder *builder, const char *key, const char *value)
{
    maybe_int number = units_parse_count(value);
    int status = (int)(number.value & 0xffff);
    struct short_text pair;
    snprintf(pair.text, sizeof pair.text, "%d:%d", WEXITSTATUS(status), WTERMSIG(status));
    set(builder, key, number.known ? pair.text : value);
}

/* Before Slurm 25.11, sacct takes 128 off a higher ExitCode, but not off DerivedExitCode. */
static const char *true_exit(const struct job_row *row)
{
    const char *own = row->of[FIELD_EXIT], *derived = row->of[FIELD_DERIVED_EXIT];
    maybe_int code = units_take_count(&own), derived_code = units_take_count(&derived);
    if (!code.known || !text_is(own, ":0") || !text_is(row->of[FIELD_STATE], "FAILED"))
        return row->of[FIELD_EXIT];
    return row->of[derived_code.value - 128 == code.value ? FIELD_DERIVED_EXIT : FIELD_EXIT];
}

/* Slurm keeps only the job's total, and not the option that asked for it. */
static void set_memory(const struct builder *builder, const struct job_row *row)
{
    const char *tres = row->of[*row->of[FIELD_ALLOCATED] ? FIELD_ALLOCATED : FIELD_REQUESTED];
    int64_t bytes = int_or(units_parse_size(tres_get(tres, "mem").text, MIB), 0);
    int64_t nodes = int_or(units_parse_count(tres_get(tres, "node").text), 0);
    if (bytes > 0 && nodes > 0)
        set(builder, "MinMemoryNode", units_slurm_size(max(1, bytes / nodes / MIB)).text);
}

bool fields_snapshot(struct snapshot *snapshot, struct arena *arena, const struct job_row *row)
{
    const char *const *of = row->of;
    struct builder builder = {&snapshot->record, arena};
    snapshot->job_id = units_parse_count(of[FIELD_ID]);
    if (!snapshot->job_id.known || !strspn(of[FIELD_LABEL], "0123456789"))
        return false;
    if (*of[FIELD_CLUSTER])
        snapshot->cluster = must(arena_printf(arena, "%s", of[FIELD_CLUSTER]));
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (fields[i].key && *of[i])
            set(&builder, fields[i].key, of[i]);
    set_membership(&builder, of[FIELD_LABEL]);
    set(&builder, "UserId", must(arena_printf(arena, "%s(%s)", of[FIELD_USER], of[FIELD_UID])));
    /* sacct says "CANCELLED by 1000". */
    set_part(&builder, "JobState", of[FIELD_STATE], strcspn(of[FIELD_STATE], " "));
    if (text_is(of[FIELD_STATE], "RESIZING") && units_parse_time(of[FIELD_END]).known)
        set(&builder, "JobState", STATE_RESIZED);
    set_exit(&builder, "ExitCode", true_exit(row));
    set_exit(&builder, "DerivedExitCode", of[FIELD_DERIVED_EXIT]);
    set_memory(&builder, row);
    bool had_no_nodes = !*of[FIELD_NODE_LIST] || text_is(of[FIELD_NODE_LIST], "None assigned");
    if (had_no_nodes)
        set(&builder, "NodeList", "(null)");
    /* This is how scontrol shows a job that ended in the queue. One that waits has an estimate. */
    bool waits = phase_of_state(record_get(&snapshot->record, "JobState")) == PHASE_PENDING;
    if (had_no_nodes && !waits && int_or(units_parse_duration(of[FIELD_ELAPSED]), 0) == 0)
        set(&builder, "StartTime", of[FIELD_END]);
    return true;
}

/* "[D-][HH:]MM:SS[.mmm]" */
static int64_t cpu_time_us(const char *text)
{
    struct short_text whole;
    int length = (int)strcspn(text, ".");
    snprintf(whole.text, sizeof whole.text, "%.*s", length, text);
    int64_t seconds = int_or(units_parse_duration(whole.text), 0);
    int64_t thousandths = text[length] ? int_or(units_parse_count(text + length + 1), 0) : 0;
    if (seconds >= UNITS_MAX / USEC_PER_SEC || thousandths >= 1000)
        return 0;
    return seconds * USEC_PER_SEC + thousandths * 1000;
}

/* Slurm gives 0 for a step that it never polled, and for all where it gathers nothing. */
static maybe_int unless_zero(int64_t value)
{
    return value > 0 ? known_int(value) : UNKNOWN_INT;
}

static maybe_int bytes_in(const char *tres, const char *name)
{
    return unless_zero(int_or(units_parse_size(tres_get(tres, name).text, 1), 0));
}

/* The total can be of each task's last poll, which may have come after it freed everything. The
 * largest and smallest of the tasks' peaks give a lower bound on the sum of them all. A smallest
 * of 0 means that Slurm missed tasks, and these are taken to be like the largest. */
static maybe_int memory_of(const struct job_row *row, int64_t tasks)
{
    int64_t total = int_or(bytes_in(row->of[FIELD_USED_IN], "mem"), 0);
    int64_t largest = int_or(bytes_in(row->of[FIELD_USED_IN_MAX], "mem"), 0);
    int64_t smallest = int_or(bytes_in(row->of[FIELD_USED_IN_MIN], "mem"), largest);
    int64_t others = tasks > 1 && smallest < UNITS_MAX / tasks ? (tasks - 1) * smallest : 0;
    return unless_zero(max(total, min(UNITS_MAX, largest + others)));
}

static struct step_usage step_of(const struct job_row *row, maybe_int job_start)
{
    const char *const *of = row->of;
    struct step_usage step = {
        .elapsed_s = units_parse_duration(of[FIELD_ELAPSED]),
        .tasks = units_parse_count(of[FIELD_STEP_TASKS]),
    };
    snprintf(step.id, sizeof step.id, "%s", strchr(of[FIELD_ID], '.') + 1);
    snprintf(step.name, sizeof step.name, "%s", of[FIELD_NAME]);
    maybe_int start = units_parse_time(of[FIELD_START]);
    if (start.known && job_start.known)
        step.start_s = known_int(max(0, start.value - job_start.value));
    /* TotalCPU can miss the children of a script that was killed, which the polls saw. */
    step.cpu_us = unless_zero(
        max(cpu_time_us(of[FIELD_CPU_TIME]), cpu_time_us(tres_get(of[FIELD_USED_IN], "cpu").text)));
    step.mem_peak_bytes = memory_of(row, int_or(step.tasks, 1));
    step.read_bytes = bytes_in(of[FIELD_USED_IN], "fs/disk");
    step.write_bytes = bytes_in(of[FIELD_USED_OUT], "fs/disk");
    if (text_is(of[FIELD_STATE], "OUT_OF_MEMORY"))
        step.oom_kills = known_int(1);
    const char *status = of[FIELD_EXIT];
    maybe_int code = units_take_count(&status);
    step.exit_signal = code.known && *status == ':' ? units_parse_count(status + 1) : UNKNOWN_INT;
    step.exit_code = step.exit_signal.known ? code : UNKNOWN_INT;
    return step;
}

static void add_up(maybe_int *total, maybe_int part)
{
    if (part.known)
        *total = known_int(min(UNITS_MAX, int_or(*total, 0) + part.value));
}

static enum source source_of(maybe_int figure)
{
    return figure.known ? SOURCE_SACCT : SOURCE_NONE;
}

void steps_add(struct step_totals *totals, const struct job_row *row)
{
    struct node_usage *usage = &totals->usage;
    struct step_usage step = step_of(row, usage->first_seen);
    add_up(&usage->cpu_us, step.cpu_us);
    add_up(&usage->read_bytes, step.read_bytes);
    add_up(&usage->write_bytes, step.write_bytes);
    add_up(&usage->oom_kills, step.oom_kills);
    usage->mem_peak_bytes = maybe_max(usage->mem_peak_bytes, step.mem_peak_bytes);
    usage->cpu_source = source_of(usage->cpu_us);
    usage->mem_source = source_of(usage->mem_peak_bytes);
    usage->io_source = source_of(usage->read_bytes);
    if (text_is(step.id, "extern"))
        return;
    add_up(&usage->steps_run, known_int(1));
    usage->steps = totals->listed;
    if (usage->step_count < STEPS_LISTED)
        totals->listed[usage->step_count++] = step;
    else if (step.oom_kills.known)
        totals->listed[STEPS_LISTED - 1] = step;
}
