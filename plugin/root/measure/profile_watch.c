/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/profile_watch.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "plugin/root/sources/thread_state.h"
#include "shared/core/capture/classes.h"

/* A job that is over by then, or has used less CPU time, gets no clock. */
#define BEGIN_AFTER_MS 250
#define BEGIN_AFTER_CPU_US 100000
/* A clock's ring holds about two seconds' samples. */
#define LONGEST_PAUSE_MS 1200
#define SHORTEST_UPDATE_MS 200
#define MAPS_WAIT_MS 10
#define MAX_UNPLACED 256
#define LOOKS_OF_A_KIND 2
#define LOOKS_IN_A_LIFE 50
#define LONGEST_LOOK_PAUSE_MS 10000
/* The kernel finds a thread by walking through all that come before it. */
#define LOOK_PAUSE_MS_FOR_A_THREAD 2
/* Past this budget, maps and threads are left unread. The start of a wide job may run ahead of it.
 */
#define BUDGET_US_PER_SEC 500
#define MAX_DEBT_US 300000

void profile_watch_task(struct profile_watch *watch, pid_t task, int64_t now_ms)
{
    sample_plan_add_task(&watch->plan, task);
    if (!watch->first_task_ms)
        watch->first_task_ms = max(now_ms, 1);
}

void profile_watch_close(struct profile_watch *watch)
{
    sample_plan_close(&watch->plan);
    sampled_processes_free(&watch->processes);
    child_discard(&watch->stall.reader);
    free(watch->unplaced);
    *watch = (struct profile_watch){0};
}

int64_t profile_watch_due_ms(const struct profile_watch *watch, const struct profile_tally *tally)
{
    int64_t last_ms = max(tally->counted_ms, watch->first_task_ms);
    if (watch->plan.count)
        return last_ms + LONGEST_PAUSE_MS;
    return watch->first_task_ms && !watch->has_begun ? last_ms + BEGIN_AFTER_MS : NEVER;
}

static uint64_t roll(struct profile_watch *watch)
{
    watch->dice = watch->dice * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return watch->dice >> 16;
}

/* With no frame pointers to follow, the caller is taken to be the first address of other code on
 * the stack. */
static enum cpu_class class_of_caller(const struct sampled_processes *processes,
                                      const struct sampled_process *process,
                                      const struct cpu_sample *sample)
{
    for (size_t i = 0; i < COUNT_OF(sample->words); i++) {
        uint64_t offset;
        const struct code_file *file =
            sampled_process_file_at(processes, process, sample->words[i], &offset);
        if (file && !file->serves_callers)
            return file->cpu_class;
    }
    return CLASS_OWN;
}

static enum cpu_class class_of_sample(const struct sampled_processes *processes,
                                      const struct sampled_process *process,
                                      const struct cpu_sample *sample, const struct code_file *file)
{
    enum cpu_class found =
        file->serves_callers ? class_of_caller(processes, process, sample) : file->cpu_class;
    /* A program that asks OpenMP for the time is not waiting for its threads. */
    if (found == CLASS_THREADS && text_is(file->path, "[vdso]"))
        return CLASS_OWN;
    return sample->in_kernel && !class_keeps_kernel_time(found) ? CLASS_KERNEL : found;
}

bool profile_watch_place(struct profile_watch *watch, struct profile_tally *tally,
                         struct sampled_process *process, const struct cpu_sample *sample)
{
    struct tallied_spot spot = {.us = sample->period_us};
    const struct code_file *file =
        sampled_process_file_at(&watch->processes, process, sample->address, &spot.offset);
    if (!file)
        return false;
    spot.cpu_class = class_of_sample(&watch->processes, process, sample, file);
    spot.offset = *file->path ? spot.offset : 0;
    struct tallied_file named = {.inode = file->inode, .seen_at = file->seen_at};
    snprintf(named.path, sizeof named.path, "%s", file->path);
    profile_tally_add_spot(tally, &named, spot, roll(watch));

    struct tallied_rank rank = process->rank;
    rank.us = spot.us;
    rank.mpi_us = spot.cpu_class == CLASS_MPI ? spot.us : 0;
    profile_tally_add_rank(tally, rank);
    mpi_stall_note(&watch->stall, process, sample, spot.cpu_class, process->sampled_ms);
    watch->placed.us[spot.cpu_class] += spot.us;
    tally->samples++;
    return true;
}

static bool hold_back(struct profile_watch *watch, const struct cpu_sample *sample)
{
    struct cpu_sample *larger =
        watch->unplaced_count < MAX_UNPLACED
            ? reallocarray(watch->unplaced, watch->unplaced_count + 1, sizeof *larger)
            : NULL;
    if (!larger)
        return false;
    watch->unplaced = larger;
    larger[watch->unplaced_count++] = *sample;
    return true;
}

static void take_samples(struct profile_watch *watch, struct profile_tally *tally,
                         const struct job_steps *steps, struct planned_clock *clock, int64_t now_ms)
{
    for (struct cpu_sample sample; sample_clock_take(&clock->clock, &sample);) {
        struct sampled_process *process =
            sampled_process_identify(&watch->processes, &sample, steps, now_ms);
        /* A process outside our PID namespace has the id 0. */
        enum owner owner = process ? process->owner : sample.pid ? OWNER_GONE : OWNER_NO_JOB;
        sample_plan_note(&watch->plan, clock, owner, sample.period_us, now_ms);
        if (owner == OWNER_THIS_JOB && !profile_watch_place(watch, tally, process, &sample)) {
            process->wants_map = true;
            owner = hold_back(watch, &sample) ? owner : OWNER_GONE;
        }
        if (owner == OWNER_GONE)
            watch->placed.us[CLASS_UNKNOWN] += sample.period_us;
    }
}

/* A sample is given up once a map that was read after it does not have its address. */
static void place_the_rest(struct profile_watch *watch, struct profile_tally *tally, int64_t now_ms,
                           int64_t deadline)
{
    if (!sampled_processes_collect(&watch->processes, now_ms, deadline))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < watch->unplaced_count; i++) {
        const struct cpu_sample *sample = &watch->unplaced[i];
        struct sampled_process *process = sampled_process_of_job(&watch->processes, sample->pid);
        if (process && profile_watch_place(watch, tally, process, sample))
            continue;
        if (process && process->wants_map)
            watch->unplaced[kept++] = *sample;
        else
            watch->placed.us[CLASS_UNKNOWN] += sample->period_us;
    }
    watch->unplaced_count = kept;
    if (!kept) {
        free(watch->unplaced);
        watch->unplaced = NULL;
    }
}

/* srun waits on a pipe and a lock for as long as its step runs, which says nothing of the job. */
static int64_t threads_of_kind(const struct tracked_process *process, bool are_first)
{
    if (text_is(process->last.name, "srun"))
        return 0;
    return are_first ? 1 : max(0, process->last.threads - 1);
}

static int64_t count_threads(const struct job_steps *steps, bool are_first)
{
    int64_t total = 0;
    for (const struct step *step = steps->items; step < steps->items + steps->count; step++)
        for (size_t i = 0; !step_is_extern(step) && i < step->processes.count; i++)
            total += threads_of_kind(&step->processes.processes[i], are_first);
    return total;
}

static void look_at_thread(struct profile_watch *watch, struct profile_tally *tally, pid_t pid,
                           int64_t index, int64_t stands_for_ms, int64_t now_ms)
{
    struct thread_state state = thread_state_read(pid, index, stands_for_ms > 0);
    if (state.cpu.known)
        sample_plan_cover(&watch->plan, (int)state.cpu.value, now_ms);
    if (state.is_waiting)
        profile_tally_add_wait(tally, state.kind, state.filesystem.mount, stands_for_ms);
}

/* Looks at evenly spaced threads, each of which stands for those around it over `span_ms`. First
 * threads are a kind of their own, or a pool of idle ones would hide them. */
static void look_at_threads(struct profile_watch *watch, struct profile_tally *tally,
                            const struct job_steps *steps, bool are_first, int64_t span_ms,
                            int64_t now_ms)
{
    const struct step *end = steps->items + steps->count;
    int64_t total = count_threads(steps, are_first);
    if (!total)
        return;
    int64_t looks = min(total, LOOKS_OF_A_KIND), look = 0, passed = 0;
    int64_t start = (int64_t)(roll(watch) % (uint64_t)total);
    for (const struct step *step = steps->items; step < end; step++) {
        for (size_t i = 0; !step_is_extern(step) && i < step->processes.count; i++) {
            const struct tracked_process *process = &step->processes.processes[i];
            int64_t count = threads_of_kind(process, are_first), index;
            for (; (index = (start + look * total) / looks - passed) < count; look++)
                look_at_thread(watch, tally, process->pid, index + !are_first,
                               span_ms * total / looks, now_ms);
            passed += count;
        }
    }
}

/* Waits are counted at times that do not depend on what the job does, and less often as it grows
 * old. Between those, threads are looked at only for the CPUs that they have moved to. */
static void follow_threads(struct profile_watch *watch, struct profile_tally *tally,
                           const struct job_steps *steps, int64_t gain_us, int64_t now_ms)
{
    int64_t span_ms = now_ms - watch->looked_ms;
    int64_t listing_pause_ms = count_threads(steps, false) * LOOK_PAUSE_MS_FOR_A_THREAD;
    bool is_due =
        span_ms >= max(min(now_ms / LOOKS_IN_A_LIFE, LONGEST_LOOK_PAUSE_MS), listing_pause_ms);
    if (!is_due && (gain_us < SAMPLE_PERIOD_US || sample_plan_is_complete(&watch->plan)))
        return;
    look_at_threads(watch, tally, steps, true, is_due ? span_ms : 0, now_ms);
    if (is_due || listing_pause_ms <= MS_PER_SEC)
        look_at_threads(watch, tally, steps, false, is_due ? span_ms : 0, now_ms);
    watch->looked_ms = is_due ? now_ms : watch->looked_ms;
}

static int64_t spent_us(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    return clock_us(CLOCK_THREAD_CPUTIME_ID) + children.ru_utime.tv_usec +
           children.ru_stime.tv_usec +
           (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * USEC_PER_SEC;
}

/* A recorder that takes over was told of no task. */
static void begin(struct profile_watch *watch, const struct profile_tally *tally,
                  const struct job_steps *steps, int64_t now_ms)
{
    watch->has_begun = true;
    watch->looked_ms = now_ms;
    for (size_t i = 0; tally->counted_ms && i < steps->count; i++)
        for (size_t j = 0; j < steps->items[i].processes.count; j++)
            sample_plan_add_task(&watch->plan, steps->items[i].processes.processes[j].pid);
}

void profile_watch_update(struct profile_watch *watch, struct profile_tally *tally,
                          const struct job_steps *steps, int64_t cpu_us, int64_t now_ms,
                          bool is_ending)
{
    int64_t elapsed_ms = now_ms - max(tally->counted_ms, watch->first_task_ms);
    bool is_early = elapsed_ms < SHORTEST_UPDATE_MS;
    if (watch->plan.count ? is_early && !is_ending : is_early || is_ending)
        return;
    if (!watch->has_begun)
        begin(watch, tally, steps, now_ms);
    int64_t started_us = spent_us(), gain_us = max(0, cpu_us - tally->counted_cpu_us);
    watch->debt_us = max(0, watch->debt_us - elapsed_ms * BUDGET_US_PER_SEC / MS_PER_SEC);
    bool can_afford = watch->debt_us < MAX_DEBT_US;

    place_the_rest(watch, tally, now_ms, 0);
    /* The plan bounds what the samples cost, so they are outside the budget. */
    watch->debt_us += spent_us() - started_us;
    for (size_t i = 0; i < watch->plan.count; i++)
        take_samples(watch, tally, steps, &watch->plan.clocks[i], now_ms);
    started_us = spent_us();
    if (can_afford)
        sampled_processes_ask(&watch->processes, now_ms);
    place_the_rest(watch, tally, now_ms, clock_us(CLOCK_MONOTONIC) / 1000 + MAPS_WAIT_MS);
    tally->stuck_ms = mpi_stall_follow(&watch->stall, &watch->processes, now_ms);

    watch->placed.cpu_us = gain_us;
    for (enum cpu_class each = 0; each < CLASS_COUNT; each++)
        tally->sampled.us[each] += watch->placed.us[each];
    tally->sampled.cpu_us += watch->plan.count ? gain_us : 0;
    profile_tally_chart(tally, watch->placed, now_ms);
    tally->counted_cpu_us += gain_us;
    watch->placed = (struct class_times){0};

    if (cpu_us >= BEGIN_AFTER_CPU_US)
        sample_plan_revise(&watch->plan, gain_us, max(elapsed_ms, SHORTEST_UPDATE_MS), now_ms);
    if (can_afford && !is_ending)
        follow_threads(watch, tally, steps, gain_us, now_ms);
    watch->debt_us += spent_us() - started_us;
}
