#include "plugin/os/sysfile.h"
#include "plugin/sources/cgroup.h"

static maybe_int cpu_us(const char *folder)
{
    maybe_int nanoseconds = sysfile_sample_number(folder, "cpuacct.usage");
    return nanoseconds.known ? known_int(nanoseconds.value / 1000) : UNKNOWN_INT;
}

static struct memory_reading memory(const char *folder)
{
    struct memory_reading reading = {
        .kernel_peak = sysfile_sample_number(folder, "memory.max_usage_in_bytes"),
    };
    struct sysfile file;
    sysfile_sample(&file, folder, "memory.stat");
    reading.working =
        maybe_add(sysfile_value(&file, "total_rss"), sysfile_value(&file, "total_shmem"));
    /* Most of the kernel's own memory is its records of files, and v1 does not split it. */
    reading.cache = sysfile_value(&file, "total_cache").value -
                    sysfile_value(&file, "total_shmem").value +
                    sysfile_sample_number(folder, "memory.kmem.usage_in_bytes").value;
    reading.total = sysfile_sample_number(folder, "memory.usage_in_bytes").value;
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

static maybe_int stall_us(const char *folder, enum stall stall)
{
    (void)folder;
    (void)stall;
    return UNKNOWN_INT;
}

const struct cgroup_reader cgroup_v1_reader = {cpu_us, memory, oom_kills, stall_us};
