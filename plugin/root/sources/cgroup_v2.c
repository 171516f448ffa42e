/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/cgroup.h"
#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/units.h"

static const struct cgroup_counter step_counters[] = {
    {FIGURE_CPU_USER, "cpu.stat", "user_usec", NULL},
    {FIGURE_CPU_SYSTEM, "cpu.stat", "system_usec", NULL},
    {FIGURE_REFAULTS, "memory.stat", "workingset_refault", pages_to_bytes}, /* before Linux 5.9 */
    {FIGURE_REFAULTS, "memory.stat", "workingset_refault_file", pages_to_bytes},
};

static const struct {
    enum figure figure;
    const char *file;
} stalls[] = {
    {FIGURE_CPU_STALL, "cpu.pressure"},
    {FIGURE_MEM_STALL, "memory.pressure"},
    {FIGURE_IO_STALL, "io.pressure"},
};

static maybe_int value_in(const char *folder, const char *name, const char *key)
{
    struct sysfile file;
    sysfile_sample(&file, folder, name);
    return sysfile_value(&file, key);
}

static maybe_int cpu_us(const char *folder)
{
    return value_in(folder, "cpu.stat", "usage_usec");
}

/* The parts of kernel memory that had names before Linux 5.18 added their total, "kernel". Drivers'
 * pages are not among them. */
static int64_t named_kernel_bytes(const struct sysfile *stat)
{
    static const char *const keys[] = {"kernel_stack", "pagetables", "percpu",
                                       "slab_unreclaimable"};
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        bytes += sysfile_value(stat, keys[i]).value;
    return bytes;
}

/* The kernel counts shared memory among the files. It lists hugetlb only where it charges it. */
static struct memory_reading memory(const char *folder)
{
    maybe_int kernel_peak = sysfile_sample_number(folder, "memory.peak");
    struct sysfile file;
    sysfile_sample(&file, folder, "memory.stat");
    maybe_int heap = sysfile_value(&file, "anon"), kernel = sysfile_value(&file, "kernel");
    int64_t shared = sysfile_value(&file, "shmem").value;
    int64_t reclaimable_slab = sysfile_value(&file, "slab_reclaimable").value;
    struct memory_reading reading = {
        .is_known = heap.known,
        .kinds = {.heap = heap.value + sysfile_value(&file, "hugetlb").value,
                  .shared = shared,
                  .kernel = sysfile_value(&file, "sock").value},
        .kernel_peak = kernel_peak,
        .cache = sysfile_value(&file, "file").value - shared + reclaimable_slab,
        .mapped = max(0, sysfile_value(&file, "file_mapped").value - shared),
        .total = sysfile_sample_number(folder, "memory.current").value,
    };
    /* A page that is on its way to or from swap counts in both places. */
    int64_t swapped = max(0, sysfile_sample_number(folder, "memory.swap.current").value -
                                 sysfile_value(&file, "swapcached").value);
    reading.kinds.heap += swapped;
    reading.total += swapped;
    if (kernel.known) {
        reading.kinds.kernel += max(0, kernel.value - reclaimable_slab);
    } else {
        reading.kinds.kernel += named_kernel_bytes(&file);
        int64_t explained = reading.kinds.heap + shared + reading.kinds.kernel + reading.cache;
        reading.kernel_or_noise = max(0, reading.total - explained);
    }
    return reading;
}

static maybe_int oom_kills(const char *folder)
{
    return value_in(folder, "memory.events", "oom_kill");
}

/* The first line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=123". */
void cgroup_v2_read_stalls(const char *folder, maybe_int figures[FIGURE_COUNT])
{
    for (size_t i = 0; i < COUNT_OF(stalls); i++) {
        struct sysfile file;
        sysfile_read(&file, "%s/%s", folder, stalls[i].file);
        const char *total = strstr(file.text, "total=");
        if (total) {
            total += strlen("total=");
            figures[stalls[i].figure] = units_take_count(&total);
        }
    }
}

const struct cgroup_reader cgroup_v2_reader = {
    cpu_us, memory, oom_kills, "memory.max", step_counters, COUNT_OF(step_counters)};
