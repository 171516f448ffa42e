#include "plugin/os/sysfile.h"
#include "plugin/sources/cgroup.h"
#include "shared/util/units.h"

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

static struct memory_reading memory(const char *folder)
{
    struct memory_reading reading = {.kernel_peak = sysfile_sample_number(folder, "memory.peak")};
    struct sysfile file;
    sysfile_sample(&file, folder, "memory.stat");
    reading.working = maybe_add(sysfile_value(&file, "anon"), sysfile_value(&file, "shmem"));
    reading.cache = sysfile_value(&file, "file").value - sysfile_value(&file, "shmem").value +
                    sysfile_value(&file, "slab_reclaimable").value;
    reading.total = sysfile_sample_number(folder, "memory.current").value;
    return reading;
}

static maybe_int oom_kills(const char *folder)
{
    return value_in(folder, "memory.events", "oom_kill");
}

/* The first line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=123". */
static maybe_int stall_us(const char *folder, enum stall stall)
{
    static const char *const names[STALL_COUNT] = {"cpu", "memory", "io"};
    struct sysfile file;
    sysfile_read(&file, "%s/%s.pressure", folder, names[stall]);
    const char *total = strstr(file.text, "total=");
    if (!total)
        return UNKNOWN_INT;
    total += strlen("total=");
    return units_take_count(&total);
}

const struct cgroup_reader cgroup_v2_reader = {cpu_us, memory, oom_kills, stall_us};
