/* AMD's GPUs, through the amdgpu driver's files in sysfs. */
#include <glob.h>
#include <stdio.h>

#include "plugin/gpu/device.h"
#include "plugin/os/sysfile.h"

/* The first match of FOLDER/PATTERN, or "". */
static void find_file(char *path, size_t size, const char *folder, const char *pattern)
{
    glob_t found = {0};
    snprintf(path, size, "%s/%s", folder, pattern);
    bool any = glob(path, 0, NULL, &found) == 0;
    snprintf(path, size, "%s", any ? found.gl_pathv[0] : "");
    globfree(&found);
}

static struct gpu_reading read_device(const struct gpu_device *device)
{
    struct gpu_reading reading = {
        .util_permille = sysfile_number(device->folder, "gpu_busy_percent"),
        .mem_bytes = sysfile_number(device->folder, "mem_info_vram_used"),
        .mem_total_bytes = sysfile_number(device->folder, "mem_info_vram_total"),
    };
    reading.util_permille.value *= 10;
    char sensors[1024];
    find_file(sensors, sizeof sensors, device->folder, "hwmon/hwmon*");
    if (!*sensors)
        return reading;
    maybe_int microwatts = sysfile_number(sensors, "power1_average");
    if (!microwatts.known)
        microwatts = sysfile_number(sensors, "power1_input");
    reading.power_mw = (maybe_int){microwatts.value / 1000, microwatts.known};
    return reading;
}

static void read_line(char *line, int size, const char *folder, const char *name)
{
    struct sysfile file;
    sysfile_read(&file, "%s/%s", folder, name);
    snprintf(line, (size_t)size, "%.*s", (int)strcspn(file.text, "\n"), file.text);
}

static void describe(struct gpu_device *device, const char *folder)
{
    static const char *const nodes[] = {"drm/renderD*", "drm/card*"};
    *device = (struct gpu_device){.identity.source = "amdgpu", .read = read_device};
    struct gpu_usage *identity = &device->identity;
    snprintf(device->folder, sizeof device->folder, "%s", folder);
    read_line(identity->model, sizeof identity->model, folder, "product_name");
    read_line(identity->uuid, sizeof identity->uuid, folder, "unique_id");
    if (!*identity->uuid)
        snprintf(identity->uuid, sizeof identity->uuid, "%s", basename(folder));
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        char path[1024];
        find_file(path, sizeof path, folder, nodes[i]);
        snprintf(device->files[i], sizeof device->files[i], "%s", basename(path));
    }
}

void amd_find(struct gpu_devices *devices, const char *sysfs)
{
    char pattern[512];
    snprintf(pattern, sizeof pattern, "%s/bus/pci/drivers/amdgpu/*:*", sysfs);
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && devices->count < GPU_MAX_DEVICES; i++)
            describe(&devices->items[devices->count++], found.gl_pathv[i]);
    globfree(&found);
}
