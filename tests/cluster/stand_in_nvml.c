/* A test double for NVML. Beside it, the file "devices" has a line for each GPU, which it reads
 * anew at every call: MINOR BUSY_PERCENT USED_MIB WATTS MIG_SLICES. The file "fault" may hold
 * "refuse", "hang" or "crash". */
#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "shared/util/base.h"

#define EXPORT(name, ...)  \
    int name(__VA_ARGS__); \
    int name(__VA_ARGS__)

enum {
    SUCCESS = 0,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    DRIVER_NOT_LOADED = 9
};
enum {
    MINOR,
    BUSY_PERCENT,
    USED_MIB,
    WATTS,
    MIG_SLICES
};
enum {
    MAX_DEVICES = 8,
    MAX_SLICES = 7
};

static struct handle {
    unsigned index;
    unsigned slice; /* from 1; 0 for the whole device */
} handles[MAX_DEVICES][MAX_SLICES + 1];

static bool read_line(char line[64], const char *name, unsigned number)
{
    char path[PATH_MAX];
    Dl_info self;
    dladdr(handles, &self);
    snprintf(path, sizeof path, "%.*s%s", (int)(basename(self.dli_fname) - self.dli_fname),
             self.dli_fname, name);
    FILE *file = fopen(path, "re");
    bool found = file != NULL;
    for (unsigned i = 0; found && i <= number; i++)
        found = fgets(line, 64, file) != NULL;
    if (file)
        fclose(file);
    return found;
}

static bool has_fault(const char *fault)
{
    char line[64];
    return read_line(line, "fault", 0) && after_prefix(line, fault);
}

static unsigned long long figure(const struct handle *device, int column)
{
    char line[64] = "", *at = line;
    unsigned long long value = 0;
    read_line(line, "devices", device->index);
    for (int i = 0; i <= column; i++)
        value = strtoull(at, &at, 10);
    return value;
}

EXPORT(nvmlInit_v2, void)
{
    return has_fault("refuse") ? DRIVER_NOT_LOADED : SUCCESS;
}

EXPORT(nvmlDeviceGetCount_v2, unsigned *count)
{
    char line[64];
    for (*count = 0; *count < MAX_DEVICES && read_line(line, "devices", *count);)
        ++*count;
    return SUCCESS;
}

EXPORT(nvmlDeviceGetHandleByIndex_v2, unsigned index, struct handle **device)
{
    *device = handles[index];
    (*device)->index = index;
    return SUCCESS;
}

EXPORT(nvmlDeviceGetUUID, const struct handle *device, char *text, unsigned size)
{
    snprintf(text, size, device->slice ? "MIG-%llu-%u" : "GPU-%llu", figure(device, MINOR),
             device->slice);
    return SUCCESS;
}

EXPORT(nvmlDeviceGetName, const struct handle *device, char *text, unsigned size)
{
    snprintf(text, size, "Stand-in %s", device->slice ? "slice" : "GPU");
    return SUCCESS;
}

EXPORT(nvmlDeviceGetMinorNumber, const struct handle *device, unsigned *minor)
{
    *minor = (unsigned)figure(device, MINOR);
    return SUCCESS;
}

EXPORT(nvmlDeviceGetUtilizationRates, const struct handle *device, unsigned rates[2])
{
    while (has_fault("hang"))
        sleep(1);
    if (has_fault("crash"))
        raise(SIGSEGV);
    rates[0] = rates[1] = (unsigned)figure(device, BUSY_PERCENT);
    return device->slice ? NOT_SUPPORTED : SUCCESS;
}

EXPORT(nvmlDeviceGetMemoryInfo, const struct handle *device, unsigned long long memory[3])
{
    memory[0] = 16 * GIB;
    memory[2] = (figure(device, USED_MIB) + device->slice) * MIB;
    memory[1] = memory[0] - memory[2];
    return SUCCESS;
}

EXPORT(nvmlDeviceGetTotalEnergyConsumption, const struct handle *device, unsigned long long *energy)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *energy =
        figure(device, WATTS) * (unsigned long long)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
    return SUCCESS;
}

EXPORT(nvmlDeviceGetMigMode, const struct handle *device, unsigned *current, unsigned *pending)
{
    *current = *pending = figure(device, MIG_SLICES) > 0;
    return SUCCESS;
}

EXPORT(nvmlDeviceGetMaxMigDeviceCount, const struct handle *device, unsigned *count)
{
    (void)device;
    *count = MAX_SLICES;
    return SUCCESS;
}

EXPORT(nvmlDeviceGetMigDeviceHandleByIndex, const struct handle *device, unsigned index,
       struct handle **slice)
{
    *slice = &handles[device->index][index + 1];
    **slice = (struct handle){device->index, index + 1};
    return index < figure(device, MIG_SLICES) ? SUCCESS : NOT_FOUND;
}
