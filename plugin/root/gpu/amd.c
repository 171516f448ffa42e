/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/amd.h"

#include <glob.h>
#include <stdio.h>

#include "plugin/root/sources/sysfile.h"

#define PERMILLE_PER_PERCENT 10
#define MICROWATTS_PER_MILLIWATT 1000

/* The first match of FOLDER/PATTERN, or "". */
static void find_file(char *path, size_t size, const char *folder, const char *pattern)
{
    glob_t found = {0};
    snprintf(path, size, "%s/%s", folder, pattern);
    bool any = glob(path, 0, NULL, &found) == 0;
    snprintf(path, size, "%s", any ? found.gl_pathv[0] : "");
    globfree(&found);
}

static void read_line(char *line, int size, const char *folder, const char *name)
{
    struct sysfile file;
    sysfile_read(&file, "%s/%s", folder, name);
    snprintf(line, (size_t)size, "%.*s", (int)strcspn(file.text, "\n"), file.text);
}

static maybe_int read_permille(const char *folder, const char *name)
{
    maybe_int percent = sysfile_number(folder, name);
    return percent.known ? known_int(min(percent.value, 100) * PERMILLE_PER_PERCENT) : UNKNOWN_INT;
}

/* Up to the MI200 the sensor gives an average, and from the MI300 the present draw. */
static maybe_int read_microwatts(const struct gpu_device *device)
{
    if (!*device->power_folder)
        return UNKNOWN_INT;
    maybe_int average = sysfile_number(device->power_folder, "power1_average");
    return average.known ? average : sysfile_number(device->power_folder, "power1_input");
}

struct gpu_reading amd_read(const struct gpu_device *device)
{
    struct gpu_reading reading = {
        .compute_permille = read_permille(device->folder, "gpu_busy_percent"),
        .media_permille = read_permille(device->folder, "vcn_busy_percent"),
        .bandwidth_permille = read_permille(device->folder, "mem_busy_percent"),
    };
    if (!device->identity.host_memory.known) {
        reading.mem_bytes = sysfile_number(device->folder, "mem_info_vram_used");
        reading.mem_total_bytes = sysfile_number(device->folder, "mem_info_vram_total");
    }
    struct sysfile errors;
    sysfile_read(&errors, "%s/ras/umc_err_count", device->folder);
    reading.ecc_corrected_counter = sysfile_value(&errors, "ce:");
    reading.ecc_uncorrected_counter = sysfile_value(&errors, "ue:");

    maybe_int microwatts = read_microwatts(device);
    int64_t dies = device->other_die ? 2 : 1;
    if (!microwatts.known)
        return reading;
    reading.power_mw = known_int(microwatts.value / MICROWATTS_PER_MILLIWATT / dies);
    maybe_int cap = sysfile_number(device->power_folder, "power1_cap");
    if (cap.known)
        reading.power_limit_mw = known_int(cap.value / MICROWATTS_PER_MILLIWATT / dies);
    return reading;
}

/* In any mode but SPX, an MI300 is several devices to Slurm, and one to sysfs. */
static bool is_partitioned(const char *folder)
{
    char mode[16];
    read_line(mode, sizeof mode, folder, "current_compute_partition");
    return *mode && !text_is(mode, "SPX");
}

static bool has_pci_id(const struct gpu_device *device, const char *id)
{
    char pci_id[16];
    read_line(pci_id, sizeof pci_id, device->folder, "device");
    return text_is(pci_id, id);
}

static void describe(struct gpu_device *device, const char *folder)
{
    static const char *const nodes[] = {"drm/renderD*", "drm/card*"};
    *device = (struct gpu_device){
        .maker = GPU_AMD, .identity.source = "amdgpu", .partitioned = is_partitioned(folder)};
    struct gpu_usage *identity = &device->identity;
    snprintf(device->folder, sizeof device->folder, "%s", folder);
    find_file(device->power_folder, sizeof device->power_folder, folder, "hwmon/hwmon*");
    read_line(identity->model, sizeof identity->model, folder, "product_name");
    read_line(identity->uuid, sizeof identity->uuid, folder, "unique_id");
    /* An MI300A has one memory and one sensor of power for its GPU and its CPUs. */
    if (has_pci_id(device, "0x74a0") || strstr(identity->model, "MI300A")) {
        identity->host_memory = known_int(1);
        *device->power_folder = '\0';
    }
    if (!*identity->uuid)
        snprintf(identity->uuid, sizeof identity->uuid, "%s", basename(folder));
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        char path[GPU_FOLDER_BYTES];
        find_file(path, sizeof path, folder, nodes[i]);
        snprintf(device->files[i], sizeof device->files[i], "%s", basename(path));
    }
}

static bool is_mi250_die(const struct gpu_device *device)
{
    return has_pci_id(device, "0x7408") || has_pci_id(device, "0x740c") ||
           strstr(device->identity.model, "MI250");
}

static bool reports_power(const struct gpu_device *device)
{
    return int_or(read_microwatts(device), 0) > 0;
}

/* The two dies of an MI250 are neighbours on the bus. One reports the power of both, and the other
 * zero or nothing. Dies that do not pair up so have no power that can be attributed. */
static void pair_dies(struct gpu_device dies[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct gpu_device *first = &dies[i], *second = first + 1;
        if (first->other_die || !is_mi250_die(first))
            continue;
        if (i + 1 == count || !is_mi250_die(second) ||
            reports_power(first) == reports_power(second)) {
            *first->power_folder = '\0';
            continue;
        }
        const struct gpu_device *primary = reports_power(first) ? first : second;
        struct gpu_device *secondary = primary == first ? second : first;
        memcpy(secondary->power_folder, primary->power_folder, sizeof primary->power_folder);
        first->other_die = second;
        second->other_die = first;
    }
}

void amd_list(struct gpu_devices *devices, const char *sysfs)
{
    char pattern[GPU_FOLDER_BYTES];
    snprintf(pattern, sizeof pattern, "%s/bus/pci/drivers/amdgpu/*:*", sysfs);
    size_t first = devices->count;
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && devices->count < GPU_MAX_DEVICES; i++)
            describe(&devices->items[devices->count++], found.gl_pathv[i]);
    globfree(&found);
    pair_dies(devices->items + first, devices->count - first);
}
