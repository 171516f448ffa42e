/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/step.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/wait.h>

#include "plugin/root/measure/memory_track.h"
#include "plugin/root/sources/process.h"
#include "plugin/root/sources/program_name.h"
#include "plugin/root/sources/sysfile.h"

static void note_command(struct step_usage *usage, const char *command)
{
    if (text_is(usage->id, "batch"))
        command = PROGRAM_JOB_SCRIPT;
    if (command && !*usage->name && !text_is(usage->id, "extern"))
        snprintf(usage->name, sizeof usage->name, "%s", command);
}

struct step_state step_state_from(const struct event *event, int64_t now_ms)
{
    struct step_state state = {
        .usage.tasks = event->tasks,
        .uid = (uid_t)event->uid.value,
        .stepd = pid_of_sender((pid_t)event->stepd_pid.value, event->sender_pid),
        .begun_ms = now_ms,
        .scanned_ms = now_ms,
    };
    state.stepd_birth_us = process_birth_us(state.stepd).value;
    snprintf(state.usage.id, sizeof state.usage.id, "%s", event->step);
    note_command(&state.usage, event->command);
    return state;
}

void step_open(struct step *step, const struct step_state *state)
{
    *step = (struct step){.state = *state, .is_resumed = state->scanned_cpu_us > 0};
    memcpy(step->saved_figures, state->usage.figures, sizeof step->saved_figures);
    process_table_open(&step->processes, state->stepd, state->stepd_birth_us, &state->baseline);
}

void step_close(struct step *step)
{
    process_table_close(&step->processes);
    task_clocks_close(&step->clocks);
}

bool step_is_extern(const struct step *step)
{
    return text_is(step->state.usage.id, "extern");
}

/* One that is hidden lasts until it says that it has ended, or the job does. */
bool step_is_alive(const struct step *step)
{
    const struct step_state *state = &step->state;
    return !state->stepd || int_or(process_birth_us(state->stepd), -1) == state->stepd_birth_us;
}

bool step_is_suspended(const struct step *step)
{
    return cgroup_is_frozen(&step->state.place) || process_is_stopped(step->state.last_task);
}

static void locate(struct step_state *state, uint32_t job_id, pid_t pid)
{
    struct sysfile file;
    sysfile_read(&file, "/proc/%d/cgroup", pid);
    cgroup_locate(&state->place, file.text, job_id);
}

static void choose_sources(struct step *step, uint32_t job_id, pid_t task, bool is_late)
{
    struct step_state *state = &step->state;
    locate(state, job_id, task);
    if (!*state->place.memory)
        locate(state, job_id, state->stepd);
    const struct cgroup_reader *reader = cgroup_reader_for(&state->place);
    bool has_cpu = *state->place.cpu && reader->cpu_us(state->place.cpu).known;
    bool has_memory = *state->place.memory && reader->memory(state->place.memory).is_known;
    state->cpu_source = has_cpu ? state->place.version : SOURCE_TASK_CLOCK;
    state->mem_source = has_memory ? state->place.version : SOURCE_PROC;
    state->huge_fault_bytes = node_huge_fault_bytes();
    if (!is_late)
        process_read_reaped(&state->baseline, state->stepd, state->stepd_birth_us);
    process_table_close(&step->processes);
    process_table_open(&step->processes, state->stepd, state->stepd_birth_us, &state->baseline);
}

static void note_last_child(void *pid, int64_t child)
{
    *(pid_t *)pid = (pid_t)child;
}

/* The extern step does not know its task. 0 if there is none, or no longer. */
static pid_t find_task(const struct step_state *state, const struct event *event)
{
    pid_t task = (pid_t)event->task_pid.value;
    if (!event->task_pid.known)
        process_each_child(state->stepd, note_last_child, &task);
    else if (state->stepd != int_or(event->stepd_pid, state->stepd))
        task = pid_of_child(state->stepd, task);
    return task;
}

static void track_task(struct step *step, pid_t pid, maybe_int task_id)
{
    process_table_add(&step->processes, pid);
    struct tracked_process *task = process_table_find(&step->processes, pid);
    if (!task)
        return;
    task->is_task = true;
    task->task_id = (pid_t)task_id.value;
    task->last.parent = step->state.stepd;
}

bool step_start_task(struct step *step, const struct event *event)
{
    struct step_state *state = &step->state;
    note_command(&state->usage, event->command);
    if (isdigit((unsigned char)*state->usage.id))
        state->usage.command_id = event->command_id;
    pid_t task = find_task(state, event);
    if (!state->stepd || (task && task == state->last_task))
        return true;
    bool is_late = !state->tasks_started && event->task_pid.known && !process_exists(task);
    state->last_task = task;
    if (state->tasks_started++ == 0)
        choose_sources(step, (uint32_t)event->job_id.value, task, is_late);
    track_task(step, task, event->task_pid);
    if (state->cpu_source == SOURCE_TASK_CLOCK && !(task && task_clocks_add(&step->clocks, task)))
        state->cpu_source = SOURCE_PROC;
    return !is_late;
}

bool step_end_task(struct step *step, const struct event *event)
{
    struct step_usage *usage = &step->state.usage;
    int status = (int)event->wait_status.value;
    if (event->wait_status.known) {
        usage->exit_code =
            maybe_max(usage->exit_code, known_int(WIFEXITED(status) ? WEXITSTATUS(status) : 0));
        usage->exit_signal =
            maybe_max(usage->exit_signal, known_int(WIFSIGNALED(status) ? WTERMSIG(status) : 0));
    }
    for (size_t i = 0; i < step->processes.count; i++) {
        struct tracked_process *task = &step->processes.processes[i];
        if (task->is_task && task->task_id == int_or(event->task_pid, -1))
            task->last.wait_status = event->wait_status;
    }
    return ++step->state.tasks_exited >= int_or(usage->tasks, 1);
}

/* The task clock stops for a set-uid program, and is lost with a recorder that dies. */
static maybe_int cpu_without_cgroup(struct step *step)
{
    int64_t clocked = task_clocks_us(&step->clocks);
    maybe_int counted = counters_figure(&step->processes.total, FIGURE_CPU);
    if (!step->clocks.count || counted.value > clocked + clocked / 50 + USEC_PER_SEC / 10)
        step->state.cpu_source = SOURCE_PROC;
    if (!step->clocks.count)
        return counted;
    return known_int(task_clocks_reconcile(clocked, counted.value, step->clocks.passed));
}

bool step_read_cpu(struct step *step)
{
    struct step_state *state = &step->state;
    if (!state->tasks_started || state->final)
        return true;
    maybe_int cpu_us = state->cpu_source == state->place.version
                           ? cgroup_reader_for(&state->place)->cpu_us(state->place.cpu)
                           : cpu_without_cgroup(step);
    /* A figure from the task clock falls when a scan finds that time was stolen. */
    state->usage.cpu_us = step->clocks.count ? cpu_us : maybe_max(state->usage.cpu_us, cpu_us);
    return cpu_us.known;
}

struct census {
    struct process_table *processes;
    size_t known;
    size_t unknown;
};

static void count_member(void *context, int64_t pid)
{
    struct census *census = context;
    const struct tracked_process *process = process_table_find(census->processes, (pid_t)pid);
    if (process == &census->processes->stepd)
        return;
    if (process && process->is_seen && !process->program.is_too_young)
        census->known++;
    else
        census->unknown++;
}

bool step_has_changed(struct step *step, int64_t now_ms)
{
    const struct step_state *state = &step->state;
    if (!*state->place.members || state->final)
        return false;
    struct census census = {.processes = &step->processes};
    cgroup_each_member(state->place.members, count_member, &census);
    if (census.unknown || census.known != step->processes.count)
        return true;
    step->unchanged_ms = now_ms;
    return false;
}

/* A cgroup's counter is preferred, since it also has what orphans did. CPU time has sources of its
 * own, and is read at every sample. A recorder that takes over cannot see the orphans that have
 * ended, so what the last one saved is a minimum. */
static void read_counters(struct step *step)
{
    struct step_state *state = &step->state;
    maybe_int figures[FIGURE_COUNT];
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        figures[figure] = counters_figure(&step->processes.total, figure);
    cgroup_read_counters(&state->place, figures);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (figure != FIGURE_CPU && figures[figure].known)
            state->usage.figures[figure] = maybe_max(step->saved_figures[figure], figures[figure]);
}

/* Where page faults leave it open, a mark is heap only as far as the cgroup had room for that. */
static void note_high_water(struct step *step, struct high_water peak)
{
    struct memory_track *memory = &step->state.memory;
    int64_t excess =
        step->has_large_pages ? max(0, peak.working_bytes - memory_track_room_for_heap(memory)) : 0;
    if (peak.working_bytes)
        memory_track_raise(memory, peak.working_bytes - excess);
    memory_track_raise_mapped(memory, peak.mapped_bytes + excess);
}

static void track_memory(struct step *step, struct memory_reading reading,
                         const struct memory_sums *sums)
{
    struct step_state *state = &step->state;
    if (state->mem_source == SOURCE_PROC)
        reading = (struct memory_reading){true, .kinds = {sums->heap, sums->shared, sums->kernel}};
    reading = memory_track_classify(&state->memory, reading, sums->kernel);
    state->cached_bytes = max(state->cached_bytes, counters_cached_bytes(&step->processes.total));
    memory_track_add(&state->memory, &reading, state->cached_bytes);
    note_high_water(step, sums->peak);
    state->kernel_estimate_bytes = sums->kernel;
    state->max_working_bytes = max(state->max_working_bytes, sums->max_working);
}

static bool scan_processes(struct step *step, bool thorough, struct memory_sums *sums)
{
    struct step_state *state = &step->state;
    int64_t huge_fault_bytes = node_huge_fault_bytes();
    struct process_scan scan = {
        .follows_children = !*state->place.members,
        .reads_stepd = thorough,
        .huge_fault_bytes = max(0, huge_fault_bytes - state->huge_fault_bytes),
    };
    state->huge_fault_bytes = huge_fault_bytes;
    step->has_large_pages |= scan.huge_fault_bytes || pages_to_bytes(1) >= BYTES_MAPPED_BY_A_FAULT;
    if (*state->place.members)
        cgroup_each_member(state->place.members, process_table_add, &step->processes);
    else if (!step->processes.count)
        process_each_child(state->stepd, process_table_add, &step->processes);
    return process_table_scan(&step->processes, scan, sums);
}

bool step_scan(struct step *step, bool thorough)
{
    struct step_state *state = &step->state;
    if (!state->tasks_started)
        return step_is_alive(step);
    bool in_cgroup = state->mem_source == state->place.version;
    /* Memory comes first, so that the I/O that filled the cache is never missing. */
    struct memory_reading reading = {0};
    if (in_cgroup)
        reading = cgroup_reader_for(&state->place)->memory(state->place.memory);
    struct memory_sums sums;
    bool stepd_lives = scan_processes(step, thorough, &sums);
    read_counters(step);
    task_clocks_follow_node(&step->clocks);
    track_memory(step, reading, &sums);
    if (in_cgroup)
        step->new_kills = memory_limit_check(&state->place, &state->usage, &state->memory);
    return stepd_lives;
}

void step_end_scan(struct step *step, int64_t now_ms)
{
    process_table_prune(&step->processes);
    step->state.scanned_ms = now_ms;
    step->state.scanned_cpu_us = step->state.usage.cpu_us.value;
    step->is_resumed = false;
    step->new_kills = 0;
}

void step_note_reaped(struct step *step, const struct event *event)
{
    struct step_state *state = &step->state;
    if (!state->usage.cpu_us.value)
        state->usage.cpu_us = maybe_max(state->usage.cpu_us, event->reaped_cpu_us);
    if (!event->max_rss_kib.known || !state->tasks_started)
        return;
    struct high_water peak = high_water_split(
        event->max_rss_kib.value * KIB, state->memory.mapped_peak.value, state->max_working_bytes);
    note_high_water(step, peak);
}
