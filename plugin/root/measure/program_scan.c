/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/program_scan.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "plugin/root/sources/process.h"
#include "plugin/root/sources/program_name.h"
#include "shared/core/util/base.h"

#define MAX_UNSEEN_ANCESTORS 32
/* Less may be only the rounding of a shell's times to ticks. */
#define BRIEF_MIN_US (USEC_PER_SEC * 3 / 100)

static void credit(struct program_scan *scan, struct program_row *row, enum figure figure,
                   int64_t amount)
{
    row->usage.figures[figure] = known_int(row->usage.figures[figure].value + amount);
    if (figure == FIGURE_CPU)
        scan->uncredited_us -= amount;
}

/* `reaper` is NULL for an orphan, whose counters nobody gains. */
static void move(struct program_scan *scan, struct tracked_process *reaper, struct program_row *row,
                 enum figure figure, int64_t amount)
{
    amount = max(amount, 0);
    credit(scan, row, figure, amount);
    if (reaper) {
        reaper->program.uncredited[figure] -= amount;
        reaper->program.has_advanced = true;
    }
}

static int64_t birth_ms(const struct program_scan *scan, const struct tracked_process *process)
{
    return scan->boot_ms + process->last.birth_us / 1000;
}

/* `bytes` are of one process. */
static void raise_peak(struct program_row *row, int64_t bytes)
{
    row->usage.mem_peak_bytes = maybe_max(row->usage.mem_peak_bytes, known_int(max(bytes, 0)));
    row->usage.largest_bytes = maybe_max(row->usage.largest_bytes, known_int(max(bytes, 0)));
}

/* By the kernel's name, which for a script with a #! line is the script's own. */
static bool is_shell(const char *name)
{
    static const char *const shells[] = {
        "slurm_script", PROGRAM_JOB_SCRIPT, "sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh"};
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (text_is(name, shells[i]))
            return true;
    return text_is(strrchr(name, '.'), ".sh");
}

/* It starts programs and does little itself, so what it reaps was not the work of its own forks. */
static bool only_starts_programs(const struct program_row *row)
{
    static const char *const starters[] = {"xargs", "find", "make", "time", "timeout"};
    char command[PROGRAM_NAME_SIZE];
    snprintf(command, sizeof command, "%.*s", (int)strcspn(row->usage.name, " "), row->usage.name);
    for (size_t i = 0; i < COUNT_OF(starters); i++)
        if (text_is(command, starters[i]))
            return true;
    return is_shell(command) || text_is(row->usage.name, PROGRAM_JOB_SCRIPT);
}

/* Any other parent reads its child's status, and says with its own whether that mattered. */
static bool has_only_shells_above(const struct program_scan *scan, pid_t parent)
{
    for (int depth = 0; scan->command && depth < MAX_UNSEEN_ANCESTORS; depth++) {
        const struct tracked_process *process = process_table_find(scan->processes, parent);
        const struct exit_record *record = process ? NULL : exit_batch_find(scan->exits, parent);
        if (process && process->is_task)
            return is_shell(process->program.row && process->is_seen ? process->last.name
                                                                     : scan->command);
        if ((!process && !record) || !is_shell(process ? process->last.name : record->name))
            return false;
        parent = process ? process->last.parent : record->parent;
    }
    return false;
}

/* Neither a worker that its own program stopped nor the writer of a closed pipe has failed. A kill
 * for memory is noted apart. */
static void note_ending(struct program_scan *scan, struct program_row *row,
                        const struct invocation *ended, bool is_worker)
{
    if (!is_worker)
        program_row_note_invocation(row, ended);
    if (!ended->wait_status.known)
        return;
    int wait_status = (int)ended->wait_status.value;
    int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    bool was_stopped =
        signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGKILL;
    if (signal == SIGKILL)
        scan->killed = row;
    if (signal != SIGPIPE && !(is_worker && was_stopped))
        program_row_note_ending(row, wait_status);
}

static void take_gain(struct tracked_process *process)
{
    struct program_link *link = &process->program;
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        link->uncredited[figure] += counters_figure(&process->gain, figure).value;
}

static int64_t own_gain_us(const struct tracked_process *process)
{
    return max(0, process->last.own_cpu_us - process->program.own_cpu_us);
}

/* The kernel does not part a process's I/O from its children's, so that goes with the CPU time. */
static void credit_brief_programs(struct program_scan *scan, struct tracked_process *process)
{
    struct program_link *link = &process->program;
    int64_t gain_us = link->uncredited[FIGURE_CPU], brief_us = gain_us - own_gain_us(process);
    if (brief_us < BRIEF_MIN_US || !link->row || !only_starts_programs(link->row))
        return;
    struct program_row *row = program_table_row(scan->programs, PROGRAM_BRIEF);
    program_row_note_span(row, scan->previous_ms, scan->now_ms);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        int64_t *gained = &link->uncredited[figure];
        int64_t amount = (int64_t)((double)*gained * (double)brief_us / (double)gain_us);
        if (amount > 0) {
            credit(scan, row, figure, amount);
            *gained -= amount;
        }
    }
}

/* An advance is repaid in the next scan or never: the child may have been an orphan. */
static void credit_gain(struct program_scan *scan, struct tracked_process *process)
{
    struct program_link *link = &process->program;
    credit_brief_programs(scan, process);
    link->own_cpu_us = process->last.own_cpu_us;
    for (enum figure figure = 0; link->row && figure < FIGURE_COUNT; figure++) {
        int64_t *amount = &link->uncredited[figure];
        if (*amount > 0 || counters_figure(&process->gain, figure).known)
            credit(scan, link->row, figure, max(*amount, 0));
        if (*amount > 0 || !link->has_advanced)
            *amount = 0;
    }
    link->has_advanced = false;
}

/* Returns how long it has waited for a CPU since the last time. */
static int64_t note_waiting(struct tracked_process *process)
{
    struct program_link *link = &process->program;
    maybe_int wait_us = threads_read_wait_us(process->pid, process->last.threads, &link->row->cpus);
    if (!wait_us.known)
        return 0;
    int64_t gain_us = max(0, wait_us.value - link->cpu_wait_us);
    maybe_int *total = &link->row->usage.cpu_wait_us;
    *total = known_int(total->value + gain_us);
    link->cpu_wait_us = wait_us.value;
    return gain_us;
}

static void follow_living(struct program_scan *scan, struct tracked_process *process)
{
    struct program_row *row = process->program.row;
    int64_t from_ms = max(birth_ms(scan, process), scan->previous_ms);
    if (process->is_new && scan->is_resumed && birth_ms(scan, process) < scan->previous_ms) {
        process->gain = (struct counters){0};
        if (row && row->usage.processes.value > 1)
            row->usage.processes.value--;
    }
    take_gain(process);
    int64_t cpu_us = counters_figure(&process->gain, FIGURE_CPU).value;
    if (row && cpu_us > 0 && only_starts_programs(row))
        cpu_us = min(cpu_us, own_gain_us(process));
    process->program.busy_permille = cpu_us / max(1, scan->now_ms - from_ms);
    if (!row)
        return;
    program_row_note_span(row, from_ms, scan->now_ms);
    if (!row->threads && !row->usage.threads_peak.known)
        process_read_limits(&row->usage, process->pid);
    row->threads += process->last.threads;
    row->heap_bytes += process->last.memory.heap;
    row->shared_bytes = max(row->shared_bytes, process->last.memory.shared);
    raise_peak(row, process->peak.working_bytes);
    if (cpu_us > 0)
        process->program.busy_permille += note_waiting(process) / max(1, scan->now_ms - from_ms);
}

/* Without an exit record, a process is taken to have stayed as busy as it wanted to be, as far as
 * there is CPU time that nothing else explains. Its reaper's other gains go with the CPU time. */
static void move_last_interval(struct program_scan *scan, const struct tracked_process *process,
                               struct tracked_process *reaper, int64_t *orphans_us)
{
    const struct program_link *link = &process->program;
    const struct exit_record *record = &link->record;
    int64_t reaped_us = reaper ? max(0, reaper->program.uncredited[FIGURE_CPU]) : 0;
    int64_t cpu_us = record->cpu_us - process->last.own_cpu_us;
    if (!record->pid)
        cpu_us = min(link->busy_permille * (scan->now_ms - scan->previous_ms),
                     reaped_us + max(0, *orphans_us));
    *orphans_us -= max(0, cpu_us - reaped_us);
    move(scan, reaper, link->row, FIGURE_CPU, cpu_us);

    if (record->pid && !record->had_threads) {
        const struct counters *last = &process->last.counters;
        move(scan, reaper, link->row, FIGURE_READ,
             record->read_bytes - counters_figure(last, FIGURE_READ).value);
        move(scan, reaper, link->row, FIGURE_WRITE,
             record->write_bytes - counters_figure(last, FIGURE_WRITE).value);
        return;
    }
    double share = cpu_us >= reaped_us ? 1 : (double)max(cpu_us, 0) / (double)max(reaped_us, 1);
    for (enum figure figure = 0; reaper && figure < FIGURE_COUNT; figure++) {
        int64_t gained = reaper->program.uncredited[figure];
        if (figure != FIGURE_CPU && gained > 0)
            move(scan, reaper, link->row, figure, (int64_t)(share * (double)gained));
    }
}

/* The kernel cuts a name short, and a scan may have read all of it from another process. */
static struct program_row *row_by_kernels_name(const struct program_scan *scan, const char *name)
{
    const struct program_table *table = scan->programs;
    for (size_t i = 0; strlen(name) == PROCESS_NAME_SIZE - 1 && i < table->count; i++)
        if (after_prefix(table->rows[i].usage.name, name) &&
            !strchr(table->rows[i].usage.name, ' '))
            return program_table_row(scan->programs, table->rows[i].usage.name);
    return program_table_row(scan->programs, program_name_from(name).text);
}

static struct program_row *add_unseen(struct program_scan *scan, const char *base_name,
                                      int64_t lifetime_ms)
{
    struct program_row *row = row_by_kernels_name(scan, base_name);
    row->usage.processes = known_int(row->usage.processes.value + 1);
    int64_t from_ms = max(scan->previous_ms, scan->unchanged_ms - lifetime_ms);
    program_row_note_span(row, from_ms, min(from_ms + lifetime_ms, scan->now_ms));
    return row;
}

static maybe_int wait_status_of(const struct tracked_process *process)
{
    if (process->last.wait_status.known)
        return process->last.wait_status;
    if (process->program.record.pid)
        return known_int(process->program.record.wait_status);
    return exit_watch_status(&process->program.watch);
}

/* A process that ended before a scan named it has a name in its exit record, or is a task. */
static struct program_row *row_for_unnamed(struct program_scan *scan,
                                           const struct tracked_process *process)
{
    const struct exit_record *record = &process->program.record;
    if (!scan->command)
        return NULL;
    if (record->pid && !record->is_fork)
        return add_unseen(scan, record->name, record->lifetime_us / 1000);
    return process->is_task ? add_unseen(scan, scan->command, scan->now_ms - scan->previous_ms)
                            : NULL;
}

static void follow_gone(struct program_scan *scan, struct tracked_process *process,
                        int64_t *orphans_us)
{
    struct program_link *link = &process->program;
    const struct exit_record *record = &link->record;
    struct tracked_process *reaper = process_table_reaper(scan->processes, process);
    if (!link->row)
        link->row = row_for_unnamed(scan, process);
    if (!link->row) {
        for (enum figure figure = 0; reaper && figure < FIGURE_COUNT; figure++)
            reaper->program.uncredited[figure] += link->uncredited[figure];
        return;
    }
    int64_t end_ms = process->is_task ? scan->now_ms : scan->unchanged_ms;
    if (record->pid && process->is_seen)
        end_ms = min(scan->now_ms, birth_ms(scan, process) + record->lifetime_us / 1000);
    program_row_note_span(link->row, end_ms, end_ms);
    if (record->pid)
        raise_peak(link->row, record->high_water_bytes - process->last.memory.mapped);
    process->last.wait_status = wait_status_of(process);
    const struct tracked_process *parent =
        process_table_find(scan->processes, process->last.parent);
    bool is_worker = !process->is_task && parent && parent->program.row == link->row;
    /* After a suspension, its birth seems earlier on the job's clock than it was. */
    int64_t first_ms = link->row ? link->row->usage.start_s.value * 1000 : 0;
    int64_t from_ms = process->is_seen ? max(first_ms, birth_ms(scan, process)) : end_ms;
    struct invocation ended = {process->last.wait_status,
                               has_only_shells_above(scan, process->last.parent),
                               link->arguments,
                               from_ms,
                               end_ms,
                               max(0, end_ms - from_ms)};
    note_ending(scan, link->row, &ended, is_worker);
    credit_gain(scan, process);
    move_last_interval(scan, process, reaper, orphans_us);
    /* The rest of what slurmstepd has reaped was done below this task. */
    if (process->is_task || process->last.parent == scan->processes->stepd.pid)
        scan->processes->stepd.program.row = link->row;
}

static struct tracked_process *tracked_ancestor(const struct program_scan *scan,
                                                const struct exit_record *record)
{
    for (int depth = 0; record && depth < MAX_UNSEEN_ANCESTORS; depth++) {
        struct tracked_process *parent = process_table_find(scan->processes, record->parent);
        if (parent)
            return parent;
        record = exit_batch_find(scan->exits, record->parent);
    }
    return NULL;
}

/* A record names no cgroup, so only descent shows that it is the step's. That of a thread looks
 * like that of a fork, and both stay with their program. */
static void take_record(struct program_scan *scan, struct exit_record *record)
{
    struct tracked_process *process = process_table_find(scan->processes, record->pid);
    if (process) {
        process->program.record = *record;
        process->last.parent = process->is_seen ? process->last.parent : record->parent;
        record->is_used = true;
        return;
    }
    struct tracked_process *ancestor = record->is_fork ? NULL : tracked_ancestor(scan, record);
    if (!ancestor)
        return;
    record->is_used = true;
    struct tracked_process *reaper = process_table_reaper(scan->processes, ancestor);
    struct program_row *row = add_unseen(scan, record->name, record->lifetime_us / 1000);
    raise_peak(row, record->high_water_bytes);
    record->awaits_ending = true;
    move(scan, reaper, row, FIGURE_CPU, record->cpu_us);
    move(scan, reaper, row, FIGURE_READ, record->read_bytes);
    move(scan, reaper, row, FIGURE_WRITE, record->write_bytes);
}

/* Records come in the order of their ids, and have no times but their lengths. */
static void note_unseen_ending(struct program_scan *scan, struct exit_record *record)
{
    const struct exit_record *parent = exit_batch_find(scan->exits, record->parent);
    const struct tracked_process *ancestor = tracked_ancestor(scan, record);
    bool is_worker = parent ? text_is(parent->name, record->name)
                            : ancestor && text_is(ancestor->last.name, record->name);
    struct invocation ended = {known_int(record->wait_status),
                               has_only_shells_above(scan, record->parent), .from_ms = scan->now_ms,
                               .to_ms = scan->now_ms, .length_ms = record->lifetime_us / 1000};
    note_ending(scan, row_by_kernels_name(scan, record->name), &ended, is_worker);
    record->awaits_ending = false;
}

/* The CPU time of the step that no process has gained: that of orphans. */
static int64_t orphans_cpu_us(const struct program_scan *scan)
{
    const struct process_table *processes = scan->processes;
    int64_t left_us = scan->uncredited_us - max(0, processes->stepd.program.uncredited[FIGURE_CPU]);
    for (size_t i = 0; i < processes->count; i++)
        left_us -= max(0, processes->processes[i].program.uncredited[FIGURE_CPU]);
    return left_us;
}

void program_scan_apply(struct program_scan *scan)
{
    struct process_table *processes = scan->processes;
    struct tracked_process *all = processes->processes, *stepd = &processes->stepd;
    program_scan_name(scan);
    for (size_t i = 0; i < processes->count; i++) {
        if (all[i].program.row)
            program_table_keep(scan->programs, all[i].program.row);
        if (all[i].is_seen && !all[i].is_gone)
            follow_living(scan, &all[i]);
    }
    if (stepd->program.row)
        program_table_keep(scan->programs, stepd->program.row);
    if (!scan->is_resumed)
        take_gain(stepd);

    for (size_t i = 0; i < scan->exits->count; i++)
        if (!scan->exits->records[i].is_used)
            take_record(scan, &scan->exits->records[i]);
    /* Children come first, so that a shell that waited for them takes none of their work. */
    int64_t orphans_us = orphans_cpu_us(scan);
    for (size_t i = processes->count; i-- > 0;)
        if (all[i].is_gone)
            follow_gone(scan, &all[i], &orphans_us);
    /* What no scan saw began after those, and may have been their retry. */
    for (size_t i = 0; i < scan->exits->count; i++)
        if (scan->exits->records[i].awaits_ending)
            note_unseen_ending(scan, &scan->exits->records[i]);

    for (size_t i = 0; i < processes->count; i++)
        if (!all[i].is_gone)
            credit_gain(scan, &all[i]);
    credit_gain(scan, stepd);
}

static bool is_likelier_victim(const struct tracked_process *a, const struct tracked_process *b)
{
    if (!b || a->is_gone != b->is_gone)
        return !b || a->is_gone;
    return a->last.memory.high_water > b->last.memory.high_water;
}

/* With neither the log nor an exit status, the victim is the largest process that has vanished, if
 * that held a fair part of the limit. */
struct program_row *program_scan_victim(const struct program_scan *scan, const char *logged_name,
                                        maybe_int limit_bytes)
{
    if (!logged_name && scan->killed)
        return scan->killed;
    const struct tracked_process *victim = NULL;
    for (size_t i = 0; i < scan->processes->count; i++) {
        const struct tracked_process *process = &scan->processes->processes[i];
        bool has_vanished = process->is_gone && !process->last.wait_status.known &&
                            process->last.memory.high_water >= int_or(limit_bytes, INT64_MAX) / 4;
        bool fits = logged_name ? text_is(process->last.name, logged_name) : has_vanished;
        if (fits && process->program.row && is_likelier_victim(process, victim))
            victim = process;
    }
    if (victim || !logged_name)
        return victim ? victim->program.row : NULL;
    struct program_row *row = row_by_kernels_name(scan, logged_name);
    row->usage.processes = maybe_max(row->usage.processes, known_int(1));
    program_row_note_span(row, scan->unchanged_ms, scan->now_ms);
    return row;
}
