#include "cli/view/columns.h"

#include <inttypes.h>
#include <strings.h>

#include "shared/run/waste.h"
#include "shared/text/prose.h"

static struct cell id(const struct run *run)
{
    return (struct cell){.own_text = run_label(run)};
}

static struct cell state(const struct run *run)
{
    return (struct cell){.text = run_state(run)};
}

static struct cell exit_status(const struct run *run)
{
    struct cell cell = {0};
    if (run->exit_code.known)
        snprintf(cell.own_text.text, sizeof cell.own_text.text, "%d:%d", (int)run->exit_code.value,
                 (int)run->exit_signal.value);
    return cell;
}

static struct cell time_used(const struct run *run)
{
    if (!run->elapsed_s.known || !int_or(run->time_limit_s, 0) || run->phase == PHASE_PENDING)
        return (struct cell){0};
    return (struct cell){
        .real = known_real((double)run->elapsed_s.value / (double)run->time_limit_s.value)};
}

/* A site's MaxRAM counts cache and has no sure unit: it does not show that a job went over. */
static struct cell memory_used(const struct run *run)
{
    return (struct cell){.real = run->approximate && run->mem_efficiency.value > 1
                                     ? known_real(1)
                                     : run->mem_efficiency};
}

static struct cell cpu_time(const struct run *run)
{
    return (struct cell){.real = {(double)run->cpu_us.value / 1e6, run->cpu_us.known}};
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

#define MEMBER(member) offsetof(struct run, member), NULL

static const struct column columns[] = {
    {"job", "jobid", {"job", "JOB", CELL_ID}, 0, id},
    {"name", "jobname", {"name", "NAME", CELL_TEXT}, MEMBER(name)},
    {"user", NULL, {"user", "USER", CELL_TEXT}, MEMBER(user)},
    {"account", NULL, {"account", "ACCOUNT", CELL_TEXT}, MEMBER(account)},
    {"partition", NULL, {"partition", "PARTITION", CELL_TEXT}, MEMBER(partition)},
    {"state", NULL, {"state", "STATE", CELL_STATE}, 0, state},
    {"exit", "exitcode", {"exit", "EXIT", CELL_ID}, 0, exit_status},
    {"submit", NULL, {"submit", "SUBMITTED", CELL_MOMENT}, MEMBER(submit_at)},
    {"start", NULL, {"start", "STARTED", CELL_MOMENT}, MEMBER(start_at)},
    {"end", NULL, {"end", "ENDED", CELL_MOMENT}, MEMBER(end_at)},
    {"wait", "planned", {"wait_s", "WAIT", CELL_SECONDS}, MEMBER(wait_s)},
    {"elapsed", NULL, {"elapsed_s", "ELAPSED", CELL_SECONDS}, MEMBER(elapsed_s)},
    {"limit", "timelimit", {"time_limit_s", "LIMIT", CELL_SECONDS}, MEMBER(time_limit_s)},
    {"nodes", "nnodes", {"nodes", "NODES", CELL_COUNT}, MEMBER(nodes)},
    {"nodelist", NULL, {"node_list", "NODELIST", CELL_TEXT}, MEMBER(node_list)},
    {"cpus", "alloccpus", {"cpus", "CPUS", CELL_COUNT}, MEMBER(cpus)},
    {"gpus", NULL, {"gpus", "GPUS", CELL_COUNT}, MEMBER(gpus)},
    {"memory", "reqmem", {"mem_alloc_bytes", "MEMORY", CELL_BYTES}, MEMBER(mem_alloc_bytes)},
    {"cputime", "totalcpu", {"cpu_s", "CPUTIME", CELL_CPU_SECONDS}, 0, cpu_time},
    {"peak", "maxrss", {"mem_peak_bytes", "PEAK", CELL_BYTES}, MEMBER(mem_peak_bytes)},
    {"read", NULL, {"read_bytes", "READ", CELL_BYTES}, MEMBER(read_bytes)},
    {"write", NULL, {"write_bytes", "WRITTEN", CELL_BYTES}, MEMBER(write_bytes)},
    {"oom", NULL, {"oom_kills", "OOM", CELL_COUNT}, MEMBER(oom_kills)},
    {"time", "timeeff", {"time_efficiency", "TIME", CELL_RATIO}, 0, time_used},
    {"cpu", "cpueff", {"cpu_efficiency", "CPU", CELL_RATIO}, MEMBER(cpu_efficiency)},
    {"mem", "memeff", {"mem_efficiency", "MEM", CELL_RATIO}, 0, memory_used},
    {"gpu", "gpueff", {"gpu_utilisation", "GPU", CELL_RATIO}, MEMBER(gpu_utilisation)},
    {"cpuwaste", "waste", {"cpu_hours_wasted", "CPU-H LOST", CELL_HOURS}, 0, cpu_waste},
    {"gpuwaste", NULL, {"gpu_hours_wasted", "GPU-H LOST", CELL_HOURS}, 0, gpu_waste},
    {"memwaste", NULL, {"gib_hours_wasted", "GIB-H LOST", CELL_HOURS}, 0, memory_waste},
    {"rawid", "jobidraw", {"job_id", "RAWID", CELL_NUMBER}, MEMBER(job_id)},
};

const struct column *column_named(const char *name)
{
    for (const struct column *column = columns; column < columns + COUNT_OF(columns); column++)
        if (strcasecmp(name, column->name) == 0 || strcasecmp(name, column->heading.key) == 0 ||
            (column->alias && strcasecmp(name, column->alias) == 0))
            return column;
    return NULL;
}

struct cell column_cell(const struct column *column, const struct run *run)
{
    const void *member = (const char *)run + column->offset;
    if (column->compute)
        return column->compute(run);
    if (column->heading.type == CELL_TEXT)
        return (struct cell){.text = *(const char *const *)member};
    if (column->heading.type == CELL_RATIO)
        return (struct cell){.real = *(const maybe_real *)member};
    return (struct cell){.whole = *(const maybe_int *)member};
}

void columns_print_names(FILE *out)
{
    struct prose names = {""};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        prose_add(&names, "%s%s", i ? ", " : "", columns[i].name);
    fputs("\nColumns (time, cpu, mem and gpu are the shares used):\n", out);
    prose_write(out, "  ", "  ", names.text);
}
