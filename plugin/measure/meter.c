#include "plugin/measure/meter.h"

#include <stdio.h>
#include <stdlib.h>

#include "plugin/os/clock.h"
#include "plugin/os/sysfile.h"

/* A scan of the processes waits this many times as long as the last one took: longer where a
 * cgroup gives the memory, and only the I/O depends on it. */
#define SCAN_PATIENCE 8000
#define SCAN_PATIENCE_WITHOUT_CGROUP 1000
#define LONGEST_SCAN_GAP_MS 120000
/* A shorter sample says nothing of how many CPUs were busy. */
#define SHORTEST_PEAK_MS 500

static int64_t elapsed_ms(const struct meter *meter)
{
    return now_ms() - meter->state.origin_ms;
}

struct step *meter_adopt(struct meter *meter, const struct step_state *state)
{
    struct step *larger = meter->step_count < METER_MAX_STEPS
                              ? reallocarray(meter->steps, meter->step_count + 1, sizeof *larger)
                              : NULL;
    if (!larger) {
        meter_note_gap(meter, GAP_TOO_MANY_STEPS);
        return NULL;
    }
    meter->steps = larger;
    step_open(&larger[meter->step_count], state);
    return &larger[meter->step_count++];
}

void meter_free(struct meter *meter)
{
    for (size_t i = 0; i < meter->step_count; i++)
        step_close(&meter->steps[i]);
    free(meter->steps);
    meter->steps = NULL;
    meter->step_count = 0;
}

static struct step *meter_step(struct meter *meter, const char *id, maybe_int stepd,
                               maybe_int tasks)
{
    for (size_t i = 0; i < meter->step_count; i++)
        if (text_is(meter->steps[i].state.usage.id, id))
            return &meter->steps[i];
    if (!id || !stepd.known)
        return NULL;
    if (!meter->step_count)
        meter_sample(meter, false);
    struct step_state state = {.stepd = (pid_t)stepd.value, .begun_ms = elapsed_ms(meter)};
    snprintf(state.usage.id, sizeof state.usage.id, "%s", id);
    state.usage.tasks = tasks;
    struct step *step = meter_adopt(meter, &state);
    meter->state.steps_run += step && !step_is_extern(step);
    return step;
}

static struct counters totals(const struct meter *meter)
{
    const struct step_sums *ended = &meter->state.ended;
    struct counters sum = {
        {ended->cpu_us.value, ended->read_bytes.value, ended->write_bytes.value}};
    for (size_t i = 0; i < meter->step_count; i++) {
        const struct step_usage *usage = &meter->steps[i].state.usage;
        sum.of[COUNTER_CPU_US] += usage->cpu_us.value;
        sum.of[COUNTER_READ] += usage->read_bytes.value;
        sum.of[COUNTER_WRITE] += usage->write_bytes.value;
    }
    return sum;
}

static const struct cgroup_place *job_place(const struct meter *meter)
{
    for (size_t i = 0; i < meter->step_count; i++) {
        const struct step_state *state = &meter->steps[i].state;
        if (state->tasks_started && state->mem_source == state->place.version)
            return &state->place;
    }
    return NULL;
}

/* Between steps, Slurm may remove the job's cgroup, and its counters start again. */
static void read_stalls(struct meter_state *state, const struct cgroup_place *place)
{
    maybe_int inode = sysfile_inode(place->job_memory);
    if (place->version != SOURCE_CGROUP_V2 || !inode.known)
        return;
    for (enum stall stall = 0; stall < STALL_COUNT; stall++) {
        if ((ino_t)inode.value != state->job_cgroup)
            state->earlier_stalls[stall] = state->stalls[stall];
        maybe_int now = cgroup_reader_for(place)->stall_us(place->job_memory, stall);
        if (now.known)
            state->stalls[stall] = maybe_add(state->earlier_stalls[stall], now);
    }
    state->job_cgroup = (ino_t)inode.value;
}

static void retire(struct meter *meter, struct step *step, int64_t now)
{
    step_sums_add(&meter->state.ended, step, now);
    step_close(step);
    *step = meter->steps[--meter->step_count];
    if (!meter->step_count)
        meter->state.memory.last_kernel_peak = 0;
}

static void scan_all(struct meter *meter, bool thorough, const struct step *done, bool has_cgroup)
{
    int64_t started_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < meter->step_count; i++) {
        struct step *step = &meter->steps[i];
        if (step != done && !step->state.final)
            step_scan(step, thorough);
    }
    int64_t cost_us = clock_us(CLOCK_THREAD_CPUTIME_ID) - started_us, now = elapsed_ms(meter);
    int64_t gap = cost_us * (has_cgroup ? SCAN_PATIENCE : SCAN_PATIENCE_WITHOUT_CGROUP) / 1000;
    /* A young job is scanned more often, since it may be a short one. */
    meter->state.next_scan_at = now + min(min(gap, now / 4), LONGEST_SCAN_GAP_MS);
}

static int64_t track_memory(struct meter *meter, struct memory_reading reading, bool has_cgroup)
{
    struct memory_track *track = &meter->state.memory;
    int64_t before = track->working_peak.value;
    for (size_t i = 0; !has_cgroup && i < meter->step_count; i++)
        if (meter->steps[i].state.tasks_started && !meter->steps[i].state.final)
            reading.working =
                maybe_add(reading.working, known_int(meter->steps[i].state.working_bytes));
    struct counters sum = totals(meter);
    int64_t level = memory_track_add(track, &reading, sum.of[COUNTER_READ] + sum.of[COUNTER_WRITE]);
    for (size_t i = 0; i < meter->step_count; i++)
        if (meter->steps[i].state.memory.working_peak.known)
            memory_track_raise(track, meter->steps[i].state.memory.working_peak.value);
    return track->working_peak.value > before ? track->working_peak.value : level;
}

static void chart(struct meter *meter, int64_t memory, bool scanned)
{
    struct meter_state *state = &meter->state;
    struct counters sum = totals(meter);
    struct span span = {state->sampled_at, elapsed_ms(meter)};
    int64_t cpu_us = max(0, sum.of[COUNTER_CPU_US] - state->charted.of[COUNTER_CPU_US]);
    history_add(&state->history, SERIES_CPU, span, cpu_us);
    if (span.to - span.from >= SHORTEST_PEAK_MS)
        history_add(&state->history, SERIES_CPU_PEAK, span, cpu_us / (span.to - span.from));
    history_add(&state->history, SERIES_MEM_PEAK, span, memory);
    state->charted.of[COUNTER_CPU_US] = sum.of[COUNTER_CPU_US];
    state->sampled_at = span.to;
    if (!scanned)
        return;
    span.from = state->scanned_at;
    history_add(&state->history, SERIES_READ, span,
                sum.of[COUNTER_READ] - state->charted.of[COUNTER_READ]);
    history_add(&state->history, SERIES_WRITE, span,
                sum.of[COUNTER_WRITE] - state->charted.of[COUNTER_WRITE]);
    state->charted = sum;
    state->scanned_at = span.to;
}

/* `done` is a step that has just been read in full. */
static void sample(struct meter *meter, bool thorough, const struct step *done)
{
    struct meter_state *state = &meter->state;
    const struct cgroup_place *place = job_place(meter);
    struct memory_reading reading = {0};
    if (place)
        reading = cgroup_reader_for(place)->memory(place->job_memory);
    bool scan = thorough || !meter->step_count || elapsed_ms(meter) >= state->next_scan_at ||
                memory_track_has_jump(&state->memory, &reading);
    if (scan)
        scan_all(meter, thorough, done, place != NULL);
    if (place && (thorough || done))
        read_stalls(state, place);
    for (size_t i = 0; i < meter->step_count; i++)
        if (&meter->steps[i] != done)
            step_read_cpu(&meter->steps[i]);
    chart(meter, track_memory(meter, reading, place != NULL), scan || done);
}

void meter_sample(struct meter *meter, bool thorough)
{
    if (meter->step_count || !meter->state.stops_early)
        sample(meter, thorough, NULL);
}

size_t meter_drop_orphans(struct meter *meter, bool all)
{
    size_t unfinished = 0;
    for (size_t i = meter->step_count; i-- > 0;) {
        struct step *step = &meter->steps[i];
        if (!all && process_exists(step->state.stepd))
            continue;
        unfinished += !step->state.final && !step_is_extern(step);
        retire(meter, step, meter->state.sampled_at);
    }
    meter->state.stops_early |= unfinished > 0;
    return unfinished;
}

static void meter_conclude(struct meter *meter, struct step *step, maybe_int max_rss_kib)
{
    step->state.final = false;
    bool exact = step_scan(step, true);
    exact &= step_read_cpu(step);
    step_note_max_rss(step, max_rss_kib);
    sample(meter, false, step);
    step->state.final = exact;
}

/* The extern step has no task to end; what was adopted into it is known to the last sample. */
static void meter_retire(struct meter *meter, struct step *step)
{
    if (step->state.tasks_started && !step->state.final && !step_is_extern(step))
        meter_note_gap(meter, GAP_COUNTERS_GONE);
    retire(meter, step, elapsed_ms(meter));
}

void meter_note_gap(struct meter *meter, enum gap gap)
{
    if (meter->state.gap == GAP_NONE)
        meter->state.gap = gap;
}

void meter_step_began(struct meter *meter, const struct step_event *event)
{
    meter_step(meter, event->id, event->stepd_pid, event->tasks);
}

void meter_task_started(struct meter *meter, const struct step_event *event)
{
    struct step *step = meter_step(meter, event->id, event->stepd_pid, event->tasks);
    if (step && !step_start_task(step, event->job_id, event->task_pid))
        meter_note_gap(meter, GAP_RECORDER_LATE);
}

void meter_task_exited(struct meter *meter, const struct step_event *event)
{
    struct step *step = meter_step(meter, event->id, UNKNOWN_INT, event->tasks);
    if (!step)
        meter_note_gap(meter, GAP_RECORDER_LATE);
    else if (step_end_task(step, event->wait_status))
        meter_conclude(meter, step, event->max_rss_kib);
}

void meter_step_ended(struct meter *meter, const struct step_event *event)
{
    struct step *step = meter_step(meter, event->id, UNKNOWN_INT, event->tasks);
    if (step)
        meter_retire(meter, step);
}

void meter_finish(struct meter *meter)
{
    while (meter->step_count) {
        if (!step_is_extern(meter->steps) && !meter->steps->state.final)
            meter_conclude(meter, meter->steps, UNKNOWN_INT);
        meter_retire(meter, meter->steps);
    }
}
