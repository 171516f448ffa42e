/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/cgroup.h"
#include "plugin/root/sources/sysfile.h"

static const struct cgroup_counter step_counters[] = {
    {FIGURE_CPU_USER, "cpuacct.stat", "user", ticks_to_us},
    {FIGURE_CPU_SYSTEM, "cpuacct.stat", "system", ticks_to_us},
    {FIGURE_REFAULTS, "memory.stat", "total_workingset_refault_file", pages_to_bytes},
};

static maybe_int cpu_us(const char *folder)
{
    maybe_int nanoseconds = sysfile_sample_number(folder, "cpuacct.usage");
    return nanoseconds.known ? known_int(nanoseconds.value / 1000) : UNKNOWN_INT;
}

/* The kernel counts shared memory among the cache and the mapped files. */
static struct memory_reading memory(const char *folder)
{
    maybe_int kernel_peak = sysfile_sample_number(folder, "memory.max_usage_in_bytes");
    struct sysfile file;
    sysfile_sample(&file, folder, "memory.stat");
    maybe_int heap = sysfile_value(&file, "total_rss");
    int64_t shared = sysfile_value(&file, "total_shmem").value;
    struct memory_reading reading = {
        .is_known = heap.known,
        .kinds = {.heap = heap.value, .shared = shared},
        .kernel_peak = kernel_peak,
        .cache = sysfile_value(&file, "total_cache").value - shared,
        .mapped = max(0, sysfile_value(&file, "total_mapped_file").value - shared),
    };
    reading.kernel_or_cache = sysfile_sample_number(folder, "memory.kmem.usage_in_bytes").value;
    reading.total = sysfile_sample_number(folder, "memory.usage_in_bytes").value;
    int64_t swapped = sysfile_value(&file, "total_swap").value;
    reading.kinds.heap += swapped;
    reading.total += swapped;
    return reading;
}

/* A kill is counted only in the cgroup of the victim, not in those above it. */
static void add_kills(void *total, const char *folder)
{
    struct sysfile file;
    sysfile_read(&file, "%s/memory.oom_control", folder);
    *(maybe_int *)total = maybe_add(*(maybe_int *)total, sysfile_value(&file, "oom_kill"));
    sysfile_each_folder(folder, add_kills, total);
}

static maybe_int oom_kills(const char *folder)
{
    maybe_int total = UNKNOWN_INT;
    add_kills(&total, folder);
    return total;
}

const struct cgroup_reader cgroup_v1_reader = {
    cpu_us, memory, oom_kills, "memory.limit_in_bytes", step_counters, COUNT_OF(step_counters)};
