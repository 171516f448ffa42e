/* NVIDIA's GPUs, through NVML. Its header is not in every distribution, so the little that we use
 * is declared here. */
#include <dlfcn.h>
#include <stdio.h>

#include "plugin/gpu/device.h"

#define NVML_SUCCESS 0
#define NVML_MIG_ENABLED 1

struct nvml_utilisation {
    unsigned gpu_percent, memory_percent;
};

struct nvml_memory {
    unsigned long long total, free, used;
};

/* The first version of the call counts the driver's own reserve as used. */
struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

static struct nvml {
    int (*init)(void);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*name)(void *device, char *text, unsigned size);
    int (*minor)(void *device, unsigned *minor);
    int (*utilisation)(void *device, struct nvml_utilisation *rates);
    int (*memory)(void *device, struct nvml_memory *memory);
    /* Older drivers lack those that follow. */
    int (*memory_v2)(void *device, struct nvml_memory_v2 *memory);
    int (*energy)(void *device, unsigned long long *millijoules);
    int (*power)(void *device, unsigned *milliwatts);
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending);
    int (*mig_count)(void *device, unsigned *count);
    int (*mig_handle)(void *device, unsigned index, void **slice);
} nvml;

static const struct symbol {
    const char *name;
    size_t offset;
    bool needed;
} symbols[] = {
    {"nvmlInit_v2", offsetof(struct nvml, init), true},
    {"nvmlDeviceGetCount_v2", offsetof(struct nvml, count), true},
    {"nvmlDeviceGetHandleByIndex_v2", offsetof(struct nvml, handle), true},
    {"nvmlDeviceGetUUID", offsetof(struct nvml, uuid), true},
    {"nvmlDeviceGetName", offsetof(struct nvml, name), true},
    {"nvmlDeviceGetMinorNumber", offsetof(struct nvml, minor), true},
    {"nvmlDeviceGetUtilizationRates", offsetof(struct nvml, utilisation), true},
    {"nvmlDeviceGetMemoryInfo", offsetof(struct nvml, memory), true},
    {"nvmlDeviceGetMemoryInfo_v2", offsetof(struct nvml, memory_v2), false},
    {"nvmlDeviceGetTotalEnergyConsumption", offsetof(struct nvml, energy), false},
    {"nvmlDeviceGetPowerUsage", offsetof(struct nvml, power), false},
    {"nvmlDeviceGetMigMode", offsetof(struct nvml, mig_mode), false},
    {"nvmlDeviceGetMaxMigDeviceCount", offsetof(struct nvml, mig_count), false},
    {"nvmlDeviceGetMigDeviceHandleByIndex", offsetof(struct nvml, mig_handle), false},
};

static bool load(const char *library, struct error *error)
{
    void *loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!loaded)
        return error_set(error, "%s", dlerror());
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        void *function = dlsym(loaded, symbols[i].name);
        if (!function && symbols[i].needed)
            return error_set(error, "%s has no %s", library, symbols[i].name);
        memcpy((char *)&nvml + symbols[i].offset, &function, sizeof function);
    }
    return true;
}

static struct gpu_reading read_memory(const struct gpu_device *device)
{
    struct nvml_memory_v2 newer = {.version = (unsigned)sizeof newer | 2U << 24};
    struct nvml_memory older = {0};
    if (nvml.memory_v2 && nvml.memory_v2(device->handle, &newer) == NVML_SUCCESS)
        older = (struct nvml_memory){newer.total, newer.free, newer.used};
    else if (nvml.memory(device->handle, &older) != NVML_SUCCESS)
        return (struct gpu_reading){0};
    return (struct gpu_reading){.mem_bytes = known_int((int64_t)older.used),
                                .mem_total_bytes = known_int((int64_t)older.total)};
}

static struct gpu_reading read_whole(const struct gpu_device *device)
{
    struct gpu_reading reading = read_memory(device);
    struct nvml_utilisation rates = {0};
    unsigned long long millijoules = 0;
    unsigned milliwatts = 0;
    if (nvml.utilisation(device->handle, &rates) == NVML_SUCCESS)
        reading.util_permille = known_int(10 * (int64_t)rates.gpu_percent);
    if (nvml.energy && nvml.energy(device->handle, &millijoules) == NVML_SUCCESS)
        reading.energy_counter_mj = known_int((int64_t)millijoules);
    else if (nvml.power && nvml.power(device->handle, &milliwatts) == NVML_SUCCESS)
        reading.power_mw = known_int(milliwatts);
    return reading;
}

/* A device that cannot be opened keeps its place, or all after it would be mistaken. */
static void add(struct gpu_devices *devices, void *handle, maybe_int minor,
                enum gpu_sharing sharing)
{
    if (devices->count == GPU_MAX_DEVICES)
        return;
    struct gpu_device *device = &devices->items[devices->count++];
    *device = (struct gpu_device){.identity = {.source = "nvml", .sharing = sharing}};
    if (!handle)
        return;
    device->handle = handle;
    device->read = sharing == GPU_MIG ? read_memory : read_whole;
    nvml.uuid(handle, device->identity.uuid, sizeof device->identity.uuid);
    nvml.name(handle, device->identity.model, sizeof device->identity.model);
    if (minor.known)
        snprintf(device->files[0], sizeof device->files[0], "nvidia%d", (int)minor.value);
}

static bool add_slices(struct gpu_devices *devices, void *handle, maybe_int minor)
{
    unsigned mode = 0, pending = 0, count = 0;
    if (!nvml.mig_mode || !nvml.mig_count || !nvml.mig_handle ||
        nvml.mig_mode(handle, &mode, &pending) != NVML_SUCCESS || mode != NVML_MIG_ENABLED)
        return false;
    nvml.mig_count(handle, &count);
    for (unsigned i = 0; i < count; i++) {
        void *slice = NULL;
        if (nvml.mig_handle(handle, i, &slice) == NVML_SUCCESS)
            add(devices, slice, minor, GPU_MIG);
    }
    return true;
}

bool nvidia_find(struct gpu_devices *devices, const char *library, struct error *error)
{
    if (!load(library, error))
        return false;
    unsigned count = 0;
    int status = nvml.init();
    if (status != NVML_SUCCESS || (status = nvml.count(&count)) != NVML_SUCCESS)
        return error_set(error, "NVML does not start (its error %d)", status);
    for (unsigned i = 0; i < count; i++) {
        void *handle = NULL;
        unsigned number = 0;
        maybe_int minor = UNKNOWN_INT;
        if (nvml.handle(i, &handle) != NVML_SUCCESS)
            handle = NULL;
        if (handle && nvml.minor(handle, &number) == NVML_SUCCESS)
            minor = known_int(number);
        if (!handle || !add_slices(devices, handle, minor))
            add(devices, handle, minor, GPU_WHOLE);
    }
    return true;
}
