/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's software clock on one CPU, which notes at each tick what that CPU was running.
 *
 * It belongs to the CPU and to no process, so it adds nothing to a fork or a context switch, and
 * takes no hardware counter. It therefore sees other jobs too. It is never asked for an address in
 * the kernel. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_SAMPLE_CLOCK_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_SAMPLE_CLOCK_H

#include <sys/types.h>

#include "shared/core/util/base.h"

#define SAMPLE_STACK_WORDS 32
/* A power of two. Only a build for `make test-profile` samples faster, so that its jobs can be
 * brief.
 */
#ifndef SAMPLE_SPEEDUP
#define SAMPLE_SPEEDUP 1
#endif

struct cpu_sample {
    pid_t pid;
    pid_t thread;
    int64_t period_us; /* the CPU time that it stands for */
    bool in_kernel;
    uint64_t address; /* in the program; from the kernel, the one that it will return to */
    uint64_t stack_pointer;
    /* Among these are the addresses of its callers, nearest first. Unused ones are 0. */
    uint64_t words[1 + SAMPLE_STACK_WORDS];
};

struct sample_clock {
    int fd;
    int64_t period_us; /* the kernel's samples would go on stating the first one */
    void *ring;        /* two pages; the smaller size of page holds 12 samples */
};

/* False, with errno set, if the kernel refuses, or the CPU is offline. */
bool sample_clock_open(struct sample_clock *clock, int cpu, int64_t period_us);
void sample_clock_close(struct sample_clock *clock);

/* The next tick is a whole period later. Take the samples first. */
void sample_clock_set_period(struct sample_clock *clock, int64_t period_us);

/* Takes the oldest sample of a process, without a system call. False if there is none. */
bool sample_clock_take(const struct sample_clock *clock, struct cpu_sample *sample);

#endif
