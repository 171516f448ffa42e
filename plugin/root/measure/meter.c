/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/meter.h"

#include <stdlib.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/clock.h"

/* A scan of the processes waits this many times as long as the last one took: longer where a
 * cgroup gives the memory, and only the I/O depends on it. */
#define SCAN_PATIENCE 8000
#define SCAN_PATIENCE_WITHOUT_CGROUP 1000
#define LONGEST_SCAN_GAP_MS 120000
/* With no more processes than this, one that comes or goes is noticed at the next sample. */
#define FEW_PROCESSES 32
/* To list a cgroup's processes, the kernel goes through all their threads. */
#define FEW_THREADS 512
#define MANY_THREADS 4096
#define MIN_KERNEL_GROWTH (4 * MIB)
/* A shorter sample says nothing of how many CPUs were busy. */
#define SHORTEST_PEAK_MS 500
/* With more of a CPU than this, a job is not suspended. Some cgroups also count slurmstepd. */
#define SUSPENDED_MAX_PERMILLE 20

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
    program_watch_close(&meter->programs);
    profile_watch_close(&meter->profile);
}

static struct step *find_step(const struct meter *meter, const char *id)
{
    for (size_t i = 0; i < meter->step_count; i++)
        if (text_is(meter->steps[i].state.usage.id, id))
            return &meter->steps[i];
    return NULL;
}

static struct step *find_or_begin_step(struct meter *meter, const struct event *event)
{
    struct step *step = find_step(meter, event->step);
    if (step || !event->step || !event->stepd_pid.known)
        return step;
    if (!meter->step_count)
        meter_sample(meter, false);
    struct step_state state = step_state_from(event, elapsed_ms(meter));
    state.lists_programs = !meter->skips_programs;
    if (!state.stepd)
        meter_note_gap(meter, GAP_PID_NAMESPACE);
    step = meter_adopt(meter, &state);
    meter->state.steps_run += step && !step_is_extern(step);
    return step;
}

static int64_t total(const struct meter *meter, enum figure figure)
{
    int64_t sum = meter->state.ended.figures[figure].value;
    for (size_t i = 0; i < meter->step_count; i++)
        sum += meter->steps[i].state.usage.figures[figure].value;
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
static void read_job_figures(struct meter_state *state, const struct cgroup_place *place)
{
    maybe_int inode = sysfile_inode(place->job_memory), now[FIGURE_COUNT] = {{0}};
    if (!inode.known)
        return;
    if ((ino_t)inode.value != state->job_cgroup)
        memcpy(state->earlier_job_figures, state->job_figures, sizeof state->job_figures);
    state->job_cgroup = (ino_t)inode.value;
    cgroup_v2_read_stalls(place->job_memory, now);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (now[figure].known)
            state->job_figures[figure] = maybe_add(state->earlier_job_figures[figure], now[figure]);
}

static void retire(struct meter *meter, struct step *step, int64_t now)
{
    step_sums_add(&meter->state.ended, step, now);
    step_close(step);
    *step = meter->steps[--meter->step_count];
    if (!meter->step_count) {
        meter->state.memory.last_kernel_peak = 0;
        profile_watch_close(&meter->profile);
    }
}

/* False if its slurmstepd or its counter of CPU time is gone. */
static bool scan_step(struct meter *meter, struct step *step, bool thorough)
{
    bool is_whole = step_scan(step, thorough);
    is_whole &= step_read_cpu(step);
    int64_t now = elapsed_ms(meter);
    if (step->state.lists_programs && step->state.tasks_started)
        program_watch_step(&meter->programs, &meter->state.programs, step, now);
    step_end_scan(step, now);
    if (step->processes.has_overflowed)
        meter_note_gap(meter, GAP_TOO_MANY_PROCESSES);
    if (step->processes.has_unreadable)
        meter_note_gap(meter, GAP_UNREADABLE);
    return is_whole;
}

static int64_t count_threads(const struct meter *meter)
{
    int64_t threads = 0;
    for (size_t i = 0; i < meter->step_count; i++)
        for (size_t j = 0; j < meter->steps[i].processes.count; j++)
            threads += meter->steps[i].processes.processes[j].last.threads;
    return threads;
}

static void scan_all(struct meter *meter, bool thorough, const struct step *done, bool has_cgroup)
{
    int64_t started_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < meter->step_count; i++) {
        struct step *step = &meter->steps[i];
        if (step != done && !step->state.final)
            scan_step(meter, step, thorough);
    }
    program_watch_end_scan(&meter->programs, &meter->state.programs, true);
    int64_t cost_us = clock_us(CLOCK_THREAD_CPUTIME_ID) - started_us, now = elapsed_ms(meter);
    int64_t gap = cost_us * (has_cgroup ? SCAN_PATIENCE : SCAN_PATIENCE_WITHOUT_CGROUP) / 1000;
    /* A young job is scanned more often, since it may be a short one. */
    int64_t young_gap = count_threads(meter) > MANY_THREADS ? now : now / 4;
    meter->state.next_scan_at = now + min(min(gap, young_gap), LONGEST_SCAN_GAP_MS);
}

static bool few_processes_have_changed(struct meter *meter)
{
    size_t count = 0;
    for (size_t i = 0; i < meter->step_count; i++)
        count += meter->steps[i].processes.count + 1;
    if (count > FEW_PROCESSES || count_threads(meter) > FEW_THREADS)
        return false;
    for (size_t i = 0; i < meter->step_count; i++)
        if (meter->steps[i].state.lists_programs &&
            step_has_changed(&meter->steps[i], elapsed_ms(meter)))
            return true;
    return false;
}

static struct memory_reading classified(const struct meter *meter,
                                        const struct memory_reading *reading)
{
    int64_t estimate = 0;
    for (size_t i = 0; i < meter->step_count; i++)
        estimate += meter->steps[i].state.kernel_estimate_bytes;
    return memory_track_classify(&meter->state.memory, *reading, estimate);
}

/* Only a scan can tell a spike from cache, or new threads from the kernel's records of files. */
static bool needs_scan_to_explain(const struct meter *meter, const struct memory_reading *reading)
{
    int64_t before = meter->state.scanned_kernel_bytes;
    if (reading->kernel_or_cache - before > max(MIN_KERNEL_GROWTH, before / 8))
        return true;
    struct memory_reading guess = classified(meter, reading);
    return memory_track_has_jump(&meter->state.memory, &guess);
}

/* What stands in for the job's cgroup. */
static struct memory_reading sum_of_steps(const struct meter *meter)
{
    struct memory_reading sum = {0};
    for (size_t i = 0; i < meter->step_count; i++) {
        const struct step_state *step = &meter->steps[i].state;
        if (!step->memory.working_peak.known || step->final)
            continue;
        sum.is_known = true;
        sum.kinds.heap += step->memory.latest.heap;
        sum.kinds.shared += step->memory.latest.shared;
        sum.kinds.kernel += step->memory.latest.kernel;
    }
    return sum;
}

/* Returns the most working memory that the job held since the last sample. */
static int64_t track_memory(struct meter *meter, struct memory_reading reading)
{
    struct memory_track *track = &meter->state.memory;
    int64_t before = track->working_peak.value;
    int64_t cached_bytes = meter->state.ended.cached_bytes;
    for (size_t i = 0; i < meter->step_count; i++)
        cached_bytes += meter->steps[i].state.cached_bytes;
    int64_t level = memory_track_add(track, &reading, cached_bytes);
    for (size_t i = 0; i < meter->step_count; i++) {
        const struct memory_track *step = &meter->steps[i].state.memory;
        if (!step->working_peak.known)
            continue;
        memory_track_raise(track, step->working_peak.value);
        memory_track_raise_mapped(track, step->mapped_peak.value);
    }
    return track->working_peak.value > before ? track->working_peak.value : level;
}

/* Adds to the timeline what a counter has gained, and returns that. */
static int64_t chart_gain(struct meter *meter, enum figure figure, enum series series,
                          struct span span)
{
    int64_t now = total(meter, figure), gain = max(0, now - meter->state.charted[figure]);
    timeline_track_add(&meter->state.timeline, series, span, gain);
    meter->state.charted[figure] = now;
    return gain;
}

static void chart_log(struct meter *meter, struct span span)
{
    const struct step *batch = find_step(meter, "batch");
    maybe_int position = batch ? process_output_position(batch->state.last_task) : UNKNOWN_INT;
    if (!position.known)
        return;
    timeline_track_add(&meter->state.timeline, SERIES_LOG, span,
                       max(0, position.value - meter->state.log_position));
    meter->state.log_position = position.value;
}

/* Returns when. A busy node may hold the recorder up at any later call, and the time of that would
 * make this interval look idler than it was, and the next one busier. */
static int64_t read_cpu(struct meter *meter, const struct step *done)
{
    for (size_t i = 0; i < meter->step_count; i++)
        if (!done || &meter->steps[i] != done)
            step_read_cpu(&meter->steps[i]);
    return elapsed_ms(meter);
}

static void chart(struct meter *meter, int64_t cpu_read_at, int64_t memory, bool scanned)
{
    struct meter_state *state = &meter->state;
    struct span span = {state->sampled_at, cpu_read_at};
    int64_t cpu_us = chart_gain(meter, FIGURE_CPU, SERIES_CPU, span);
    if (span.to - span.from >= SHORTEST_PEAK_MS)
        timeline_track_add(&state->timeline, SERIES_CPU_PEAK, span, cpu_us / (span.to - span.from));
    timeline_track_add(&state->timeline, SERIES_MEM_PEAK, span, memory);
    state->sampled_at = span.to;
    if (!scanned)
        return;
    span.from = state->scanned_at;
    chart_gain(meter, FIGURE_READ, SERIES_READ, span);
    chart_gain(meter, FIGURE_WRITE, SERIES_WRITE, span);
    chart_log(meter, span);
    state->scanned_at = span.to;
}

static bool is_profiled(const struct meter *meter)
{
    return meter->state.profile.job_id && !meter->state.profile.is_off;
}

static void update_profile(struct meter *meter, bool is_ending)
{
    struct job_steps steps = {meter->state.profile.job_id, meter->steps, meter->step_count};
    if (is_profiled(meter))
        profile_watch_update(&meter->profile, &meter->state.profile, &steps,
                             total(meter, FIGURE_CPU), elapsed_ms(meter), is_ending);
}

void meter_choose_profile(struct meter *meter, uint32_t job_id, bool wanted)
{
    meter->state.profile.job_id = job_id;
    meter->state.profile.is_off |= !wanted;
    if (!wanted)
        profile_watch_close(&meter->profile);
}

static int64_t profile_wait_ms(const struct meter *meter)
{
    int64_t due_ms = profile_watch_due_ms(&meter->profile, &meter->state.profile);
    return meter->step_count && !meter->is_suspended && due_ms != NEVER ? due_ms - elapsed_ms(meter)
                                                                        : NEVER;
}

int64_t meter_tend_profile(struct meter *meter)
{
    if (profile_wait_ms(meter) <= 0) {
        read_cpu(meter, NULL);
        update_profile(meter, false);
    }
    int64_t wait_ms = profile_wait_ms(meter);
    return wait_ms == NEVER ? NEVER : now_ms() + wait_ms;
}

/* Slurm suspends all steps together. The script speaks for them, or else the first that runs. */
static bool is_suspended(const struct meter *meter)
{
    const struct step *step = find_step(meter, "batch");
    for (size_t i = 0; !step && i < meter->step_count; i++)
        if (!step_is_extern(&meter->steps[i]) && !meter->steps[i].state.final)
            step = &meter->steps[i];
    return step && step_is_suspended(step);
}

/* An interval in which the job still worked is run time, and a busy job is spared the question. */
static bool is_idle(const struct meter *meter)
{
    int64_t span_ms = max(MS_PER_SEC, elapsed_ms(meter) - meter->state.sampled_at);
    return total(meter, FIGURE_CPU) - meter->state.charted[FIGURE_CPU] <=
           span_ms * SUSPENDED_MAX_PERMILLE;
}

/* Takes the time since the last sample off the job's clock. */
static void skip_interval(struct meter *meter)
{
    int64_t span_ms = elapsed_ms(meter) - meter->state.sampled_at;
    meter->state.origin_ms += span_ms;
    meter->state.suspended_ms += span_ms;
    meter->state.charted[FIGURE_CPU] = total(meter, FIGURE_CPU);
}

/* `done` is a step that has just been read in full. */
static void sample(struct meter *meter, bool thorough, const struct step *done)
{
    struct meter_state *state = &meter->state;
    int64_t cpu_read_at = read_cpu(meter, done);
    meter->is_suspended = !done && is_idle(meter) && is_suspended(meter);
    if (meter->is_suspended) {
        profile_watch_close(&meter->profile); /* its clocks would interrupt the job that now runs */
        skip_interval(meter);
        return;
    }
    const struct cgroup_place *place = job_place(meter);
    struct memory_reading reading = {0};
    if (place)
        reading = cgroup_reader_for(place)->memory(place->job_memory);
    bool scan = thorough || !meter->step_count || elapsed_ms(meter) >= state->next_scan_at ||
                needs_scan_to_explain(meter, &reading) ||
                (!done && few_processes_have_changed(meter));
    if (scan) {
        scan_all(meter, thorough, done, place != NULL);
        state->scanned_kernel_bytes = reading.kernel_or_cache;
        cpu_read_at = read_cpu(meter, done);
    }
    if (place && place->version == SOURCE_CGROUP_V2 && (thorough || done))
        read_job_figures(state, place);
    int64_t memory = track_memory(meter, place ? classified(meter, &reading) : sum_of_steps(meter));
    chart(meter, cpu_read_at, memory, scan || done);
    update_profile(meter, done != NULL);
}

void meter_sample(struct meter *meter, bool thorough)
{
    if (meter->step_count || !meter->state.stops_early)
        sample(meter, thorough, NULL);
}

/* The counters have gone on, but do not say when they rose, nor what the peaks were. So the
 * timeline gets a hole where it would otherwise be flat. */
void meter_resume(struct meter *meter, int64_t longest_pause_ms)
{
    struct meter_state *state = &meter->state;
    if (!meter->step_count || elapsed_ms(meter) - state->sampled_at <= longest_pause_ms)
        return;
    meter_note_gap(meter, GAP_RECORDER_DIED);
    struct timeline_track timeline = state->timeline;
    sample(meter, true, NULL);
    state->timeline = timeline;
}

size_t meter_drop_orphans(struct meter *meter, bool all)
{
    size_t unfinished = 0;
    for (size_t i = meter->step_count; i-- > 0;) {
        struct step *step = &meter->steps[i];
        if (!all && step_is_alive(step))
            continue;
        unfinished += !step->state.final && !step_is_extern(step);
        retire(meter, step, meter->state.sampled_at);
    }
    meter->state.stops_early |= unfinished > 0;
    return unfinished;
}

/* The extern step's cgroup is gone before its last hook, so the end of the script is the last
 * chance to read it. */
static void meter_conclude(struct meter *meter, struct step *step, const struct event *event)
{
    step->state.final = false;
    bool exact = scan_step(meter, step, true);
    program_watch_end_scan(&meter->programs, &meter->state.programs, false);
    step_note_reaped(step, event);
    bool is_script = text_is(step->state.usage.id, "batch");
    sample(meter, is_script, step);
    for (size_t i = 0; is_script && i < meter->step_count; i++)
        program_watch_leftovers(&meter->state.programs, &meter->steps[i], elapsed_ms(meter));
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

void meter_step_began(struct meter *meter, const struct event *event)
{
    find_or_begin_step(meter, event);
}

static void start_task(struct meter *meter, struct step *step, const struct event *event)
{
    if (!step_start_task(step, event))
        meter_note_gap(meter, GAP_RECORDER_LATE);
    if (step->state.lists_programs && step->state.last_task)
        program_watch_task(&meter->programs, step->state.last_task);
    if (is_profiled(meter) && step->state.last_task && !step_is_extern(step))
        profile_watch_task(&meter->profile, step->state.last_task, elapsed_ms(meter));
}

void meter_task_started(struct meter *meter, const struct event *event)
{
    struct step *step = find_or_begin_step(meter, event);
    if (step)
        start_task(meter, step, event);
}

/* If its start went unheard, its cgroup and its slurmstepd still know most of what it did. */
void meter_task_exited(struct meter *meter, const struct event *event)
{
    struct step *step = find_or_begin_step(meter, event);
    if (!step || !step->state.tasks_started)
        meter_note_gap(meter, GAP_RECORDER_LATE);
    if (!step)
        return;
    if (!step->state.tasks_started)
        start_task(meter, step, event);
    if (step_end_task(step, event))
        meter_conclude(meter, step, event);
}

void meter_step_ended(struct meter *meter, const struct event *event)
{
    struct step *step = find_step(meter, event->step);
    if (step)
        meter_retire(meter, step);
}

void meter_finish(struct meter *meter)
{
    while (meter->step_count) {
        if (!step_is_extern(meter->steps) && !meter->steps->state.final)
            meter_conclude(meter, meter->steps, &(struct event){0});
        meter_retire(meter, meter->steps);
    }
}
