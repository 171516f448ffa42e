/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/metered_job.h"

#include "shared/core/util/clock.h"
#include "tests/unit/support.h"

#define BOOTED_MS 100000

struct metered_job metered;

/* Scans seem to cost nothing, so that every sample has one. */
static int64_t stand_in_clock(clockid_t clock)
{
    return clock == CLOCK_THREAD_CPUTIME_ID ? 0 : metered.now_ms * 1000;
}

struct kernel_process metered_child(pid_t pid, pid_t parent, const char *command_line)
{
    return (struct kernel_process){
        .pid = pid,
        .parent = parent,
        .birth_ms = metered.now_ms,
        .name = basename(TEXT("%.*s", (int)strcspn(command_line, " "), command_line)),
        .command_line = command_line,
        .image = pid,
        .job_id = METERED_JOB,
        .step = metered.event.step,
    };
}

void metered_set_cgroups(struct kernel_cgroup cgroup)
{
    kernel_set_cgroup(METERED_JOB, metered.event.step, &cgroup);
    kernel_set_cgroup(METERED_JOB, NULL, &cgroup);
}

void metered_prepare(enum source version, const char *step)
{
    meter_free(&metered.meter);
    memset(&metered, 0, sizeof metered);
    metered.now_ms = metered.meter.state.origin_ms = BOOTED_MS;
    clock_replace(stand_in_clock);
    kernel_begin(version);
    metered.event = (struct event){.job_id = known_int(METERED_JOB),
                                   .step = step,
                                   .command = "solver",
                                   .stepd_pid = known_int(STEPD),
                                   .tasks = known_int(1),
                                   .task_pid = known_int(TASK)};
    metered.stepd = (struct kernel_process){.pid = STEPD, .birth_ms = 500, .name = "slurmstepd"};
    metered.task = metered_child(TASK, STEPD, "/bin/bash /var/spool/slurmd/job7/slurm_script");
    metered.task.name = "slurm_script";
    metered_set_cgroups((struct kernel_cgroup){0});
}

void metered_start(void)
{
    kernel_set_process(&metered.stepd);
    kernel_set_process(&metered.task);
    meter_step_began(&metered.meter, &metered.event);
    meter_task_started(&metered.meter, &metered.event);
}

void metered_begin(enum source version)
{
    metered_prepare(version, "batch");
    metered_start();
}

static void add_counters(struct kernel_counters *total, const struct kernel_counters *part)
{
    total->user_ms += part->user_ms;
    total->system_ms += part->system_ms;
    total->minor_faults += part->minor_faults;
    total->major_faults += part->major_faults;
    total->read_bytes += part->read_bytes;
    total->write_bytes += part->write_bytes;
    total->storage_read_bytes += part->storage_read_bytes;
    total->storage_write_bytes += part->storage_write_bytes;
    total->cancelled_bytes += part->cancelled_bytes;
}

void metered_reap(struct kernel_process *parent, const struct kernel_process *child)
{
    add_counters(&parent->reaped, &child->own);
    add_counters(&parent->reaped, &child->reaped);
    kernel_remove_process(child->pid);
    kernel_set_process(parent);
}

void metered_tick(void)
{
    metered.now_ms += 1000;
    meter_sample(&metered.meter, false);
}

struct node_usage metered_report(void)
{
    struct node_usage usage = {0};
    meter_report(&metered.meter, &usage, &test_arena);
    return usage;
}

struct node_usage metered_end(int wait_status)
{
    metered.now_ms += 1000;
    metered_reap(&metered.stepd, &metered.task);
    metered.event.wait_status = known_int(wait_status);
    meter_task_exited(&metered.meter, &metered.event);
    meter_step_ended(&metered.meter, &metered.event);
    meter_finish(&metered.meter);
    return metered_report();
}

const struct program_usage *program_named(const struct node_usage *usage, const char *name)
{
    const char *names = "";
    for (size_t i = 0; i < usage->program_count; i++) {
        if (text_is(usage->programs[i].name, name))
            return &usage->programs[i];
        names = TEXT("%s [%s]", names, usage->programs[i].name);
    }
    fail_msg("no program \"%s\" among%s", name, names);
    return NULL;
}
