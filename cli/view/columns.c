/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/view/columns.h"

#include <strings.h>

#include "cli/env/site.h"
#include "shared/core/capture/keys.h"
#include "shared/user/advice/sizing.h"
#include "shared/user/run/cost.h"
#include "shared/user/run/outcome.h"
#include "shared/user/text/prose.h"

static struct cell label(const struct run *run)
{
    return (struct cell){.own_text = run_label(run)};
}

static struct cell state(const struct run *run)
{
    return (struct cell){.text = run_state(run)};
}

static struct cell phase(const struct run *run)
{
    static const char *const words[] = {[PHASE_PENDING] = "pending",
                                        [PHASE_RUNNING] = "running",
                                        [PHASE_ENDED] = "ended",
                                        [PHASE_SILENT] = "silent"};
    return (struct cell){.text = words[run->phase]};
}

static struct cell ending(const struct run *run)
{
    return (struct cell){.text = ending_name(run->ending)};
}

static struct cell outcome(const struct run *run)
{
    return (struct cell){.text = outcome_words[run->outcome]};
}

static struct cell cause(const struct run *run)
{
    enum cause found = run->cause;
    return (struct cell){.text = found == CAUSE_NONE ? NULL : cause_words[found]};
}

static struct cell exit_status(const struct run *run)
{
    struct cell cell = {0};
    if (run->exit_code.known)
        snprintf(cell.own_text.text, sizeof cell.own_text.text, "%d:%d", (int)run->exit_code.value,
                 (int)run->exit_signal.value);
    return cell;
}

static struct cell cpu_waste(const struct run *run)
{
    return (struct cell){.real = waste_of(run).cpu.wasted};
}

static struct cell gpu_waste(const struct run *run)
{
    return (struct cell){.real = waste_of(run).gpu.wasted};
}

static struct cell memory_waste(const struct run *run)
{
    return (struct cell){.real = waste_of(run).mem.wasted};
}

static struct cell host_energy(const struct run *run)
{
    return cell_of_number(energy_of(run).host_mj, UNIT_MILLIJOULES);
}

static struct cell energy(const struct run *run)
{
    return cell_of_number(energy_of(run).total_mj, UNIT_MILLIJOULES);
}

static struct cell energy_basis(const struct run *run)
{
    return (struct cell){.text = energy_basis_name(energy_of(run).basis)};
}

static struct cost cost_at_site(const struct run *run)
{
    return cost_of(run, &site()->settings.policy);
}

static struct cell billing_hours(const struct run *run)
{
    return (struct cell){.real = cost_at_site(run).billing_hours};
}

static struct cell money(const struct run *run)
{
    return (struct cell){.real = cost_at_site(run).money};
}

static struct cell wasted_money(const struct run *run)
{
    return (struct cell){.real = cost_at_site(run).wasted_money};
}

static struct cell co2(const struct run *run)
{
    return (struct cell){.real = cost_at_site(run).co2_kg};
}

static struct cell typed_limit(const struct run *run)
{
    maybe_int typed = run->request.typed_time_s;
    return (struct cell){.whole = typed.value == TIME_UNLIMITED ? UNKNOWN_INT : typed};
}

static struct cell approximate(const struct run *run)
{
    return (struct cell){.whole = known_int(run->approximate)};
}

static struct cell source(const struct run *run)
{
    static const char *const words[] = {
        [FROM_CAPTURE] = "capture", [FROM_SACCT] = "sacct", [FROM_SQUEUE] = "squeue"};
    return (struct cell){.text = words[run->source]};
}

static struct cell complete(const struct run *run)
{
    return (struct cell){.whole = known_int(run_is_fully_measured(run))};
}

/* A column is one of these. All but an EXTRA are in JSON. */
/* clang-format off */
#define MEMBER(name, key, title, type, member) \
    {name, {key, title, type}, COLUMN_IN_JSON, offsetof(struct run, member), UNIT_NONE, NULL}
#define COMPUTED(name, key, title, type, compute) \
    {name, {key, title, type}, COLUMN_IN_JSON, 0, UNIT_NONE, compute}
#define SCALED(name, key, title, unit, member) \
    {name, {key, title, CELL_TYPE_OF(unit)}, COLUMN_IN_JSON, offsetof(struct run, member), unit, NULL}
#define EXTRA_MEMBER(name, key, title, type, member) \
    {name, {key, title, type}, COLUMN_ON_REQUEST, offsetof(struct run, member), UNIT_NONE, NULL}
#define EXTRA_COMPUTED(name, key, title, type, compute) \
    {name, {key, title, type}, COLUMN_ON_REQUEST, 0, UNIT_NONE, compute}
#define FIGURE(id, member, unit, aggregation, places, capture_key, row_key, json_key, column, title, ...) \
    {column, {json_key, title, CELL_TYPE_OF(unit)}, \
     ((places) & SHOW_IN_LISTS) ? COLUMN_IN_JSON | COLUMN_IN_CSV : COLUMN_IN_FULL_JSON, \
     offsetof(struct run, member), unit, NULL},
/* clang-format on */

static const struct column columns[] = {
    EXTRA_COMPUTED("job", "job", "JOB", CELL_ID, label),
    MEMBER("rawid", "job_id", "RAWID", CELL_NUMBER, job_id),
    MEMBER(NULL, "array_job_id", "ARRAY", CELL_NUMBER, array_job_id),
    MEMBER(NULL, "array_task_id", "TASK", CELL_NUMBER, array_task_id),
    MEMBER(NULL, "array_range", "TASKS", CELL_TEXT, array_range),
    MEMBER(NULL, "het_job_id", "HET JOB", CELL_NUMBER, het_job_id),
    MEMBER(NULL, "het_offset", "COMPONENT", CELL_NUMBER, het_offset),
    MEMBER("restart", "restart", "RESTART", CELL_NUMBER, restart),
    MEMBER("sluid", "sluid", "SLUID", CELL_TEXT, sluid),
    MEMBER("cluster", "cluster", "CLUSTER", CELL_TEXT, cluster),
    MEMBER("name", "name", "NAME", CELL_TEXT, name),
    MEMBER("user", "user", "USER", CELL_TEXT, user),
    MEMBER("uid", "uid", "UID", CELL_NUMBER, uid),
    MEMBER("account", "account", "ACCOUNT", CELL_TEXT, account),
    MEMBER("partition", "partition", "PARTITION", CELL_TEXT, partition),
    MEMBER("qos", "qos", "QOS", CELL_TEXT, qos),
    MEMBER("nodelist", "node_list", "NODELIST", CELL_TEXT, node_list),
    MEMBER("script", "script", "SCRIPT", CELL_TEXT, command),
    MEMBER("log", "log", "LOG", CELL_TEXT, log_path),

    /* A table says UNKNOWN where a run's JSON says null. */
    EXTRA_COMPUTED("state", "state", "STATE", CELL_STATE, state),
    MEMBER(NULL, "state", "STATE", CELL_STATE, state),
    MEMBER("reason", "reason", "REASON", CELL_TEXT, reason),
    COMPUTED(NULL, "phase", "PHASE", CELL_ID, phase),
    COMPUTED(NULL, "ending", "ENDING", CELL_ID, ending),
    EXTRA_COMPUTED("exit", "exit", "EXIT", CELL_ID, exit_status),
    MEMBER(NULL, "exit_code", "CODE", CELL_NUMBER, exit_code),
    MEMBER(NULL, "exit_signal", "SIGNAL", CELL_NUMBER, exit_signal),
    COMPUTED("outcome", "outcome", "OUTCOME", CELL_ID, outcome),
    COMPUTED("cause", "cause", "CAUSE", CELL_ID, cause),

    /* Each moment is a date under one key, and seconds since the epoch under another. */
    EXTRA_MEMBER("submit", "submit", "SUBMITTED", CELL_MOMENT, submit_at),
    EXTRA_MEMBER("start", "start", "STARTED", CELL_MOMENT, start_at),
    EXTRA_MEMBER("end", "end", "ENDED", CELL_MOMENT, end_at),
    MEMBER(NULL, "submit_at", "SUBMITTED", CELL_NUMBER, submit_at),
    MEMBER(NULL, "start_at", "STARTED", CELL_NUMBER, start_at),
    MEMBER(NULL, "expected_start_at", "EXPECTED", CELL_NUMBER, expected_start_at),
    MEMBER(NULL, "end_at", "ENDED", CELL_NUMBER, end_at),
    MEMBER(NULL, "measured_at", "MEASURED", CELL_NUMBER, measured_at),
    MEMBER("wait", "wait_s", "WAIT", CELL_SECONDS, wait_s),
    MEMBER("queue", "queue_s", "QUEUE", CELL_SECONDS, queue_s),
    MEMBER("elapsed", "elapsed_s", "ELAPSED", CELL_SECONDS, elapsed_s),
    MEMBER("limit", "time_limit_s", "LIMIT", CELL_SECONDS, time_limit_s),

    MEMBER("nodes", "nodes", "NODES", CELL_COUNT, nodes),
    MEMBER("cpus", "cpus", "CPUS", CELL_COUNT, cpus),
    MEMBER("gpus", "gpus", "GPUS", CELL_COUNT, gpus),
    MEMBER("memory", "mem_alloc_bytes", "MEMORY", CELL_BYTES, mem_alloc_bytes),
    MEMBER(NULL, "typed_mem_bytes", "TYPED MEM", CELL_BYTES, request.typed_mem_bytes),
    COMPUTED(NULL, "typed_time_limit_s", "TYPED LIMIT", CELL_SECONDS, typed_limit),
#include "shared/core/capture/figures.def"
    SCALED("gpuenergy", "gpu_energy_j", "GPU ENERGY", UNIT_MILLIJOULES, gpu_energy_mj),
    COMPUTED("hostenergy", "host_energy_j", "HOST ENERGY", CELL_JOULES, host_energy),
    COMPUTED("energy", "energy_j", "ENERGY", CELL_JOULES, energy),
    COMPUTED("energybasis", "energy_basis", "BASIS", CELL_ID, energy_basis),
    COMPUTED("co2", "co2_kg", "KG CO2", CELL_HOURS, co2),
    MEMBER("billing", "billing", "BILLING", CELL_COUNT, billing),
    COMPUTED("billinghours", "billing_hours", "BILLING-H", CELL_HOURS, billing_hours),
    COMPUTED("cost", "cost", "COST", CELL_MONEY, money),
    COMPUTED("costwaste", "cost_wasted", "COST LOST", CELL_MONEY, wasted_money),

    MEMBER("time", "time_efficiency", "TIME", CELL_RATIO, time_efficiency),
    MEMBER("cpu", "cpu_efficiency", "CPU", CELL_RATIO, cpu_efficiency),
    MEMBER("compute", "cpu_compute_efficiency", "COMPUTE", CELL_RATIO, cpu_compute_efficiency),
    MEMBER("mem", "mem_efficiency", "MEM", CELL_RATIO, mem_efficiency),
    MEMBER("memtotal", "mem_total_efficiency", "MEM TOTAL", CELL_RATIO, mem_total_efficiency),
    MEMBER("gpu", "gpu_utilisation", "GPU", CELL_RATIO, gpu_utilisation),
    COMPUTED("cpuwaste", "cpu_hours_wasted", "CPU-H LOST", CELL_HOURS, cpu_waste),
    COMPUTED("gpuwaste", "gpu_hours_wasted", "GPU-H LOST", CELL_HOURS, gpu_waste),
    COMPUTED("memwaste", "gib_hours_wasted", "GIB-H LOST", CELL_HOURS, memory_waste),
    COMPUTED("source", "source", "SOURCE", CELL_ID, source),
    COMPUTED("approximate", "approximate", "APPROXIMATE", CELL_FLAG, approximate),
    COMPUTED("complete", "complete", "COMPLETE", CELL_FLAG, complete),
    MEMBER(NULL, "missing_nodes", "MISSING", CELL_TEXT, missing_nodes),
};

/* What sacct and reportseff call them. */
static const struct {
    const char *theirs, *ours;
} aliases[] = {
    {"jobid", "job"},      {"jobidraw", "rawid"},  {"jobname", "name"},     {"exitcode", "exit"},
    {"planned", "queue"},  {"timelimit", "limit"}, {"nnodes", "nodes"},     {"alloccpus", "cpus"},
    {"ncpus", "cpus"},     {"reqmem", "memory"},   {"totalcpu", "cputime"}, {"maxrss", "peak"},
    {"timeeff", "time"},   {"cpueff", "cpu"},      {"memeff", "mem"},       {"gpueff", "gpu"},
    {"waste", "cpuwaste"},
};

struct columns columns_all(void)
{
    return (struct columns){columns, COUNT_OF(columns)};
}

const struct column *column_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcasecmp(name, aliases[i].theirs) == 0)
            name = aliases[i].ours;
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++)
        if ((column->name && strcasecmp(name, column->name) == 0) ||
            strcasecmp(name, column->heading.key) == 0)
            return column;
    return NULL;
}

struct cell column_cell(const struct column *column, const struct run *run)
{
    const void *member = (const char *)run + column->offset;
    if (column->compute)
        return column->compute(run);
    if (!cell_type_is_numeric(column->heading.type))
        return (struct cell){.text = *(const char *const *)member};
    if (column->heading.type == CELL_RATIO && column->unit == UNIT_NONE)
        return (struct cell){.real = *(const maybe_real *)member};
    return cell_of_number(*(const maybe_int *)member, column->unit);
}

void columns_print_names(FILE *out)
{
    struct prose names = {""};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (columns[i].name)
            prose_add(&names, "%s%s", i ? ", " : "", columns[i].name);
    fputs("\nColumns (time, cpu, mem and gpu are the shares used; JSON's keys work too):\n", out);
    prose_write(out, "  ", "  ", names.text);
}
