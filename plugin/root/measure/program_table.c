/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/program_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "shared/core/slurm/exit_status.h"
#include "shared/core/util/base.h"

/* What makes a row worth as much as a second of CPU time. */
#define NOTABLE_SECONDS 2
#define NOTABLE_BYTES (100 * MIB)
/* /proc rounds times down to a tick, so this much CPU time is missing from any table. */
#define ROUNDING_US (USEC_PER_SEC / 20)
/* It rounds down a process's start too. */
#define TICK_MS 20

static int64_t weight(const struct program_usage *program)
{
    if (program_was_killed(program))
        return INT64_MAX / 2 + program->cpu_us.value;
    bool lasted = program->end_s.value - program->start_s.value >= NOTABLE_SECONDS;
    bool is_evidence = program->script_failures.value || program->leftover;
    return program->cpu_us.value + (lasted + is_evidence) * USEC_PER_SEC +
           program->mem_peak_bytes.value / (NOTABLE_BYTES / USEC_PER_SEC);
}

static void note_span(struct program_usage *program, maybe_int start_s, maybe_int end_s)
{
    if (start_s.known && start_s.value < int_or(program->start_s, INT64_MAX))
        program->start_s = start_s;
    program->end_s = maybe_max(program->end_s, end_s);
}

static void absorb(struct program_usage *others, const struct program_usage *program)
{
    note_span(others, program->start_s, program->end_s);
    others->processes = maybe_add(others->processes, program->processes);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        maybe_int *total = &others->figures[figure];
        if (figure_table[figure].aggregation == AGGREGATE_COUNTER)
            *total = maybe_add(*total, program->figures[figure]);
        else
            *total = maybe_max(*total, program->figures[figure]);
    }
}

static struct program_row *vacate_row(struct program_table *table)
{
    if (table->count < PROGRAM_TABLE_ROWS)
        return &table->rows[table->count++];
    struct program_row *slightest = NULL;
    for (struct program_row *row = table->rows; row < table->rows + table->count; row++) {
        bool is_kept = row->round >= table->round - 1;
        if (!is_kept && (!slightest || weight(&row->usage) < weight(&slightest->usage)))
            slightest = row;
    }
    if (slightest)
        absorb(&table->others.usage, &slightest->usage);
    return slightest;
}

void program_table_keep(const struct program_table *table, struct program_row *row)
{
    row->round = table->round;
}

struct program_row *program_table_row(struct program_table *table, const char *name)
{
    struct program_row *row = table->rows;
    while (row < table->rows + table->count && !text_is(row->usage.name, name))
        row++;
    if (row == table->rows + table->count) {
        row = *name ? vacate_row(table) : NULL;
        if (!row)
            return &table->others;
        *row = (struct program_row){.usage.cpu_us = known_int(0)};
        snprintf(row->usage.name, sizeof row->usage.name, "%s", name);
    }
    program_table_keep(table, row);
    return row;
}

/* A program may bind itself after a slow start. So the CPUs that it had are forgotten for as long
 * as no more than about one of its threads has been ready to run. */
static void note_cpus(struct program_row *row, bool ends_round)
{
    struct program_usage *usage = &row->usage;
    int64_t span_us = (usage->end_s.value - usage->start_s.value + 1) * USEC_PER_SEC;
    bool is_serial =
        ends_round && usage->cpu_us.value + usage->cpu_wait_us.value <= span_us * 5 / 4;
    if (CPU_COUNT(&row->cpus))
        usage->cpus_allowed = known_int(CPU_COUNT(&row->cpus));
    if (is_serial)
        CPU_ZERO(&row->cpus);
}

void program_table_end_scan(struct program_table *table, bool ends_round)
{
    for (struct program_row *row = table->rows; row < table->rows + table->count; row++) {
        struct program_usage *usage = &row->usage;
        if (ends_round)
            usage->mem_now_bytes =
                row->threads ? known_int(row->heap_bytes + row->shared_bytes) : UNKNOWN_INT;
        if (!row->threads)
            continue;
        usage->threads_peak = maybe_max(usage->threads_peak, known_int(row->threads));
        usage->mem_peak_bytes =
            maybe_max(usage->mem_peak_bytes, known_int(row->heap_bytes + row->shared_bytes));
        note_cpus(row, ends_round);
        row->threads = row->heap_bytes = row->shared_bytes = 0;
    }
    table->others.threads = table->others.heap_bytes = 0;
    table->round += ends_round;
}

void program_row_note_span(struct program_row *row, int64_t from_ms, int64_t to_ms)
{
    from_ms = max(from_ms, 0);
    note_span(&row->usage, known_int(from_ms / 1000), known_int(max(from_ms, to_ms) / 1000));
}

void program_row_note_ending(struct program_row *row, int wait_status)
{
    bool signalled = WIFSIGNALED(wait_status);
    program_keep_worse_ending(&row->usage, known_int(signalled ? 0 : WEXITSTATUS(wait_status)),
                              known_int(signalled ? WTERMSIG(wait_status) : 0));
}

static void add(maybe_int *count, int64_t amount)
{
    *count = (maybe_int){count->value + amount, count->value + amount > 0};
}

/* A success makes good the failures before it that had its arguments. Where those differ or are
 * unknown, it does so only as the program's one success, which is how a loop of tries ends. */
static void note_scripts_invocation(struct program_row *row, const struct invocation *invocation,
                                    bool has_failed)
{
    struct program_usage *usage = &row->usage;
    bool is_same = invocation->arguments && invocation->arguments == row->failed_arguments;
    bool follows = invocation->from_ms + TICK_MS >= row->failed_until_ms;
    add(&usage->script_failures, row->excused);
    row->excused = 0;
    if (has_failed) {
        add(&usage->script_failures, 1);
        add(&usage->script_failures_s, (invocation->length_ms + 500) / 1000);
        row->tries = is_same ? row->tries + 1 : 1;
        row->failed_until_ms = invocation->to_ms;
        row->failed_arguments = invocation->arguments;
    } else if (follows && is_same) {
        add(&usage->script_failures, -row->tries);
        row->tries = 0;
    } else if (follows && usage->invocations.value == usage->failures.value + 1) {
        row->excused = usage->script_failures.value;
        usage->script_failures = UNKNOWN_INT;
    }
}

void program_row_note_invocation(struct program_row *row, const struct invocation *invocation)
{
    struct program_usage *usage = &row->usage;
    int status = (int)invocation->wait_status.value;
    add(&usage->invocations, 1);
    usage->last_status = invocation->wait_status;
    usage->last_status.value =
        WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
    bool has_failed = status_is_own_error(usage->last_status.value);
    add(&usage->failures, has_failed);
    if (invocation->is_of_script)
        note_scripts_invocation(row, invocation, has_failed);
}

static int by_weight(const void *left, const void *right)
{
    return compare_numbers(weight(right), weight(left));
}

/* What no row explains goes to the others, unless it is only rounding. Rows that exceed the total,
 * as estimates can, shrink in proportion. */
static void match_cpu(struct program_usage rows[], size_t count, struct program_usage *others,
                      int64_t total_us)
{
    int64_t sum_us = others->cpu_us.value;
    for (size_t i = 0; i < count; i++)
        sum_us += rows[i].cpu_us.value;
    if (total_us - sum_us > max(ROUNDING_US, total_us / 100)) {
        others->cpu_us = known_int(others->cpu_us.value + total_us - sum_us);
        return;
    }
    double scale = sum_us ? (double)total_us / (double)sum_us : 0;
    others->cpu_us.value = (int64_t)((double)others->cpu_us.value * scale);
    int64_t left_us = total_us - others->cpu_us.value;
    struct program_usage *busiest = rows;
    for (size_t i = 0; i < count; i++) {
        rows[i].cpu_us = known_int((int64_t)((double)rows[i].cpu_us.value * scale));
        left_us -= rows[i].cpu_us.value;
        if (rows[i].cpu_us.value > busiest->cpu_us.value)
            busiest = &rows[i];
    }
    busiest->cpu_us.value = max(0, busiest->cpu_us.value + left_us);
}

void program_table_report(const struct program_table *table, struct node_usage *usage,
                          struct arena *arena)
{
    struct program_usage *rows =
        table->count ? arena_alloc(arena, table->count + 1, sizeof *rows) : NULL;
    if (!rows)
        return;
    struct program_usage others = {.name = PROGRAM_OTHERS};
    absorb(&others, &table->others.usage);
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++) {
        /* A row is left empty when its processes get a fuller name. */
        if (table->rows[i].usage.processes.value ||
            text_is(table->rows[i].usage.name, PROGRAM_BRIEF))
            rows[count++] = table->rows[i].usage;
        else
            absorb(&others, &table->rows[i].usage);
    }
    for (struct program_usage *row = rows; row < rows + count; row++)
        if (!int_or(row->exit_code, 0) && !int_or(row->exit_signal, 0))
            row->stack_limit_bytes = row->address_limit_bytes = row->cpu_limit_s = UNKNOWN_INT;
    qsort(rows, count, sizeof *rows, by_weight);
    while (count >= PROGRAM_REPORT_ROWS)
        absorb(&others, &rows[--count]);
    if (count && usage->cpu_us.known)
        match_cpu(rows, count, &others, usage->cpu_us.value);
    if (others.cpu_us.value || others.processes.value)
        rows[count++] = others;
    /* Processes that were forked share pages, which each of them counts. One that was seen only as
     * it died had given its memory back. */
    for (size_t i = 0; i < count; i++) {
        maybe_int *peak = &rows[i].mem_peak_bytes;
        peak->known &= peak->value > 0;
        peak->value = min(peak->value, int_or(usage->mem_peak_bytes, INT64_MAX));
        rows[i].largest_bytes.known &= peak->known && rows[i].processes.value > 1;
        rows[i].largest_bytes.value = min(rows[i].largest_bytes.value, peak->value);
    }
    usage->programs = rows;
    usage->program_count = count;
}
