/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a meter's state into the figures of a snapshot. */
#include <stdlib.h>

#include "plugin/root/measure/meter.h"

/* The extern step holds a sleeping process, and is worth a row only if somebody logged in. */
#define EXTERN_ROW_CPU_US (USEC_PER_SEC / 10)

static bool matters_more(const struct step_usage *a, const struct step_usage *b)
{
    if ((a->oom_kills.value > 0) != (b->oom_kills.value > 0))
        return a->oom_kills.value > 0;
    return a->cpu_us.value > b->cpu_us.value;
}

static const struct step_usage *first_error(const struct step_sums *sums)
{
    for (size_t i = 0; i < sums->row_count; i++)
        if (step_has_erred(&sums->rows[i]))
            return &sums->rows[i];
    return NULL;
}

/* One step that failed always stays. More could push out those that the advice rests on. */
static void add_row(struct step_sums *sums, const struct step_usage *row)
{
    if (sums->row_count < METER_MAX_ROWS) {
        sums->rows[sums->row_count++] = *row;
        return;
    }
    const struct step_usage *error = first_error(sums);
    struct step_usage *slightest = &sums->rows[error == sums->rows ? 1 : 0];
    for (size_t i = 0; i < METER_MAX_ROWS; i++)
        if (&sums->rows[i] != error && matters_more(slightest, &sums->rows[i]))
            slightest = &sums->rows[i];
    if (matters_more(row, slightest) || (!error && step_has_erred(row)))
        *slightest = *row;
}

/* CPU time is exact, but its two parts are sampled at each tick, and may be as old as the last
 * scan. They give only the proportion. */
static void divide_cpu_time(struct step_usage *row)
{
    if (!row->cpu_us.known || !row->cpu_user_us.known || !row->cpu_system_us.known)
        return;
    double sampled_us = (double)max(1, row->cpu_user_us.value + row->cpu_system_us.value);
    double system_share = (double)row->cpu_system_us.value / sampled_us;
    row->cpu_system_us.value = (int64_t)(system_share * (double)row->cpu_us.value);
    row->cpu_user_us.value = row->cpu_us.value - row->cpu_system_us.value;
}

void step_sums_add(struct step_sums *sums, const struct step *step, int64_t now)
{
    struct step_usage row = step->state.usage;
    row.start_s = known_int(step->state.begun_ms / 1000);
    row.elapsed_s = known_int(max(0, now - step->state.begun_ms + 500) / 1000);
    row.mem_peak_bytes = step->state.memory.working_peak;
    divide_cpu_time(&row);
    if (!step->state.final)
        row.exit_code = row.exit_signal = UNKNOWN_INT;
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (figure_table[figure].aggregation == AGGREGATE_COUNTER)
            sums->figures[figure] = maybe_add(sums->figures[figure], row.figures[figure]);
    sums->cached_bytes += step->state.cached_bytes;
    if (step_is_extern(step) && row.cpu_us.value < EXTERN_ROW_CPU_US && !row.oom_kills.value)
        return;
    sums->cpu_source = (enum source)max(sums->cpu_source, step->state.cpu_source);
    sums->mem_source = (enum source)max(sums->mem_source, step->state.mem_source);
    add_row(sums, &row);
}

static int by_start(const void *left, const void *right)
{
    const struct step_usage *a = left, *b = right;
    if (a->start_s.value != b->start_s.value)
        return compare_numbers(a->start_s.value, b->start_s.value);
    bool a_is_named = *a->id > '9', b_is_named = *b->id > '9';
    return a_is_named != b_is_named ? b_is_named - a_is_named : strverscmp(a->id, b->id);
}

static void report_idle(struct node_usage *usage)
{
    usage->cpu_source = usage->mem_source = usage->io_source = SOURCE_NO_STEPS;
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        usage->figures[figure] = known_int(0);
}

/* Such a step may already be at work, with the news still on its way. */
static bool awaits_a_task(const struct meter *meter)
{
    for (size_t i = 0; i < meter->step_count; i++)
        if (!step_is_extern(&meter->steps[i]) && !meter->steps[i].state.tasks_started)
            return true;
    return false;
}

/* After a gap, a figure is a lower bound, and a lower bound of zero says nothing. */
static void forget_zeros(struct node_usage *usage)
{
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (!usage->figures[figure].value)
            usage->figures[figure] = UNKNOWN_INT;
}

/* A checksum would let a reader test guesses at the arguments, so a step is given the place of the
 * first one that had the same. */
static void number_commands(struct step_usage steps[], size_t count)
{
    for (size_t i = count; i-- > 0;) {
        size_t first = 0;
        while (int_or(steps[first].command_id, -1) != int_or(steps[i].command_id, -1))
            first++;
        steps[i].command_id.value = (int64_t)first;
    }
}

maybe_int meter_memory_now(const struct meter *meter)
{
    const struct memory_track *memory = &meter->state.memory;
    if (!meter->step_count)
        return known_int(0);
    return memory->working_peak.known ? known_int(memory_kinds_sum(&memory->latest)) : UNKNOWN_INT;
}

void meter_report_moment(const struct meter *meter, struct node_usage *usage)
{
    const struct timeline_track *timeline = &meter->state.timeline;
    usage->measured_ms = known_int(meter->state.sampled_at);
    usage->mem_now_bytes = meter_memory_now(meter);
    if (!timeline->known[SERIES_GPU])
        return;
    usage->gpu_busy_ms = known_int(timeline_track_total(timeline, SERIES_GPU) / 1000);
    for (size_t point = 0; point < TIMELINE_MAX_POINTS; point++)
        usage->gpu_watched_ms =
            maybe_add(usage->gpu_watched_ms, known_int(timeline->gpu_watched_ms[point]));
}

void meter_report(const struct meter *meter, struct node_usage *usage, struct arena *arena)
{
    const struct meter_state *state = &meter->state;
    struct step_sums *sums = arena_alloc(arena, 1, sizeof *sums);
    if (!sums)
        return;
    *sums = state->ended;
    for (size_t i = 0; i < meter->step_count; i++)
        step_sums_add(sums, &meter->steps[i], state->sampled_at);
    usage->gap = state->gap;
    qsort(sums->rows, sums->row_count, sizeof *sums->rows, by_start);
    number_commands(sums->rows, sums->row_count);
    usage->steps = sums->rows;
    usage->step_count = sums->row_count;
    usage->steps_run = known_int(state->steps_run);
    if (state->suspended_ms)
        usage->suspended_s = known_int((state->suspended_ms + 500) / 1000);
    if (state->stops_early)
        usage->stops_early = known_int(1);
    if (sums->cpu_source == SOURCE_NONE && state->gap == GAP_NONE && !awaits_a_task(meter)) {
        report_idle(usage);
        return;
    }
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        usage->figures[figure] = maybe_add(sums->figures[figure], state->job_figures[figure]);
    memory_track_report(&state->memory, usage->figures);
    if (state->gap != GAP_NONE)
        forget_zeros(usage);
    if (!usage_is_measured(usage))
        return;
    usage->cpu_source = sums->cpu_source;
    usage->mem_source = sums->mem_source;
    usage->io_source = sums->read_bytes.known ? SOURCE_PROC : SOURCE_NONE;
    program_table_report(&state->programs, usage, arena);
    profile_tally_report(&state->profile, usage, arena);
    usage->timeline = timeline_track_report(&state->timeline, arena);
}
