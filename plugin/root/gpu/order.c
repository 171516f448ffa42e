/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/order.h"

#include <stdlib.h>
#include <strings.h>

/* A GPU that Slurm is configured with, on its way to an index. */
struct entry {
    const char *type;                 /* empty if it has none */
    const struct gres_record *record; /* NULL if only slurm.conf counts it */
    struct gpu_place place;
    bool sorts_by_bus;
};

struct entries {
    size_t count;
    struct entry items[GPU_MAX_DEVICES];
};

/* How Slurm may have detected the devices. Where several rows can apply, they must agree. ROCm's
 * names for models are not those of sysfs, so a type that we cannot match may yet have matched. */
static const struct detector {
    const char *name;
    enum gpu_maker maker;
    bool knows_bus_order;
    bool knows_slices;
    bool matches_any_type;
} detectors[] = {
    {"nvml", GPU_NVIDIA, .knows_bus_order = true, .knows_slices = true},
    {"nvidia", GPU_NVIDIA, .knows_bus_order = false},
    {"rsmi", GPU_AMD, .knows_bus_order = true},
    {"rsmi", GPU_AMD, .knows_bus_order = true, .matches_any_type = true},
};

static void add(struct entries *entries, struct entry entry)
{
    if (entries->count < GPU_MAX_DEVICES)
        entries->items[entries->count++] = entry;
}

static bool names_device(const struct gres_record *record, const struct gpu_device *device)
{
    for (size_t i = 0; i < record->file_count; i++)
        for (size_t j = 0; j < COUNT_OF(device->files); j++)
            if (*device->files[j] && text_is(device->files[j], record->files[i]))
                return true;
    return false;
}

/* A record that names the files of several devices is none of them. */
static struct entry entry_of(const struct gres_record *record, const char *type,
                             const struct gpu_devices *devices)
{
    struct entry entry = {.type = type, .record = record};
    size_t named = 0;
    for (const struct gpu_device *device = devices->items; device < devices->items + devices->count;
         device++) {
        if (names_device(record, device)) {
            entry.place = (struct gpu_place){device, device->mig_slices > 0};
            named++;
        }
    }
    if (named > 1)
        entry.place = (struct gpu_place){0};
    return entry;
}

/* Each type of slurm.conf takes its records from gres.conf, up to its count. Without the node's
 * line, all that can be known is gres.conf. */
static void list_configured(struct entries *entries, const struct gres_conf *conf,
                            const struct gpu_devices *devices)
{
    bool taken[GPU_MAX_DEVICES] = {0};
    for (size_t i = 0; !conf->node_is_listed && i < conf->record_count; i++)
        add(entries, entry_of(&conf->records[i], conf->records[i].type, devices));
    for (const struct gres_type *type = conf->types; type < conf->types + conf->type_count;
         type++) {
        size_t wanted = type->count;
        for (size_t i = 0; wanted && i < conf->record_count; i++) {
            if (taken[i] || (*type->name && strcasecmp(type->name, conf->records[i].type) != 0))
                continue;
            add(entries, entry_of(&conf->records[i], type->name, devices));
            taken[i] = true;
            wanted--;
        }
        for (; wanted; wanted--)
            add(entries, (struct entry){.type = type->name});
    }
}

static struct gpu_place find_without_autodetect(const struct gres_conf *conf,
                                                const struct gpu_devices *devices, size_t index)
{
    for (size_t i = 1; !conf->node_is_listed && i < conf->record_count; i++)
        if (strcasecmp(conf->records[i].type, conf->records[0].type) != 0)
            return (struct gpu_place){0};
    struct entries entries = {0};
    list_configured(&entries, conf, devices);
    return index < entries.count ? entries.items[index].place : (struct gpu_place){0};
}

/* Slurm looks for the type in the model's name, in which it has put underscores for spaces. A
 * model that the driver does not name is taken to be what the site says. */
static bool is_of_type(const struct gpu_device *device, const char *type)
{
    char model[sizeof device->identity.model] = "";
    for (size_t i = 0; i < sizeof model; i++)
        model[i] = device->identity.model[i] == ' ' ? '_' : device->identity.model[i];
    return !*model || strcasestr(model, type);
}

static int compare_by_file(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    return strverscmp(a->place.device->files[0], b->place.device->files[0]);
}

static int compare_as_slurm(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (a->sorts_by_bus != b->sorts_by_bus)
        return a->sorts_by_bus ? -1 : 1;
    if (a->sorts_by_bus)
        return compare_numbers(a->place.device - b->place.device, 0);
    return compare_by_file(a, b);
}

/* Records with a file choose first. Then the longest types do, so that "a10" takes no A100. */
static int compare_by_turn(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if ((a->record != NULL) != (b->record != NULL))
        return a->record ? -1 : 1;
    return compare_numbers((int64_t)strlen(b->type), (int64_t)strlen(a->type));
}

static void list_detected(struct entries *detected, const struct detector *detector,
                          const struct gpu_devices *devices)
{
    for (const struct gpu_device *device = devices->items; device < devices->items + devices->count;
         device++) {
        bool sliced = detector->knows_slices && device->mig_slices;
        struct entry entry = {.place = {device, device->mig_slices > 0},
                              .sorts_by_bus = detector->knows_bus_order && !sliced};
        size_t count = sliced ? device->mig_slices : 1;
        for (size_t i = 0; device->maker == detector->maker && i < count; i++)
            add(detected, entry);
    }
    qsort(detected->items, detected->count, sizeof *detected->items, compare_by_file);
}

/* Gives a configured GPU the first detected one that fits, and takes that off the list. The names
 * of slices cannot be known without opening their devices, so any type fits a slice. */
static bool match(struct entry *entry, struct entries *detected, const struct detector *detector)
{
    for (struct entry *found = detected->items; found < detected->items + detected->count;
         found++) {
        const struct gpu_device *device = found->place.device;
        if (!device || (entry->record && entry->place.device != device))
            continue;
        if (detector->matches_any_type || found->place.is_slice ||
            is_of_type(device, entry->type)) {
            entry->place = found->place;
            entry->sorts_by_bus = found->sorts_by_bus;
            found->place.device = NULL;
            return true;
        }
    }
    return false;
}

/* Whether it takes names that we do not have to tell which of the devices Slurm chose. */
static bool choice_is_unknown(const struct entries *detected, const struct detector *detector)
{
    const char *model = detected->items[0].place.device->identity.model;
    for (const struct entry *entry = detected->items; entry < detected->items + detected->count;
         entry++) {
        bool differs = !text_is(entry->place.device->identity.model, model);
        if (entry->place.is_slice || (differs && detector->matches_any_type) ||
            !*entry->place.device->identity.model)
            return true;
    }
    return false;
}

enum outcome {
    OUTCOME_ORDERED,
    OUTCOME_IMPOSSIBLE, /* slurmd would lack a GPU, and the node would run no job */
    OUTCOME_IN_DOUBT,
};

/* Slurm drops the detected devices that are not configured, unless none is. */
static enum outcome keep_configured(struct entries *detected, struct entries *configured,
                                    const struct detector *detector)
{
    qsort(configured->items, configured->count, sizeof *configured->items, compare_by_turn);
    bool all_have_files = configured->items[configured->count - 1].record != NULL;
    bool all_are_taken = !configured->items[0].record && configured->count == detected->count;
    if (all_are_taken)
        return OUTCOME_ORDERED;
    if (!all_have_files && choice_is_unknown(detected, detector))
        return detector->matches_any_type ? OUTCOME_IMPOSSIBLE : OUTCOME_IN_DOUBT;

    for (struct entry *entry = configured->items; entry < configured->items + configured->count;
         entry++) {
        bool matched = match(entry, detected, detector);
        if (!matched && !entry->record)
            return OUTCOME_IMPOSSIBLE;
        /* A record that matches no device is kept, and is sorted by its own Links= or file. */
        if (!matched && (!entry->place.device || entry->record->has_links))
            return OUTCOME_IN_DOUBT;
    }
    *detected = *configured;
    return OUTCOME_ORDERED;
}

static enum outcome order_detected(struct entries *order, const struct detector *detector,
                                   const struct gres_conf *conf, const struct gpu_devices *devices)
{
    list_detected(order, detector, devices);
    if (!order->count)
        return OUTCOME_IMPOSSIBLE;
    for (size_t i = 0; i < order->count; i++) {
        const struct gpu_device *device = order->items[i].place.device;
        if (device->partitioned)
            return OUTCOME_IN_DOUBT;
    }
    struct entries configured = {0};
    list_configured(&configured, conf, devices);
    enum outcome outcome =
        configured.count ? keep_configured(order, &configured, detector) : OUTCOME_ORDERED;
    if (outcome == OUTCOME_ORDERED)
        qsort(order->items, order->count, sizeof *order->items, compare_as_slurm);
    return outcome;
}

/* AutoDetect=full takes the first detector that Slurm was built with and that finds a device. A
 * node that has no word of its GPUs in gres.conf can have got them only that way. */
static bool may_be_used(const struct detector *detector, const char *autodetect)
{
    return !*autodetect || strcasestr(autodetect, "full") || strcasestr(autodetect, detector->name);
}

struct gpu_place gpu_order_find(const struct gres_conf *conf, const struct gpu_devices *devices,
                                size_t index)
{
    if (strcasecmp(conf->autodetect, "off") == 0 || (!*conf->autodetect && conf->record_count))
        return find_without_autodetect(conf, devices, index);

    struct gpu_place agreed = {0};
    for (const struct detector *detector = detectors; detector < detectors + COUNT_OF(detectors);
         detector++) {
        struct entries order = {0};
        enum outcome outcome = may_be_used(detector, conf->autodetect)
                                   ? order_detected(&order, detector, conf, devices)
                                   : OUTCOME_IMPOSSIBLE;
        if (outcome == OUTCOME_IMPOSSIBLE)
            continue;
        if (outcome == OUTCOME_IN_DOUBT || index >= order.count ||
            (agreed.device && agreed.device != order.items[index].place.device))
            return (struct gpu_place){0};
        agreed = order.items[index].place;
    }
    return agreed;
}
