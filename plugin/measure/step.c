#include "plugin/measure/step.h"

#include <sys/wait.h>

#include "plugin/os/sysfile.h"

void step_open(struct step *step, const struct step_state *state)
{
    *step = (struct step){.state = *state};
    ledger_open(&step->ledger, state->stepd, &state->baseline);
}

void step_close(struct step *step)
{
    ledger_close(&step->ledger);
    task_clocks_close(&step->clocks);
}

bool step_is_extern(const struct step *step)
{
    return text_is(step->state.usage.id, "extern");
}

static void locate(struct step_state *state, uint32_t job_id, pid_t pid)
{
    struct sysfile file;
    sysfile_read(&file, "/proc/%d/cgroup", pid);
    cgroup_locate(&state->place, file.text, job_id);
}

static void note_last_child(void *pid, int64_t child)
{
    *(maybe_int *)pid = known_int(child);
}

static void choose_sources(struct step *step, uint32_t job_id, pid_t task)
{
    struct step_state *state = &step->state;
    locate(state, job_id, task);
    if (!*state->place.memory)
        locate(state, job_id, state->stepd);
    const struct cgroup_reader *reader = cgroup_reader_for(&state->place);
    bool has_cpu = *state->place.cpu && reader->cpu_us(state->place.cpu).known;
    bool has_memory = *state->place.memory && reader->memory(state->place.memory).working.known;
    state->cpu_source = has_cpu ? state->place.version : SOURCE_TASK_CLOCK;
    state->mem_source = has_memory ? state->place.version : SOURCE_PROC;
    process_read_reaped(&state->baseline, state->stepd);
    ledger_open(&step->ledger, state->stepd, &state->baseline);
}

bool step_start_task(struct step *step, uint32_t job_id, maybe_int pid)
{
    struct step_state *state = &step->state;
    bool missed = !state->tasks_started && pid.known && !process_exists((pid_t)pid.value);
    if (!pid.known)
        process_each_child(state->stepd, note_last_child, &pid);
    if (pid.known && pid.value == state->last_task)
        return true;
    state->last_task = (pid_t)pid.value;
    if (state->tasks_started++ == 0)
        choose_sources(step, job_id, (pid_t)int_or(pid, state->stepd));
    ledger_add(&step->ledger, pid.value);
    if (state->cpu_source == SOURCE_TASK_CLOCK &&
        !(pid.known && task_clocks_add(&step->clocks, (pid_t)pid.value)))
        state->cpu_source = SOURCE_PROC;
    return !missed;
}

bool step_end_task(struct step *step, maybe_int wait_status)
{
    struct step_usage *usage = &step->state.usage;
    int status = (int)wait_status.value;
    if (wait_status.known) {
        usage->exit_code =
            maybe_max(usage->exit_code, known_int(WIFEXITED(status) ? WEXITSTATUS(status) : 0));
        usage->exit_signal =
            maybe_max(usage->exit_signal, known_int(WIFSIGNALED(status) ? WTERMSIG(status) : 0));
    }
    return ++step->state.tasks_exited >= int_or(usage->tasks, 1);
}

/* The task clock stops for a set-uid program, and is lost with a recorder that dies. */
static int64_t cpu_without_cgroup(struct step *step)
{
    int64_t clocked = task_clocks_us(&step->clocks);
    int64_t counted = step->ledger.total.of[COUNTER_CPU_US];
    if (!step->clocks.count || counted > clocked + clocked / 50 + USEC_PER_SEC / 10)
        step->state.cpu_source = SOURCE_PROC;
    return task_clocks_reconcile(clocked, counted, step->clocks.passed);
}

bool step_read_cpu(struct step *step)
{
    struct step_state *state = &step->state;
    if (!state->tasks_started || state->final)
        return true;
    maybe_int cpu_us = state->cpu_source == state->place.version
                           ? cgroup_reader_for(&state->place)->cpu_us(state->place.cpu)
                           : known_int(cpu_without_cgroup(step));
    /* A figure from the task clock falls when a scan finds that time was stolen. */
    state->usage.cpu_us = step->clocks.count ? cpu_us : maybe_max(state->usage.cpu_us, cpu_us);
    return cpu_us.known;
}

static void note_io(struct step *step)
{
    struct step_usage *usage = &step->state.usage;
    const int64_t *total = step->ledger.total.of;
    if (step->ledger.has_io || total[COUNTER_READ] > 0) {
        usage->read_bytes = maybe_max(usage->read_bytes, known_int(total[COUNTER_READ]));
        usage->write_bytes = maybe_max(usage->write_bytes, known_int(total[COUNTER_WRITE]));
    }
}

bool step_scan(struct step *step, bool thorough)
{
    struct step_state *state = &step->state;
    const struct cgroup_reader *reader = cgroup_reader_for(&state->place);
    bool in_cgroup = state->mem_source == state->place.version && state->tasks_started;
    /* Memory comes first, so that the I/O that filled the cache is never missing. */
    struct memory_reading reading = {0};
    if (in_cgroup)
        reading = reader->memory(state->place.memory);

    struct memory_sums sums;
    bool by_descent = !*state->place.members && state->tasks_started;
    if (*state->place.members)
        cgroup_each_member(state->place.members, ledger_add, &step->ledger);
    else if (by_descent && !step->ledger.count)
        process_each_child(state->stepd, ledger_add, &step->ledger);
    bool alive = ledger_scan(&step->ledger, by_descent, thorough, &sums);
    if (!state->tasks_started)
        return alive;
    note_io(step);
    task_clocks_follow_node(&step->clocks);

    if (!in_cgroup)
        reading.working = known_int(sums.working);
    int64_t io_bytes = state->usage.read_bytes.value + state->usage.write_bytes.value;
    state->working_bytes = memory_track_add(&state->memory, &reading, io_bytes);
    state->file_bytes = max(state->file_bytes, sums.file_bytes);
    memory_track_raise(&state->memory, sums.high_water);
    if (in_cgroup && thorough)
        state->usage.oom_kills =
            maybe_max(state->usage.oom_kills, reader->oom_kills(state->place.memory));
    return alive;
}

void step_note_max_rss(struct step *step, maybe_int max_rss_kib)
{
    if (max_rss_kib.known && step->state.tasks_started)
        memory_track_raise(&step->state.memory, max_rss_kib.value * KIB - step->state.file_bytes);
}
