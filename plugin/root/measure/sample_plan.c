/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/measure/sample_plan.h"

#include <stdlib.h>
#include <unistd.h>

/* A job that keeps more CPUs busy gets no more samples, so that its recorder has no more work. */
#define FULL_RATE_CPUS 16
#define MAX_SLOWDOWN 64
#define WINDOW_SAMPLES 8
#define CLOCKS_FOR_A_BUSY_CPU 4
/* This also replaces the clock of a CPU that went offline, which the kernel never restarts. */
#define USELESS_AFTER_MS 30000
#define MAX_REFUSALS 64

void sample_plan_add_task(struct sample_plan *plan, pid_t task)
{
    cpu_set_t allowed;
    if (sched_getaffinity(task, sizeof allowed, &allowed) == 0)
        CPU_OR(&plan->allowed, &plan->allowed, &allowed);
}

void sample_plan_close(struct sample_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        sample_clock_close(&plan->clocks[i].clock);
    free(plan->clocks);
    *plan = (struct sample_plan){0};
}

bool sample_plan_is_complete(const struct sample_plan *plan)
{
    return plan->count && (int)plan->count == CPU_COUNT(&plan->allowed);
}

static int64_t most_clocks(const struct sample_plan *plan)
{
    return CLOCKS_FOR_A_BUSY_CPU * plan->busy_cpus;
}

static void close_clock(struct sample_plan *plan, size_t index)
{
    sample_clock_close(&plan->clocks[index].clock);
    plan->clocks[index] = plan->clocks[--plan->count];
}

/* A job that moves about gives up the clock that it has not used for longest. */
void sample_plan_cover(struct sample_plan *plan, int cpu, int64_t now_ms)
{
    size_t stalest = 0;
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->clocks[i].cpu == cpu) {
            plan->clocks[i].useful_ms = now_ms;
            return;
        }
        if (plan->clocks[i].useful_ms < plan->clocks[stalest].useful_ms)
            stalest = i;
    }
    if (cpu < CPU_SETSIZE)
        CPU_SET((size_t)cpu, &plan->allowed);
    if (!plan->period_us || plan->refusals >= MAX_REFUSALS)
        return;
    if (plan->count && (int64_t)plan->count >= max(most_clocks(plan), CLOCKS_FOR_A_BUSY_CPU))
        close_clock(plan, stalest);
    struct planned_clock *larger = reallocarray(plan->clocks, plan->count + 1, sizeof *larger);
    if (!larger)
        return;
    plan->clocks = larger;
    larger[plan->count] = (struct planned_clock){.cpu = cpu, .useful_ms = now_ms};
    bool is_open = sample_clock_open(&larger[plan->count].clock, cpu, plan->period_us);
    plan->count += is_open;
    plan->refusals = is_open ? 0 : plan->refusals + 1;
    /* It may be offline. A thread that is found there brings it back. */
    if (!is_open && cpu < CPU_SETSIZE)
        CPU_CLR((size_t)cpu, &plan->allowed);
}

void sample_plan_note(struct sample_plan *plan, struct planned_clock *clock, enum owner owner,
                      int64_t period_us, int64_t now_ms)
{
    if (owner == OWNER_NO_JOB)
        return;
    plan->window.samples++;
    plan->window.jobs_us += period_us;
    if (owner == OWNER_OTHER_JOB)
        return;
    plan->window.seen_us += period_us;
    clock->useful_ms = now_ms;
}

int64_t sample_period_us(const struct sample_window *window, int64_t busy_cpus)
{
    double crowding = (double)window->jobs_us / (double)max(window->cpu_us, 1);
    int64_t shared_us =
        (int64_t)((double)SAMPLE_PERIOD_US * (crowding < MAX_SLOWDOWN ? crowding : MAX_SLOWDOWN));
    return max(max(shared_us, SAMPLE_PERIOD_US), SAMPLE_PERIOD_US * busy_cpus / FULL_RATE_CPUS);
}

/* A change loses the tick that was under way, so a small one is not worth it. A rate that stays a
 * little too high is overdrawn, until the change is no longer small. */
static void set_period(struct sample_plan *plan, int64_t period_us)
{
    if (period_us < plan->period_us * 4 / 3 && period_us > plan->period_us * 3 / 4)
        return;
    plan->period_us = period_us;
    for (size_t i = 0; i < plan->count; i++)
        sample_clock_set_period(&plan->clocks[i].clock, period_us);
}

/* Tries `count` of the job's CPUs, going on from where it last stopped. */
static void search(struct sample_plan *plan, int64_t count, int64_t now_ms)
{
    for (int left = CPU_SETSIZE; left > 0 && count > 0; left--) {
        plan->next_cpu = (plan->next_cpu + 1) % CPU_SETSIZE;
        if (CPU_ISSET((size_t)plan->next_cpu, &plan->allowed)) {
            sample_plan_cover(plan, plan->next_cpu, now_ms);
            count--;
        }
    }
}

/* A job's share is a tick for each `period_alone_us` of its own CPU time, on whichever job it
 * falls. Returns the window as if it had been so crowded that the next one pays the excess back. */
static struct sample_window with_overdraft(struct sample_plan *plan, struct sample_window window,
                                           int64_t period_alone_us)
{
    int64_t most_us = WINDOW_SAMPLES * plan->busy_cpus * period_alone_us;
    int64_t excess_us = plan->overdrawn_us + window.samples * period_alone_us - window.cpu_us;
    bool is_shared = window.jobs_us > window.seen_us;
    plan->overdrawn_us = is_shared ? min(max(excess_us, 0), most_us) : 0;
    window.jobs_us += window.jobs_us * (100 * plan->overdrawn_us / most_us) / 100;
    return window;
}

static void weigh_window(struct sample_plan *plan, int64_t now_ms)
{
    struct sample_window window = plan->window;
    /* A job that slowed its clocks while it idled among others must not wait for their samples. */
    int64_t period_alone_us = sample_period_us(&(struct sample_window){0}, plan->busy_cpus);
    if (window.samples <
            WINDOW_SAMPLES * plan->busy_cpus / (1 + plan->busy_cpus / FULL_RATE_CPUS) &&
        window.cpu_us < 2 * WINDOW_SAMPLES * period_alone_us)
        return;
    plan->window = (struct sample_window){0};
    window = with_overdraft(plan, window, period_alone_us);
    set_period(plan, sample_period_us(&window, plan->busy_cpus));
    if (window.seen_us < window.cpu_us * 3 / 4)
        search(plan, most_clocks(plan) / 2, now_ms);
}

void sample_plan_revise(struct sample_plan *plan, int64_t cpu_us, int64_t elapsed_ms,
                        int64_t now_ms)
{
    for (size_t i = plan->count; i-- > 0;)
        if (now_ms - plan->clocks[i].useful_ms > USELESS_AFTER_MS)
            close_clock(plan, i);
    int64_t before = plan->busy_cpus;
    plan->busy_cpus = max(1, (cpu_us / max(elapsed_ms, 1) + 900) / 1000);
    if (!plan->period_us) {
        plan->period_us = sample_period_us(&plan->window, plan->busy_cpus);
        /* Jobs that may all run anywhere begin their searches at different places. */
        plan->next_cpu = getpid() % (int)sysconf(_SC_NPROCESSORS_CONF);
    } else if (plan->count) {
        plan->window.cpu_us += cpu_us;
    }
    bool has_woken = plan->busy_cpus > before || (!plan->count && cpu_us >= SAMPLE_PERIOD_US);
    if (has_woken && CPU_COUNT(&plan->allowed) <= most_clocks(plan))
        search(plan, CPU_COUNT(&plan->allowed), now_ms);
    else if (!plan->count && has_woken)
        search(plan, 1, now_ms);
    weigh_window(plan, now_ms);
}
