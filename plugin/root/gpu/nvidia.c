/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/nvidia.h"

#include <dlfcn.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>

#include "plugin/root/gpu/nvml_api.h"
#include "plugin/root/sources/sysfile.h"
#include "shared/core/slurm/conf_file.h"
#include "shared/core/util/units.h"

#define AS_SYMBOL(member, symbol, needed, ...) {#symbol, offsetof(struct nvml, member), needed},

struct nvml nvml;

static const struct symbol {
    const char *name;
    size_t offset;
    bool needed;
} symbols[] = {NVML_CALLS(AS_SYMBOL)};

static bool started;
static bool may_be_blind; /* it was started detached, and has opened no device since */

enum start {
    START_DETACHED,
    START_PLAIN,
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

/* NVIDIA's manual says that no start opens a device, and that taking its handle does. Yet it has a
 * flag for a start that attaches none, so a plain start is made only where that will not do. */
static bool start(enum start how, const struct settings *settings, struct error *error)
{
    if (started)
        return true;
    if (!load(settings->nvml_library, error))
        return false;
    may_be_blind = how == START_DETACHED && nvml.init_with_flags;
    nvml_status status = may_be_blind ? nvml.init_with_flags(NVML_START_DETACHED) : nvml.init();
    started = status == NVML_STATUS_OK;
    return started || error_set(error, "NVML does not start (its error %u)", status);
}

bool nvidia_start(const struct settings *settings, struct error *error)
{
    return start(START_DETACHED, settings, error);
}

void nvidia_close_all(void)
{
    if (started && nvml.shutdown)
        nvml.shutdown();
    started = may_be_blind = false;
}

/* The kernel then manages the device's memory, and keeps files' pages and those of malloc in it. A
 * GH200 is so unless it is told otherwise, and its first drivers cannot be asked. */
static bool is_numa_node(const struct gpu_device *device)
{
    unsigned node = 0;
    return nvml.numa_node ? nvml.numa_node(device->whole_handle, &node) == NVML_STATUS_OK
                          : strstr(device->identity.model, "GH200") != NULL;
}

static void identify(struct gpu_device *device)
{
    nvml.uuid(device->handle, device->identity.uuid, sizeof device->identity.uuid);
    nvml.name(device->handle, device->identity.model, sizeof device->identity.model);
    if (is_numa_node(device))
        device->identity.host_memory = known_int(1);
}

static nvml_status take_handle(struct gpu_device *device)
{
    if (!*device->bus_address)
        return nvml.by_index(device->nvml_index, &device->handle);
    return nvml.by_address ? nvml.by_address(device->bus_address, &device->handle)
                           : NVML_STATUS_NOT_SUPPORTED;
}

bool nvidia_open(struct gpu_device *device, const struct settings *settings, struct error *error)
{
    if (!nvidia_start(settings, error))
        return false;
    nvml_status status = take_handle(device);
    if (status != NVML_STATUS_OK && status != NVML_STATUS_LOST && may_be_blind) {
        nvidia_close_all();
        if (!start(START_PLAIN, settings, error))
            return false;
        status = take_handle(device);
    }
    if (status != NVML_STATUS_OK) {
        device->handle = NULL;
        device->is_lost = status == NVML_STATUS_LOST;
        return error_set(error, "NVML cannot open the device (its error %u)", status);
    }
    may_be_blind = false;
    device->whole_handle = device->handle;
    identify(device);
    return true;
}

static unsigned count_mig_places(nvml_device handle)
{
    unsigned mode = 0, pending = 0, places = 0;
    if (nvml.mig_mode && nvml.mig_places && nvml.mig_slice &&
        nvml.mig_mode(handle, &mode, &pending) == NVML_STATUS_OK && mode == NVML_MODE_MIG)
        nvml.mig_places(handle, &places);
    return places;
}

static maybe_int instance_of(nvml_device slice)
{
    unsigned id = 0;
    bool known = nvml.mig_instance && nvml.mig_instance(slice, &id) == NVML_STATUS_OK;
    return known ? known_int(id) : UNKNOWN_INT;
}

/* The compute instances of one GPU instance have its memory and its counters in common. */
static bool shares_instance(const struct gpu_device *slice, unsigned places)
{
    size_t count = 0;
    for (unsigned place = 0; slice->mig_instance.known && place < places; place++) {
        nvml_device other = NULL;
        count += nvml.mig_slice(slice->whole_handle, place, &other) == NVML_STATUS_OK &&
                 int_or(instance_of(other), -1) == slice->mig_instance.value;
    }
    return count > 1;
}

bool nvidia_open_slice(struct gpu_device *slice, const struct gpu_device *whole, size_t position)
{
    unsigned places = count_mig_places(whole->handle);
    size_t passed = 0;
    for (unsigned place = 0; place < places; place++) {
        nvml_device handle = NULL;
        if (nvml.mig_slice(whole->handle, place, &handle) != NVML_STATUS_OK)
            continue;
        if (passed++ == position) {
            *slice = (struct gpu_device){.identity = {.source = "nvml", .sharing = GPU_MIG},
                                         .handle = handle,
                                         .whole_handle = whole->handle,
                                         .mig_instance = instance_of(handle)};
            if (shares_instance(slice, places))
                slice->identity.sharing = GPU_SHARED;
            identify(slice);
            return true;
        }
    }
    return false;
}

static struct gpu_device *add_device(struct gpu_devices *devices)
{
    struct gpu_device *device = &devices->items[devices->count++];
    *device = (struct gpu_device){.maker = GPU_NVIDIA, .identity.source = "nvml"};
    return device;
}

/* Copies the value of a line such as "Model: \t NVIDIA H100". */
static void copy_field(char *value, size_t size, const struct sysfile *file, const char *key)
{
    const char *found = strstr(file->text, key);
    const char *text = found ? found + strlen(key) : "";
    text += strspn(text, " \t");
    snprintf(value, size, "%.*s", (int)strcspn(text, "\n"), text);
}

static size_t count_listed_slices(const char *proc, int64_t minor)
{
    char pattern[PATH_MAX + 64];
    snprintf(pattern, sizeof pattern, "%s/driver/nvidia/capabilities/gpu%" PRId64 "/mig/gi*/ci*",
             proc, minor);
    glob_t found = {0};
    size_t count = glob(pattern, GLOB_NOSORT, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void describe_listed(struct gpu_device *device, const char *proc, const char *folder)
{
    struct sysfile file;
    char digits[16];
    sysfile_read(&file, "%s/information", folder);
    snprintf(device->bus_address, sizeof device->bus_address, "%s", basename(folder));
    copy_field(device->identity.model, sizeof device->identity.model, &file, "Model:");
    copy_field(device->identity.uuid, sizeof device->identity.uuid, &file, "GPU UUID:");
    /* Until a client has woken the device, the driver may know neither. */
    if (text_is(device->identity.model, "Unknown"))
        *device->identity.model = '\0';
    if (strchr(device->identity.uuid, '?'))
        *device->identity.uuid = '\0';
    copy_field(digits, sizeof digits, &file, "Device Minor:");
    maybe_int minor = units_parse_count(digits);
    if (minor.known) {
        snprintf(device->files[0], sizeof device->files[0], "nvidia%s", digits);
        device->mig_slices = count_listed_slices(proc, minor.value);
    }
}

static bool list_from_proc(struct gpu_devices *devices, const char *sysfs)
{
    struct conf_path proc = conf_file_beside(sysfs, "proc");
    char pattern[PATH_MAX + 64];
    snprintf(pattern, sizeof pattern, "%s/driver/nvidia/gpus/*:*", proc.text);
    glob_t found = {0};
    bool listed = glob(pattern, 0, NULL, &found) == 0;
    for (size_t i = 0; listed && i < found.gl_pathc && devices->count < GPU_MAX_DEVICES; i++)
        describe_listed(add_device(devices), proc.text, found.gl_pathv[i]);
    globfree(&found);
    return listed;
}

static void describe_opened(struct gpu_device *device)
{
    struct gpu_device slice;
    unsigned minor = 0;
    if (nvml.minor(device->handle, &minor) == NVML_STATUS_OK)
        snprintf(device->files[0], sizeof device->files[0], "nvidia%u", minor);
    while (nvidia_open_slice(&slice, device, device->mig_slices))
        device->mig_slices++;
}

/* A device that cannot be opened keeps its place, or all after it would be mistaken. */
static bool list_from_nvml(struct gpu_devices *devices, const struct settings *settings,
                           struct error *error)
{
    if (!start(START_PLAIN, settings, error))
        return false;
    unsigned count = 0;
    nvml_status status = nvml.count(&count);
    for (unsigned i = 0; i < count && devices->count < GPU_MAX_DEVICES; i++) {
        struct gpu_device *device = add_device(devices);
        device->nvml_index = i;
        if (nvidia_open(device, settings, error))
            describe_opened(device);
        device->handle = NULL;
    }
    nvidia_close_all();
    return status == NVML_STATUS_OK ||
           error_set(error, "NVML does not start (its error %u)", status);
}

bool nvidia_list(struct gpu_devices *devices, const struct settings *settings, struct error *error)
{
    return list_from_proc(devices, settings->sysfs) || list_from_nvml(devices, settings, error);
}
