/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugin/root/gpu/nvidia_read.h"

#include "plugin/root/gpu/nvml_api.h"
#include "shared/core/util/clock.h"

#define PERMILLE_PER_PERCENT 10
#define HISTORY_ROOM 256
/* The driver refreshes GPM's counters no faster. */
#define GPM_REFRESH_MS 100

static void read_memory(struct gpu_reading *reading, const struct gpu_device *device)
{
    nvml_memory_v2 newer = {.version = NVML_MEMORY_VERSION_2};
    nvml_memory memory = {0};
    nvml_status status = NVML_STATUS_OK;
    if (nvml.memory_v2 && nvml.memory_v2(device->handle, &newer) == NVML_STATUS_OK)
        memory = (nvml_memory){.total = newer.total, .used = newer.used};
    else
        status = nvml.memory(device->handle, &memory);
    reading->is_lost = status == NVML_STATUS_LOST;
    if (status != NVML_STATUS_OK || device->identity.host_memory.known)
        return;
    reading->mem_bytes = known_int((int64_t)memory.used);
    reading->mem_total_bytes = known_int((int64_t)memory.total);
}

static maybe_int permille_of(unsigned percent)
{
    return known_int(min(percent, 100) * PERMILLE_PER_PERCENT);
}

/* Most devices lack some of the engines, and are asked about those only once. */
static maybe_int read_media_engines(struct gpu_device *device)
{
    nvml_status (*const engines[])(nvml_device, unsigned *, unsigned *) = {
        nvml.encoder, nvml.decoder, nvml.jpeg, nvml.optical_flow};
    maybe_int busiest = UNKNOWN_INT;
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        if (!engines[i] || (device->missing_engines & 1U << i))
            continue;
        unsigned percent = 0, period_us = 0;
        nvml_status status = engines[i](device->handle, &percent, &period_us);
        if (status == NVML_STATUS_OK)
            busiest = maybe_max(busiest, permille_of(percent));
        else if (status == NVML_STATUS_NOT_SUPPORTED)
            device->missing_engines |= 1U << i;
    }
    return busiest;
}

static maybe_int count_processes(nvml_device handle)
{
    unsigned count = 0;
    nvml_status status =
        nvml.processes ? nvml.processes(handle, &count, NULL) : NVML_STATUS_NOT_SUPPORTED;
    if (status == NVML_STATUS_TOO_SMALL)
        return known_int(max(1, count));
    return status == NVML_STATUS_OK ? known_int(0) : UNKNOWN_INT;
}

/* The driver samples utilisation several times a second, and keeps a ring of those samples. Its
 * first answer is of the time before the job. */
static void read_history(struct gpu_reading *reading, struct gpu_device *device)
{
    nvml_sample samples[HISTORY_ROOM];
    unsigned type = 0, room = HISTORY_ROOM;
    uint64_t seen_us = device->history_seen_us, oldest_us = UINT64_MAX;
    if (!nvml.history ||
        nvml.history(device->handle, NVML_HISTORY_OF_UTILISATION, seen_us, &type, &room, samples) !=
            NVML_STATUS_OK ||
        type != NVML_TYPE_UNSIGNED)
        return;
    int64_t sum = 0, count = 0;
    for (unsigned i = 0; i < room && i < HISTORY_ROOM; i++) {
        uint64_t at_us = samples[i].timeStamp;
        if (at_us <= seen_us)
            continue;
        oldest_us = at_us < oldest_us ? at_us : oldest_us;
        device->history_seen_us = at_us > device->history_seen_us ? at_us : device->history_seen_us;
        sum += permille_of(samples[i].sampleValue.uiVal).value;
        count++;
    }
    if (!seen_us || !count)
        return;
    reading->history_permille = known_int((sum + count - 1) / count);
    reading->history_ms = known_int((int64_t)((device->history_seen_us - oldest_us) / 1000));
}

/* The samples last as long as the process. */
static bool has_gpm(struct gpu_device *device)
{
    nvml_gpm_support support = {.version = NVML_GPM_VERSION};
    void **samples = device->gpm_samples;
    if (!samples[0] && nvml.gpm_support && nvml.gpm_allocate && nvml.gpm_metrics &&
        nvml.gpm_support(device->whole_handle, &support) == NVML_STATUS_OK &&
        support.isSupportedDevice && nvml.gpm_allocate(&samples[0]) == NVML_STATUS_OK)
        nvml.gpm_allocate(&samples[1]);
    return samples[1] != NULL;
}

static bool take_gpm_sample(const struct gpu_device *device, nvml_gpm_sample sample)
{
    if (device->identity.sharing == GPU_WHOLE)
        return nvml.gpm_sample && nvml.gpm_sample(device->handle, sample) == NVML_STATUS_OK;
    return nvml.gpm_sample_slice && device->mig_instance.known &&
           nvml.gpm_sample_slice(device->whole_handle, (unsigned)device->mig_instance.value,
                                 sample) == NVML_STATUS_OK;
}

/* A metric can be NaN, and a little over 100. */
static maybe_int permille_of_metric(const nvml_gpm_metric *metric)
{
    if (metric->nvmlReturn != NVML_STATUS_OK || !(metric->value >= 0 && metric->value < 110))
        return UNKNOWN_INT;
    return known_int(min(1000, (int64_t)(metric->value * PERMILLE_PER_PERCENT + 0.5)));
}

static void read_gpm(struct gpu_reading *reading, struct gpu_device *device)
{
    static nvml_gpm_query query;
    maybe_int before_ms = device->gpm_sampled_at_ms;
    if ((before_ms.known && now_ms() - before_ms.value <= GPM_REFRESH_MS) || !has_gpm(device))
        return;
    void *earlier = device->gpm_samples[0], *later = device->gpm_samples[1];
    device->gpm_samples[0] = later;
    device->gpm_samples[1] = earlier;
    device->gpm_sampled_at_ms = take_gpm_sample(device, later) ? known_int(now_ms()) : UNKNOWN_INT;
    if (!before_ms.known || !device->gpm_sampled_at_ms.known)
        return;

    const struct {
        unsigned id;
        maybe_int *figure;
    } wanted[] = {{NVML_GPM_SM, &reading->sm_permille},
                  {NVML_GPM_TENSOR, &reading->tensor_permille},
                  {NVML_GPM_BANDWIDTH, &reading->bandwidth_permille}};
    query.version = NVML_GPM_VERSION;
    query.numMetrics = COUNT_OF(wanted);
    query.sample1 = earlier;
    query.sample2 = later;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        query.metrics[i] = (nvml_gpm_metric){.metricId = wanted[i].id};
    if (nvml.gpm_metrics(&query) != NVML_STATUS_OK)
        return;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        *wanted[i].figure = permille_of_metric(&query.metrics[i]);
}

static void read_power(struct gpu_reading *reading, nvml_device handle)
{
    unsigned long long millijoules = 0, reasons = 0;
    unsigned milliwatts = 0;
    if (nvml.energy && nvml.energy(handle, &millijoules) == NVML_STATUS_OK)
        reading->energy_counter_mj = known_int((int64_t)millijoules);
    else if (nvml.power && nvml.power(handle, &milliwatts) == NVML_STATUS_OK)
        reading->power_mw = known_int(milliwatts);
    if (nvml.power_limit && nvml.power_limit(handle, &milliwatts) == NVML_STATUS_OK)
        reading->power_limit_mw = known_int(milliwatts);
    if (!nvml.slowdowns || nvml.slowdowns(handle, &reasons) != NVML_STATUS_OK)
        return;
    reading->is_power_capped = known_int((reasons & NVML_SLOWED_BY_POWER_CAP) != 0);
    reading->is_throttled =
        known_int((reasons & (NVML_SLOWED_BY_HARDWARE | NVML_SLOWED_BY_HEAT |
                              NVML_SLOWED_BY_GREAT_HEAT | NVML_SLOWED_BY_POWER_BRAKE)) != 0);
}

static maybe_int read_ecc(nvml_device handle, unsigned kind)
{
    unsigned long long count = 0;
    bool known = nvml.ecc && nvml.ecc(handle, kind, NVML_ECC_SINCE_LOAD, &count) == NVML_STATUS_OK;
    return known && count <= INT64_MAX ? known_int((int64_t)count) : UNKNOWN_INT;
}

struct gpu_reading nvidia_read(struct gpu_device *device)
{
    struct gpu_reading reading = {.processes = count_processes(device->handle)};
    read_memory(&reading, device);
    read_gpm(&reading, device);
    if (device->identity.sharing == GPU_MIG)
        return reading;

    nvml_utilisation rates = {0};
    if (nvml.utilisation(device->handle, &rates) == NVML_STATUS_OK) {
        reading.compute_permille = permille_of(rates.gpu);
        if (!reading.bandwidth_permille.known)
            reading.bandwidth_permille = permille_of(rates.memory);
    }
    reading.media_permille = read_media_engines(device);
    read_history(&reading, device);
    reading.ecc_corrected_counter = read_ecc(device->handle, NVML_ECC_CORRECTED);
    reading.ecc_uncorrected_counter = read_ecc(device->handle, NVML_ECC_UNCORRECTED);
    read_power(&reading, device->handle);
    return reading;
}
