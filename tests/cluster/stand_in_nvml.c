/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A test double for NVML. It reads these files beside it anew at every call:
 *
 *     devices    a line for each GPU, in the order of the bus:
 *                MINOR BUSY_PERCENT USED_MIB WATTS MIG_SLICES DECODER_PERCENT
 *     activity   a line for each GPU; one without has none of the calls that tell of these:
 *                SM_PERCENT TENSOR_PERCENT BANDWIDTH_PERCENT BETWEEN_POLLS_PERCENT PROCESSES
 *                LIMIT_WATTS SLOWDOWN_BITS CORRECTED UNCORRECTED
 *     fault      "refuse" to start, "hang" or "crash" in a reading, "sleep" in the start while
 *                the file says so, "lost" devices, an "old" driver with no energy counter, or a
 *                "blind" one that finds no device after a start that attaches none, or a "tardy"
 *                one that closes a device only some time after its client was killed;
 *                devices that are "gone" once open, "ampere" with no GPM, "numa" nodes, or
 *                "divided" with all slices in one GPU instance
 *
 * The GPU on line N, counted from 0, has the bus address 0000:0N:00.0. Taking its handle opens it,
 * as with the real driver: that makes the file opened-MINOR, and holds a shared lock on it until
 * nvmlShutdown or the process's end. So `flock -n opened-MINOR true` is a reset, which is refused
 * while a client holds the device. The manual leaves a doubt about nvmlInit_v2, so here it does the
 * worst, and opens them all. */
#include <dlfcn.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "plugin/root/gpu/nvml_api.h"
#include "shared/core/util/base.h"

#define EXPORT(name, ...)  \
    int name(__VA_ARGS__); \
    int name(__VA_ARGS__)

enum {
    SUCCESS = 0,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    UNKNOWN_ERROR = 999,
};
enum column {
    MINOR,
    BUSY_PERCENT,
    USED_MIB,
    WATTS,
    MIG_SLICES,
    DECODER_PERCENT,
};
enum activity_column {
    SM_PERCENT,
    TENSOR_PERCENT,
    BANDWIDTH_PERCENT,
    BETWEEN_POLLS_PERCENT,
    PROCESSES,
    LIMIT_WATTS,
    SLOWDOWN_BITS,
    CORRECTED,
    UNCORRECTED,
};
enum {
    NO_ATTACH = 2,
    MAX_DEVICES = 8,
    MAX_SLICES = 7,
    LINE_BYTES = 64,
    FAULT_PAUSE_MS = 100,
    TARDY_MS = 1500,
};

static struct handle {
    unsigned index;
    unsigned slice; /* from 1; 0 for the whole device */
    FILE *lock;     /* while a whole device is open */
} handles[MAX_DEVICES][MAX_SLICES + 1];

static FILE *open_beside(const char *name, const char *mode)
{
    char path[PATH_MAX];
    Dl_info self;
    dladdr(handles, &self);
    snprintf(path, sizeof path, "%.*s%s", (int)(basename(self.dli_fname) - self.dli_fname),
             self.dli_fname, name);
    return fopen(path, mode);
}

static bool read_line(char line[LINE_BYTES], const char *name, unsigned number)
{
    FILE *file = open_beside(name, "re");
    bool found = file != NULL;
    for (unsigned i = 0; found && i <= number; i++)
        found = fgets(line, LINE_BYTES, file) != NULL;
    if (file)
        fclose(file);
    return found;
}

static bool has_fault(const char *fault)
{
    char line[LINE_BYTES];
    return read_line(line, "fault", 0) && after_prefix(line, fault);
}

static void wait_out(const char *fault)
{
    while (has_fault(fault))
        poll(NULL, 0, FAULT_PAUSE_MS);
}

static unsigned long long number_in(const char *name, unsigned line_number, unsigned column)
{
    char line[LINE_BYTES] = "", *at = line;
    unsigned long long value = 0;
    read_line(line, name, line_number);
    for (unsigned i = 0; i <= column; i++)
        value = strtoull(at, &at, 10);
    return value;
}

static unsigned long long figure(const struct handle *device, enum column column)
{
    return number_in("devices", device->index, column);
}

static unsigned activity(const struct handle *device, enum activity_column column)
{
    return (unsigned)number_in("activity", device->index, column);
}

static int status_of_activity(const struct handle *device)
{
    char line[LINE_BYTES];
    return read_line(line, "activity", device->index) ? SUCCESS : NOT_SUPPORTED;
}

static bool is_detached;

EXPORT(nvmlInitWithFlags, unsigned flags)
{
    is_detached = flags & NO_ATTACH;
    wait_out("sleep");
    return has_fault("refuse") ? DRIVER_NOT_LOADED : SUCCESS;
}

EXPORT(nvmlShutdown, void)
{
    for (size_t i = 0; i < MAX_DEVICES; i++) {
        if (handles[i]->lock)
            fclose(handles[i]->lock);
        handles[i]->lock = NULL;
    }
    return SUCCESS;
}

EXPORT(nvmlDeviceGetCount_v2, unsigned *count)
{
    char line[LINE_BYTES];
    for (*count = 0; *count < MAX_DEVICES && read_line(line, "devices", *count);)
        ++*count;
    return SUCCESS;
}

/* A copy of the client keeps all its files, as one does that is still in the driver. */
static void outlive_client(void)
{
    pid_t client = getpid();
    if (fork() != 0)
        return;
    while (getppid() == client)
        poll(NULL, 0, FAULT_PAUSE_MS);
    poll(NULL, 0, TARDY_MS);
    nvmlShutdown();
    _exit(EXIT_SUCCESS);
}

EXPORT(nvmlDeviceGetHandleByIndex_v2, unsigned index, struct handle **device)
{
    char name[LINE_BYTES];
    if (index >= MAX_DEVICES || !read_line(name, "devices", index))
        return NOT_FOUND;
    if (is_detached && has_fault("blind"))
        return UNKNOWN_ERROR;
    if (has_fault("lost"))
        return GPU_IS_LOST;
    struct handle *whole = *device = handles[index];
    whole->index = index;
    snprintf(name, sizeof name, "opened-%llu", figure(whole, MINOR));
    if (!whole->lock)
        whole->lock = open_beside(name, "ae");
    if (whole->lock)
        flock(fileno(whole->lock), LOCK_SH);
    if (has_fault("tardy"))
        outlive_client();
    return SUCCESS;
}

EXPORT(nvmlInit_v2, void)
{
    int status = nvmlInitWithFlags(0);
    struct handle *device = NULL;
    for (unsigned index = 0; status == SUCCESS && index < MAX_DEVICES; index++)
        nvmlDeviceGetHandleByIndex_v2(index, &device);
    return status;
}

EXPORT(nvmlDeviceGetHandleByPciBusId_v2, const char *address, struct handle **device)
{
    const char *bus = after_prefix(address, "0000:");
    return bus ? nvmlDeviceGetHandleByIndex_v2((unsigned)strtoul(bus, NULL, 16), device)
               : NOT_FOUND;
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
    wait_out("hang");
    if (has_fault("crash"))
        raise(SIGKILL);
    rates[0] = (unsigned)figure(device, BUSY_PERCENT);
    rates[1] = activity(device, BANDWIDTH_PERCENT);
    return figure(device, MIG_SLICES) ? NOT_SUPPORTED : SUCCESS;
}

EXPORT(nvmlDeviceGetEncoderUtilization, const struct handle *device, unsigned *percent,
       unsigned *period_us)
{
    (void)device;
    *percent = *period_us = 0;
    return NOT_SUPPORTED;
}

EXPORT(nvmlDeviceGetDecoderUtilization, const struct handle *device, unsigned *percent,
       unsigned *period_us)
{
    *percent = (unsigned)figure(device, DECODER_PERCENT);
    *period_us = USEC_PER_SEC;
    return SUCCESS;
}

EXPORT(nvmlDeviceGetMemoryInfo, const struct handle *device, unsigned long long memory[3])
{
    memory[0] = 16 * GIB;
    memory[2] = (figure(device, USED_MIB) + device->slice) * MIB;
    memory[1] = memory[0] - memory[2];
    return has_fault("gone") ? GPU_IS_LOST : SUCCESS;
}

EXPORT(nvmlDeviceGetTotalEnergyConsumption, const struct handle *device, unsigned long long *energy)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *energy =
        figure(device, WATTS) * (unsigned long long)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
    return has_fault("old") ? NOT_SUPPORTED : SUCCESS;
}

EXPORT(nvmlDeviceGetPowerUsage, const struct handle *device, unsigned *milliwatts)
{
    *milliwatts = (unsigned)figure(device, WATTS) * 1000;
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
    **slice = (struct handle){.index = device->index, .slice = index + 1};
    return index < figure(device, MIG_SLICES) ? SUCCESS : NOT_FOUND;
}

EXPORT(nvmlDeviceGetGpuInstanceId, const struct handle *device, unsigned *id)
{
    *id = has_fault("divided") ? 1 : device->slice;
    return SUCCESS;
}

EXPORT(nvmlDeviceGetNumaNodeId, const struct handle *device, unsigned *node)
{
    *node = device->index + 1;
    return has_fault("numa") ? SUCCESS : NOT_SUPPORTED;
}

EXPORT(nvmlDeviceGetEnforcedPowerLimit, const struct handle *device, unsigned *milliwatts)
{
    *milliwatts = activity(device, LIMIT_WATTS) * 1000;
    return status_of_activity(device);
}

EXPORT(nvmlDeviceGetCurrentClocksEventReasons, const struct handle *device,
       unsigned long long *bits)
{
    *bits = activity(device, SLOWDOWN_BITS);
    return status_of_activity(device);
}

EXPORT(nvmlDeviceGetTotalEccErrors, const struct handle *device, unsigned is_uncorrected,
       unsigned is_for_life, unsigned long long *count)
{
    *count = activity(device, is_uncorrected ? UNCORRECTED : CORRECTED);
    return is_for_life ? NOT_SUPPORTED : status_of_activity(device);
}

EXPORT(nvmlDeviceGetComputeRunningProcesses_v3, const struct handle *device, unsigned *count,
       const void *processes)
{
    *count = activity(device, PROCESSES);
    return *count && !processes ? INSUFFICIENT_SIZE : status_of_activity(device);
}

/* Its ring holds ten seconds, and is new at each call. All the work is in one sample of the ten. */
EXPORT(nvmlDeviceGetSamples, const struct handle *device, unsigned kind, unsigned long long seen_us,
       unsigned *type, unsigned *count, nvml_sample samples[])
{
    unsigned percent = activity(device, BETWEEN_POLLS_PERCENT);
    *type = NVML_TYPE_UNSIGNED;
    *count = 10;
    for (unsigned i = 0; i < *count; i++) {
        samples[i].timeStamp = seen_us + (i + 1) * USEC_PER_SEC;
        samples[i].sampleValue.uiVal = percent > 10 ? percent : (i == 3) * percent * 10;
    }
    return kind == NVML_HISTORY_OF_UTILISATION ? status_of_activity(device) : NOT_SUPPORTED;
}

EXPORT(nvmlGpmQueryDeviceSupport, const struct handle *device, nvml_gpm_support *support)
{
    support->isSupportedDevice = status_of_activity(device) == SUCCESS && !has_fault("ampere");
    return support->version == NVML_GPM_VERSION ? SUCCESS : NOT_SUPPORTED;
}

struct gpm_sample {
    struct handle device;
    unsigned serial;
};

EXPORT(nvmlGpmSampleAlloc, struct gpm_sample **sample)
{
    static struct gpm_sample samples[2 * MAX_DEVICES * MAX_SLICES];
    static size_t used;
    *sample = &samples[used++ % COUNT_OF(samples)];
    return SUCCESS;
}

EXPORT(nvmlGpmMigSampleGet, const struct handle *device, unsigned instance,
       struct gpm_sample *sample)
{
    static unsigned serial;
    *sample = (struct gpm_sample){{.index = device->index, .slice = instance}, ++serial};
    return device->slice ? NOT_SUPPORTED : SUCCESS;
}

EXPORT(nvmlGpmSampleGet, const struct handle *device, struct gpm_sample *sample)
{
    return nvmlGpmMigSampleGet(device, 0, sample);
}

/* A slice has its own number added, as with memory. */
EXPORT(nvmlGpmMetricsGet, nvml_gpm_query *query)
{
    const struct gpm_sample *earlier = query->sample1, *later = query->sample2;
    for (unsigned i = 0; i < query->numMetrics; i++) {
        unsigned id = query->metrics[i].metricId;
        enum activity_column column = id == NVML_GPM_SM       ? SM_PERCENT
                                      : id == NVML_GPM_TENSOR ? TENSOR_PERCENT
                                                              : BANDWIDTH_PERCENT;
        query->metrics[i].value = activity(&later->device, column) + later->device.slice;
    }
    return earlier->serial && earlier->serial < later->serial ? SUCCESS : NOT_SUPPORTED;
}
