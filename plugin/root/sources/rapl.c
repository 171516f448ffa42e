/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/sources/rapl.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "plugin/root/sources/sysfile.h"
#include "shared/core/util/files.h"
#include "shared/core/util/units.h"

/* More than any package draws. A watt is a thousand microjoules in a millisecond. */
#define MAX_ZONE_UJ_PER_MS INT64_C(1000000)
/* A counter moves about once a millisecond, so a shorter interval may hold more than its part. */
#define SLACK_MS 1000

struct zone_path {
    char text[PATH_MAX];
};

static struct zone_path path_of(const char *sysfs, const char *folder)
{
    struct zone_path path;
    snprintf(path.text, sizeof path.text, "%s/class/powercap/%s", sysfs, folder);
    return path;
}

static void add_zone(struct rapl *rapl, const char *path)
{
    struct sysfile name;
    sysfile_read(&name, "%s/name", path);
    bool is_memory = after_prefix(name.text, "dram") != NULL;
    if (!is_memory && !after_prefix(name.text, "package"))
        return;
    struct rapl_zone *zone = &rapl->zones[rapl->count++];
    *zone = (struct rapl_zone){.is_memory = is_memory,
                               .range_uj = sysfile_number(path, "max_energy_range_uj").value,
                               .counter_uj = sysfile_number(path, "energy_uj")};
    snprintf(zone->folder, sizeof zone->folder, "%.*s", (int)sizeof zone->folder - 1,
             basename(path));
}

void rapl_open(struct rapl *rapl, const char *sysfs)
{
    rapl->count = 0;
    int folder = sysfile_open(path_of(sysfs, "").text, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return;
    struct arena arena = {0};
    struct listing zones = {0};
    /* The colon leaves out "intel-rapl-mmio", which counts the same packages again. */
    folder_list(&zones, &arena, folder, "intel-rapl:");
    for (size_t i = 0; i < zones.count && rapl->count < RAPL_MAX_ZONES; i++)
        add_zone(rapl, path_of(sysfs, zones.entries[i].name).text);
    arena_free(&arena);
    close(folder);
}

static maybe_int read_zone(struct rapl_zone *zone, const char *sysfs, int64_t elapsed_ms)
{
    maybe_int before = zone->counter_uj;
    maybe_int now = zone->counter_uj =
        sysfile_number(path_of(sysfs, zone->folder).text, "energy_uj");
    if (!before.known || !now.known)
        return UNKNOWN_INT;
    int64_t used_uj = now.value - before.value;
    if (used_uj < 0)
        used_uj += zone->range_uj;
    /* A counter that was reset looks like one that wrapped after far too much. */
    int64_t max_uj = (elapsed_ms + SLACK_MS) * MAX_ZONE_UJ_PER_MS;
    bool is_sure = used_uj >= 0 && used_uj <= max_uj && max_uj < zone->range_uj + used_uj;
    return is_sure ? known_int(used_uj) : UNKNOWN_INT;
}

struct rapl_energy rapl_read(struct rapl *rapl, const char *sysfs, int64_t elapsed_ms)
{
    struct rapl_energy energy = {.is_known = true};
    for (struct rapl_zone *zone = rapl->zones; zone < rapl->zones + rapl->count; zone++) {
        maybe_int used_uj = read_zone(zone, sysfs, elapsed_ms);
        energy.is_known &= used_uj.known;
        *(zone->is_memory ? &energy.memory_uj : &energy.packages_uj) += used_uj.value;
    }
    /* A virtual machine may show counters that never move. */
    energy.is_known &= energy.packages_uj > 0;
    return energy;
}
