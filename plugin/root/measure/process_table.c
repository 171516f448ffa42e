/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/process_table.h"

#include <stdlib.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/base.h"

_Static_assert(MAX_TRACKED_PROCESSES < UINT16_MAX, "a bucket holds an index plus 1");

void process_table_open(struct process_table *table, pid_t stepd, int64_t stepd_birth_us,
                        const struct counters *baseline)
{
    *table = (struct process_table){
        .stepd = {.pid = stepd, .last = {.birth_us = stepd_birth_us, .counters = *baseline}}};
}

void process_table_close(struct process_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        exit_watch_close(&table->processes[i].program.watch);
    free(table->processes);
    *table = (struct process_table){0};
}

static uint16_t *bucket_of(struct process_table *table, pid_t pid)
{
    return &table->buckets[(uint32_t)pid % PROCESS_BUCKETS];
}

struct tracked_process *process_table_find(struct process_table *table, pid_t pid)
{
    for (size_t at = *bucket_of(table, pid); at; at = table->processes[at - 1].next_in_bucket)
        if (table->processes[at - 1].pid == pid)
            return &table->processes[at - 1];
    return pid == table->stepd.pid ? &table->stepd : NULL;
}

static void index_process(struct process_table *table, size_t index)
{
    uint16_t *bucket = bucket_of(table, table->processes[index].pid);
    table->processes[index].next_in_bucket = *bucket;
    *bucket = (uint16_t)(index + 1);
}

static bool make_room(struct process_table *table)
{
    if (table->count < table->capacity)
        return true;
    size_t capacity = (size_t)min(2 * (int64_t)table->capacity + 2, MAX_TRACKED_PROCESSES);
    struct tracked_process *larger =
        capacity > table->count ? reallocarray(table->processes, capacity, sizeof *larger) : NULL;
    if (!larger)
        return false;
    table->processes = larger;
    table->capacity = capacity;
    return true;
}

void process_table_add(void *context, int64_t pid)
{
    struct process_table *table = context;
    if (pid <= 0 || process_table_find(table, (pid_t)pid))
        return;
    if (!make_room(table)) {
        table->has_overflowed = true;
        return;
    }
    table->processes[table->count] = (struct tracked_process){.pid = (pid_t)pid};
    index_process(table, table->count++);
}

void process_table_prune(struct process_table *table)
{
    size_t kept = 0;
    memset(table->buckets, 0, sizeof table->buckets);
    for (size_t i = 0; i < table->count; i++) {
        if (table->processes[i].is_gone) {
            exit_watch_close(&table->processes[i].program.watch);
            continue;
        }
        if (kept != i)
            table->processes[kept] = table->processes[i];
        index_process(table, kept++);
    }
    table->count = kept;
}

struct tracked_process *process_table_reaper(struct process_table *table,
                                             struct tracked_process *process)
{
    for (size_t depth = 0; process && process->is_gone && depth <= table->count; depth++)
        process = process_table_find(table, process->last.parent);
    return process && !process->is_gone ? process : NULL;
}

static void accumulate(struct process_table *table, struct tracked_process *process)
{
    for (size_t i = 0; i < MAX_COUNTERS; i++) {
        int64_t gain = max(0, process->gain.of[i] - process->counted_earlier.of[i]);
        process->gain.of[i] = max(0, gain - process->already_counted.of[i]);
        process->counted_earlier.of[i] = max(0, process->already_counted.of[i] - gain);
        process->already_counted.of[i] = 0;
        table->total.of[i] += process->gain.of[i];
    }
    table->total.known |= process->gain.known;
}

void process_table_settle(struct process_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        struct tracked_process *process = &table->processes[i];
        struct tracked_process *reaper =
            process->is_gone ? process_table_reaper(table, process) : NULL;
        for (size_t j = 0; reaper && j < MAX_COUNTERS; j++)
            reaper->already_counted.of[j] +=
                process->last.counters.of[j] + process->counted_earlier.of[j];
    }
    for (size_t i = 0; i < table->count; i++)
        if (!table->processes[i].is_gone)
            accumulate(table, &table->processes[i]);
    accumulate(table, &table->stepd);
}

/* Raises the counters in `last` to those of `now`. */
static void note_gain(struct tracked_process *process, const struct counters *now)
{
    struct counters *last = &process->last.counters;
    for (size_t i = 0; i < MAX_COUNTERS; i++) {
        process->gain.of[i] = max(0, now->of[i] - last->of[i]);
        last->of[i] += process->gain.of[i];
    }
    process->gain.known = last->known = now->known;
}

static int64_t working_bytes(const struct process *process)
{
    return process->memory.heap + process->memory.shared;
}

/* A new process may have had all its parent's pages, without a fault. */
static void note_peak(struct process_table *table, struct tracked_process *process,
                      const struct process *now, int64_t huge_fault_bytes)
{
    const struct process *before = &process->last;
    if (now->memory.high_water <= before->memory.high_water && now->image == before->image)
        return;
    int64_t held = max(working_bytes(before), working_bytes(now));
    const struct tracked_process *parent = process_table_find(table, now->parent);
    if (process->is_new && parent && parent->last.image == now->image)
        held = max(held, parent->last.memory.high_water);
    int64_t faulted = counters_faulted_bytes(&process->gain) + huge_fault_bytes;
    process->peak = high_water_split(
        now->memory.high_water, max(before->memory.mapped, now->memory.mapped), held + faulted);
}

static void read_process(struct process_table *table, struct tracked_process *process,
                         int64_t huge_fault_bytes)
{
    struct process now = process->last;
    enum process_result result = process_read_brief(&now, process->pid);
    if (result == PROCESS_READ && process->is_seen && now.birth_us != process->last.birth_us)
        result = PROCESS_GONE;
    if (result == PROCESS_READ)
        result = process_read_rest(&now, process->pid);
    process->gain = (struct counters){0};
    process->peak = (struct high_water){0};
    process->is_gone = result == PROCESS_GONE;
    process->is_new = result == PROCESS_READ && !process->is_seen;
    table->has_unreadable |= result == PROCESS_UNREADABLE;
    if (result != PROCESS_READ)
        return;
    note_gain(process, &now.counters);
    note_peak(table, process, &now, huge_fault_bytes);
    now.counters = process->last.counters;
    process->last = now;
    process->is_seen = true;
}

/* slurmstepd is costly to read, and has news only when it has reaped a task. */
static bool stepd_has_news(const struct process_table *table)
{
    for (size_t i = 0; i < MAX_COUNTERS; i++)
        if (table->stepd.counted_earlier.of[i] > 0)
            return true;
    for (size_t i = 0; i < table->count; i++) {
        const struct tracked_process *process = &table->processes[i];
        bool may_be_its_child = !process->is_seen || process->last.parent == table->stepd.pid;
        if (may_be_its_child && !process_exists(process->pid))
            return true;
    }
    return false;
}

static bool read_stepd(struct process_table *table, bool always)
{
    struct tracked_process *stepd = &table->stepd;
    struct counters reaped;
    stepd->gain = (struct counters){0};
    if (!always && !stepd_has_news(table))
        return process_exists(stepd->pid);
    if (!process_read_reaped(&reaped, stepd->pid, stepd->last.birth_us))
        return false;
    note_gain(stepd, &reaped);
    return true;
}

static struct memory_sums sum_memory(const struct process_table *table)
{
    struct memory_sums sums = {0};
    for (size_t i = 0; i < table->count; i++) {
        const struct tracked_process *process = &table->processes[i];
        const struct process_memory *memory = &process->last.memory;
        sums.max_working = max(sums.max_working, working_bytes(&process->last));
        if (process->is_gone)
            continue;
        sums.heap += memory->heap;
        sums.kernel += memory->kernel;
        sums.shared = max(sums.shared, memory->shared);
        sums.peak.working_bytes = max(sums.peak.working_bytes, process->peak.working_bytes);
        sums.peak.mapped_bytes =
            max(sums.peak.mapped_bytes, max(process->peak.mapped_bytes, memory->mapped));
    }
    return sums;
}

/* Parents are read before their children, so a child that is reaped during the scan is never
 * counted both in itself and in its parent. */
bool process_table_scan(struct process_table *table, struct process_scan scan,
                        struct memory_sums *memory)
{
    int64_t held_before = sum_memory(table).max_working;
    int64_t faulted_before = counters_faulted_bytes(&table->total);
    bool stepd_lives = read_stepd(table, scan.reads_stepd);
    for (size_t i = 0; i < table->count; i++) {
        read_process(table, &table->processes[i], scan.huge_fault_bytes);
        if (scan.follows_children && !table->processes[i].is_gone)
            process_each_child(table->processes[i].pid, process_table_add, table);
    }
    process_table_settle(table);
    *memory = sum_memory(table);
    int64_t faulted = counters_faulted_bytes(&table->total) - faulted_before;
    memory->max_working = max(memory->max_working, held_before + faulted + scan.huge_fault_bytes);
    return stepd_lives;
}

struct high_water high_water_split(int64_t mark_bytes, int64_t mapped_bytes,
                                   int64_t max_working_bytes)
{
    int64_t working = max(0, mark_bytes - mapped_bytes);
    int64_t pages_mapped = BYTES_MAPPED_BY_A_FAULT / pages_to_bytes(1);
    if (working > max_working_bytes) {
        /* The excess was a file, so some of the faults went to mapping it. */
        int64_t excess = working - max_working_bytes;
        working = max(0, max_working_bytes - (pages_mapped > 1 ? excess / (pages_mapped - 1) : 0));
    }
    return (struct high_water){working, mark_bytes - working};
}
