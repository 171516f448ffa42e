/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints the mean microseconds for which one tick of a sample clock interrupts a busy CPU. It spins
 * on the time, and takes the pause that came before each new sample. It has real-time priority, so
 * that no other process is in those pauses, and therefore runs for only a few seconds. */
#include <err.h>
#include <stdio.h>

#include "plugin/root/measure/sample_plan.h"
#include "shared/core/util/clock.h"

#define TICKS 20
/* A longer pause means that another process had the CPU. */
#define LONGEST_TICK_US 200

int main(void)
{
    int cpu = sched_getcpu();
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    struct sample_clock clock;
    if (sched_setaffinity(0, sizeof only, &only) < 0 ||
        !sample_clock_open(&clock, cpu, SAMPLE_PERIOD_US))
        err(1, "cannot sample CPU %d", cpu);
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) < 0)
        warn("cannot have real-time priority");
    int64_t total_us = 0, earlier_us = 0, last_us = 0;
    for (int ticks = 0; ticks < TICKS;) {
        struct cpu_sample sample;
        bool has_ticked = sample_clock_take(&clock, &sample);
        int64_t now_us = clock_us(CLOCK_MONOTONIC);
        if (has_ticked && now_us - earlier_us < LONGEST_TICK_US) {
            total_us += now_us - earlier_us;
            ticks++;
        }
        earlier_us = last_us;
        last_us = now_us;
    }
    printf("%.2f\n", (double)total_us / TICKS);
    return 0;
}
