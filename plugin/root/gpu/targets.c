/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/targets.h"

#include <stdio.h>

#include "plugin/root/gpu/amd.h"
#include "plugin/root/gpu/nvidia.h"
#include "plugin/root/gpu/nvidia_read.h"
#include "plugin/root/gpu/order.h"
#include "shared/core/slurm/conf_file.h"
#include "shared/core/util/clock.h"

/* What an index stands for, before its device is opened for good. */
struct choice {
    size_t index;
    char uuid[sizeof((struct gpu_usage){0}).uuid]; /* as Slurm gave it; empty if it gave none */
    struct gpu_place place;
    maybe_int slice_position;
};

/* Slurm's list has a word for each index, which is a plain number where it has no UUID. */
static void copy_uuid(struct choice *choice, const char *list, size_t position)
{
    for (; position && *list; position--) {
        list += strcspn(list, ",");
        list += *list == ',';
    }
    if (after_prefix(list, "GPU-") || after_prefix(list, "MIG-"))
        snprintf(choice->uuid, sizeof choice->uuid, "%.*s", (int)strcspn(list, ","), list);
}

static bool find_slice_in(struct choice *choice, const struct gpu_device *device,
                          const struct settings *settings)
{
    struct gpu_device whole = *device, slice;
    struct error ignored;
    if (!device->mig_slices || !nvidia_open(&whole, settings, &ignored))
        return false;
    for (size_t position = 0; nvidia_open_slice(&slice, &whole, position); position++) {
        if (text_is(slice.identity.uuid, choice->uuid)) {
            choice->place = (struct gpu_place){device, true};
            choice->slice_position = known_int((int64_t)position);
            return true;
        }
    }
    return false;
}

/* Only its UUID tells one slice from another, and only an open device tells its slices' UUIDs. The
 * device that Slurm's order points to is asked first, so that others are rarely touched. */
static void find_slice(struct choice *choice, const struct gpu_devices *devices,
                       const struct settings *settings)
{
    bool found = choice->place.device && find_slice_in(choice, choice->place.device, settings);
    for (size_t i = 0; !found && i < devices->count; i++)
        found = find_slice_in(choice, &devices->items[i], settings);
    choice->place.is_slice = true;
    nvidia_close_all();
}

static size_t choose_allocated(struct choice choices[], const struct gpu_assignment *assignment,
                               const struct gres_conf *conf, const struct gpu_devices *devices)
{
    size_t count = 0;
    for (size_t index = 0; index < GPU_MAX_DEVICES; index++) {
        if (!(assignment->allocation.indices >> index & 1))
            continue;
        struct choice *choice = &choices[count];
        *choice = (struct choice){.index = index, .place = gpu_order_find(conf, devices, index)};
        copy_uuid(choice, assignment->allocation.uuids, count++);
        if (after_prefix(choice->uuid, "MIG-"))
            find_slice(choice, devices, assignment->settings);
        for (size_t i = 0; *choice->uuid && i < devices->count; i++)
            if (text_is(devices->items[i].identity.uuid, choice->uuid))
                choice->place.device = &devices->items[i];
    }
    return count;
}

static size_t choose_all(struct choice choices[], const struct gpu_devices *devices)
{
    size_t count = 0;
    for (const struct gpu_device *device = devices->items; device < devices->items + devices->count;
         device++) {
        int64_t parts = max(1, (int64_t)device->mig_slices);
        for (int64_t part = 0; part < parts && count < GPU_MAX_DEVICES; part++, count++)
            choices[count] = (struct choice){.index = count,
                                             .place = {device, device->mig_slices > 0},
                                             .slice_position = known_int(part)};
    }
    return count;
}

/* False if the driver failed. A device that is lost, or turns out not to be the one that Slurm
 * named, is left unread, and the latter with no identity. */
static bool open_nvidia(struct gpu_target *target, const struct choice *choice,
                        const struct settings *settings, struct error *error)
{
    struct gpu_device whole = target->device;
    if (!nvidia_open(&whole, settings, error)) {
        target->sample.reading.is_lost = whole.is_lost;
        return whole.is_lost;
    }
    target->device = whole;
    if (choice->place.is_slice &&
        !nvidia_open_slice(&target->device, &whole, (size_t)choice->slice_position.value))
        return error_set(error, "NVML cannot open the MIG slice");
    target->is_read = !*choice->uuid || text_is(target->device.identity.uuid, choice->uuid);
    if (!target->is_read) {
        error_set(error, "it is not certain which device is Slurm's GPU %zu", choice->index);
        target->device.identity = (struct gpu_usage){0};
    }
    target->is_read &= target->device.identity.sharing != GPU_SHARED;
    if (target->is_read && choice->place.is_slice == target->device.mig_instance.known) {
        memcpy(target->sample.source.bus_address, whole.bus_address, sizeof whole.bus_address);
        target->sample.source.mig_instance = target->device.mig_instance;
    }
    return true;
}

/* False if the driver failed. */
static bool open_target(struct gpu_target *target, const struct choice *choice, bool shared,
                        const struct settings *settings, struct error *error)
{
    const struct gpu_device *device = choice->place.device;
    if (choice->place.is_slice && !choice->slice_position.known) {
        target->device.identity.sharing = shared ? GPU_SHARED : GPU_MIG;
        return true;
    }
    if (!device) {
        target->device.identity.sharing = shared ? GPU_SHARED : GPU_WHOLE;
        error_set(error, "it is not certain which device is Slurm's GPU %zu", choice->index);
        return true;
    }
    target->device = *device;
    if (shared || device->partitioned) {
        target->device.identity.sharing = GPU_SHARED;
        return true;
    }
    if (device->maker == GPU_NVIDIA)
        return open_nvidia(target, choice, settings, error);
    target->is_read = true;
    return true;
}

static bool is_chosen(const struct gpu_device *device, const struct choice choices[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (choices[i].place.device == device)
            return true;
    return false;
}

static enum gpu_opening open_chosen(struct gpu_targets *targets, const struct choice choices[],
                                    bool shared, const struct settings *settings,
                                    struct error *error)
{
    bool any_failed = false, any_read = false;
    for (size_t i = 0; i < targets->count; i++) {
        struct gpu_target *target = &targets->items[i];
        *target = (struct gpu_target){0};
        any_failed |= !open_target(target, &choices[i], shared, settings, error);
        any_read |= target->is_read;
        target->sample.identity = target->device.identity;
        target->sample.identity.index = known_int((int64_t)choices[i].index);
        /* The sensor of a package counts both of its dies, and the other may be another job's. */
        const struct gpu_device *other_die = target->device.other_die;
        if (other_die && !is_chosen(other_die, choices, targets->count))
            *target->device.power_folder = '\0';
    }
    return any_failed && !any_read ? GPUS_FAILED : GPUS_OPENED;
}

static enum gpu_opening name_chosen(struct gpu_targets *targets, const struct choice choices[],
                                    const struct settings *settings, struct error *error)
{
    bool needs_nvml = false;
    for (size_t i = 0; i < targets->count; i++) {
        const struct gpu_device *device = choices[i].place.device;
        targets->items[i] = (struct gpu_target){.sample.identity = device->identity};
        targets->items[i].sample.identity.index = known_int((int64_t)i);
        needs_nvml |= device->maker == GPU_NVIDIA;
    }
    if (needs_nvml)
        nvidia_start(settings, error);
    return GPUS_OPENED;
}

enum gpu_opening gpu_targets_open(struct gpu_targets *targets,
                                  const struct gpu_assignment *assignment, struct error *error)
{
    static struct gpu_devices devices;
    static struct gres_conf conf;
    static struct choice choices[GPU_MAX_DEVICES];
    targets->count = devices.count = 0;
    targets->cluster_types = conf.cluster_types;
    conf = (struct gres_conf){0};
    if (assignment->node) {
        gres_conf_read_node(&conf, assignment->slurm_conf, assignment->node);
        gres_conf_read(&conf, conf_file_beside(assignment->slurm_conf, "gres.conf").text,
                       assignment->node);
    }
    /* Slurm overwrites a job's variables only for the kinds of GRES that the site has. */
    if (conf.node_is_listed && !conf.type_count)
        return GPUS_NOT_ALLOCATED;
    bool shared = assignment->allocation.shared && (conf.gpus_are_shared || !conf.node_is_listed);

    error_set(error, "no GPU is found");
    nvidia_list(&devices, assignment->settings, error);
    amd_list(&devices, assignment->settings->sysfs);
    if (!devices.count)
        return GPUS_FAILED;
    *error->text = '\0';
    targets->count = assignment->node ? choose_allocated(choices, assignment, &conf, &devices)
                                      : choose_all(choices, &devices);
    if (assignment->only_names && !assignment->node)
        return name_chosen(targets, choices, assignment->settings, error);
    return open_chosen(targets, choices, shared, assignment->settings, error);
}

/* A counter starts again when its device is reset. */
static maybe_int growth_of(maybe_int before, maybe_int now)
{
    return before.known && int_or(now, -1) >= before.value ? known_int(now.value - before.value)
                                                           : UNKNOWN_INT;
}

/* A poll sees only the last moment. Work that any source saw keeps the result above zero. */
static maybe_int utilisation_of(const struct gpu_reading *reading)
{
    if (!reading->compute_permille.known)
        return UNKNOWN_INT;
    int64_t permille = int_or(reading->history_permille, 0);
    if (!permille)
        permille = reading->compute_permille.value;
    if (!permille)
        permille = int_or(reading->sm_permille, 0);
    return maybe_max(known_int(permille), reading->media_permille);
}

void gpu_target_sample(struct gpu_target *target, int64_t max_gap_ms)
{
    struct gpu_sample *sample = &target->sample;
    struct gpu_reading *reading = &sample->reading;
    struct gpu_reading before = *reading;
    if (target->is_read && target->device.maker == GPU_NVIDIA)
        *reading = nvidia_read(&target->device);
    else if (target->is_read)
        *reading = amd_read(&target->device);

    int64_t now = now_ms();
    bool continues = sample->to_ms && now - sample->to_ms <= max_gap_ms;
    sample->from_ms = continues ? sample->to_ms : now;
    sample->to_ms = now;
    sample->util_permille = utilisation_of(reading);

    sample->ecc_corrected = growth_of(before.ecc_corrected_counter, reading->ecc_corrected_counter);
    sample->ecc_uncorrected =
        growth_of(before.ecc_uncorrected_counter, reading->ecc_uncorrected_counter);

    sample->energy_mj = growth_of(before.energy_counter_mj, reading->energy_counter_mj);
    if (!sample->energy_mj.known && reading->power_mw.known && continues)
        sample->energy_mj =
            known_int(reading->power_mw.value * (now - sample->from_ms) / MS_PER_SEC);
}
