/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which row of the table of programs each process belongs to. */
#include <stdlib.h>

#include "plugin/root/measure/program_scan.h"
#include "plugin/root/sources/program_name.h"
#include "shared/core/util/base.h"

#define MAX_FAILED_SCRIPT_READS 3
/* A scan catches only a few of the processes that are briefer than this, so a row for them would
 * understate their program. */
#define MIN_AGE_US (USEC_PER_SEC / 4)

static bool needs_name(const struct program_scan *scan, const struct tracked_process *process)
{
    const struct program_link *link = &process->program;
    if (!process->is_seen || process->is_gone || process->program.is_too_young)
        return false;
    /* A task is a copy of slurmstepd until it starts its program. */
    if (process->last.parent == scan->processes->stepd.pid &&
        (!scan->command || after_prefix(process->last.name, "slurmstepd")))
        return false;
    bool has_run_another = process->last.image && process->last.image != link->image;
    return !link->row || has_run_another || (link->is_provisional && process->last.image);
}

static const struct tracked_process *forked_from(struct process_table *processes,
                                                 const struct tracked_process *process)
{
    const struct tracked_process *parent = process_table_find(processes, process->last.parent);
    bool is_fork = parent && parent < process && parent != &processes->stepd &&
                   process->last.image && parent->last.image == process->last.image;
    return is_fork ? parent : NULL;
}

/* A fork that goes on to another program was never a process of the first in its own right. */
static void join(struct tracked_process *process, struct program_row *row, bool is_fork)
{
    struct program_link *link = &process->program;
    if (link->row != row) {
        if (link->row && (link->is_fork || link->is_provisional))
            link->row->usage.processes.value--;
        row->usage.processes = known_int(row->usage.processes.value + 1);
    }
    link->row = row;
    link->is_fork = is_fork;
    link->image = process->last.image;
    exit_watch_open(&link->watch, process->pid);
}

/* An interpreter with no script, started by the same interpreter, is its worker: `python -c` under
 * multiprocessing, or `sh -c`. */
static struct program_row *row_for(struct program_table *programs, struct process_table *processes,
                                   const struct tracked_process *process,
                                   const struct program_name *name, bool scripts_are_read)
{
    const struct tracked_process *parent = process_table_find(processes, process->last.parent);
    if (scripts_are_read && name->interpreter && !name->has_script && parent &&
        parent->program.row && parent->program.interpreter == name->interpreter)
        return parent->program.row;
    return program_table_row(programs, name->text);
}

void program_scan_name(const struct program_scan *scan)
{
    struct program_table *programs = scan->programs;
    struct process_table *processes = scan->processes;
    struct tracked_process *first = processes->processes;
    int64_t uptime_us = (scan->now_ms - scan->boot_ms) * 1000;
    size_t wanted = 0, count = 0;
    for (size_t i = 0; i < processes->count; i++) {
        first[i].program.is_too_young = uptime_us - first[i].last.birth_us < MIN_AGE_US;
        wanted += needs_name(scan, &first[i]);
    }
    struct program_name *names = wanted ? calloc(wanted, sizeof *names) : NULL;
    if (!names)
        return;
    for (size_t i = 0; i < processes->count; i++)
        if (needs_name(scan, &first[i]) && !forked_from(processes, &first[i]))
            names[count++] = program_name_read(first[i].pid, first[i].last.name);

    bool may_read = *scan->failed_script_reads < MAX_FAILED_SCRIPT_READS;
    bool scripts_are_read = may_read && program_names_add_scripts(names, count);
    *scan->failed_script_reads += may_read && !scripts_are_read;

    const struct program_name *name = names;
    for (struct tracked_process *process = first; process < first + processes->count; process++) {
        if (!needs_name(scan, process))
            continue;
        const struct tracked_process *parent = forked_from(processes, process);
        if (!parent) {
            join(process, row_for(programs, processes, process, name, scripts_are_read), false);
            process->program.interpreter = name->interpreter;
            process->program.arguments = name->arguments;
            process->program.is_provisional =
                program_name_is_partial(name) && may_read && !scripts_are_read;
            name++;
        } else if (parent->program.row) {
            join(process, parent->program.row, true);
            process->program.interpreter = parent->program.interpreter;
            process->program.is_provisional = parent->program.is_provisional;
        }
    }
    free(names);
}
