/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of NVIDIA's management library that we call. Its header is not in every distribution,
 * so it is declared here, and `make test-nvml` holds these declarations against the real ones. */
#ifndef SRECEIPT_PLUGIN_ROOT_GPU_NVML_API_H
#define SRECEIPT_PLUGIN_ROOT_GPU_NVML_API_H

typedef unsigned nvml_status;
typedef void *nvml_device;
typedef void *nvml_gpm_sample;

enum {
    NVML_STATUS_OK = 0,
    NVML_STATUS_NOT_SUPPORTED = 3,
    NVML_STATUS_NOT_FOUND = 6,
    NVML_STATUS_TOO_SMALL = 7,
    NVML_STATUS_LOST = 15,
    NVML_MODE_MIG = 1,
    NVML_START_DETACHED = 2,
    NVML_HISTORY_OF_UTILISATION = 1,
    NVML_TYPE_UNSIGNED = 1,
    NVML_ECC_CORRECTED = 0,
    NVML_ECC_UNCORRECTED = 1,
    NVML_ECC_SINCE_LOAD = 0,
    NVML_GPM_VERSION = 1,
    NVML_GPM_SM = 2,
    NVML_GPM_TENSOR = 5,
    NVML_GPM_BANDWIDTH = 10,
    NVML_GPM_ROOM = 1024, /* NVIDIA's array of metrics grows with each release */
    NVML_SLOWED_BY_POWER_CAP = 0x4,
    NVML_SLOWED_BY_HARDWARE = 0x8,
    NVML_SLOWED_BY_HEAT = 0x20,
    NVML_SLOWED_BY_GREAT_HEAT = 0x40,
    NVML_SLOWED_BY_POWER_BRAKE = 0x80,
};

typedef struct {
    unsigned gpu, memory; /* percent */
} nvml_utilisation;

typedef struct {
    unsigned long long total, free, used;
} nvml_memory;

/* The first version of the call counts the driver's own reserve as used. */
typedef struct {
    unsigned version;
    unsigned long long total, reserved, free, used;
} nvml_memory_v2;

#define NVML_MEMORY_VERSION_2 ((unsigned)sizeof(nvml_memory_v2) | 2U << 24)

typedef struct {
    unsigned long long timeStamp; /* microseconds */
    union {
        unsigned uiVal;
        unsigned long long ullVal;
    } sampleValue;
} nvml_sample;

typedef struct {
    unsigned version, isSupportedDevice;
} nvml_gpm_support;

typedef struct {
    unsigned metricId;
    nvml_status nvmlReturn;
    double value; /* percent */
    char *metricInfo[3];
} nvml_gpm_metric;

typedef struct {
    unsigned version, numMetrics;
    nvml_gpm_sample sample1, sample2;
    nvml_gpm_metric metrics[NVML_GPM_ROOM];
} nvml_gpm_query;

typedef struct nvml_process nvml_process; /* they are only counted */

/* CALL(our name, NVML's name, whether we need it, parameters...). Older drivers lack the others. */
#define NVML_CALLS(CALL)                                                                        \
    CALL(init, nvmlInit_v2, true, void)                                                         \
    CALL(init_with_flags, nvmlInitWithFlags, false, unsigned)                                   \
    CALL(shutdown, nvmlShutdown, false, void)                                                   \
    CALL(count, nvmlDeviceGetCount_v2, true, unsigned *)                                        \
    CALL(by_index, nvmlDeviceGetHandleByIndex_v2, true, unsigned, nvml_device *)                \
    CALL(by_address, nvmlDeviceGetHandleByPciBusId_v2, false, const char *, nvml_device *)      \
    CALL(uuid, nvmlDeviceGetUUID, true, nvml_device, char *, unsigned)                          \
    CALL(name, nvmlDeviceGetName, true, nvml_device, char *, unsigned)                          \
    CALL(minor, nvmlDeviceGetMinorNumber, true, nvml_device, unsigned *)                        \
    CALL(utilisation, nvmlDeviceGetUtilizationRates, true, nvml_device, nvml_utilisation *)     \
    CALL(encoder, nvmlDeviceGetEncoderUtilization, false, nvml_device, unsigned *, unsigned *)  \
    CALL(decoder, nvmlDeviceGetDecoderUtilization, false, nvml_device, unsigned *, unsigned *)  \
    CALL(jpeg, nvmlDeviceGetJpgUtilization, false, nvml_device, unsigned *, unsigned *)         \
    CALL(optical_flow, nvmlDeviceGetOfaUtilization, false, nvml_device, unsigned *, unsigned *) \
    CALL(memory, nvmlDeviceGetMemoryInfo, true, nvml_device, nvml_memory *)                     \
    CALL(memory_v2, nvmlDeviceGetMemoryInfo_v2, false, nvml_device, nvml_memory_v2 *)           \
    CALL(energy, nvmlDeviceGetTotalEnergyConsumption, false, nvml_device, unsigned long long *) \
    CALL(power, nvmlDeviceGetPowerUsage, false, nvml_device, unsigned *)                        \
    CALL(mig_mode, nvmlDeviceGetMigMode, false, nvml_device, unsigned *, unsigned *)            \
    CALL(mig_places, nvmlDeviceGetMaxMigDeviceCount, false, nvml_device, unsigned *)            \
    CALL(mig_slice, nvmlDeviceGetMigDeviceHandleByIndex, false, nvml_device, unsigned,          \
         nvml_device *)                                                                         \
    CALL(mig_instance, nvmlDeviceGetGpuInstanceId, false, nvml_device, unsigned *)              \
    CALL(numa_node, nvmlDeviceGetNumaNodeId, false, nvml_device, unsigned *)                    \
    CALL(power_limit, nvmlDeviceGetEnforcedPowerLimit, false, nvml_device, unsigned *)          \
    CALL(slowdowns, nvmlDeviceGetCurrentClocksEventReasons, false, nvml_device,                 \
         unsigned long long *)                                                                  \
    CALL(ecc, nvmlDeviceGetTotalEccErrors, false, nvml_device, unsigned, unsigned,              \
         unsigned long long *)                                                                  \
    CALL(processes, nvmlDeviceGetComputeRunningProcesses_v3, false, nvml_device, unsigned *,    \
         nvml_process *)                                                                        \
    CALL(history, nvmlDeviceGetSamples, false, nvml_device, unsigned, unsigned long long,       \
         unsigned *, unsigned *, nvml_sample *)                                                 \
    CALL(gpm_support, nvmlGpmQueryDeviceSupport, false, nvml_device, nvml_gpm_support *)        \
    CALL(gpm_allocate, nvmlGpmSampleAlloc, false, nvml_gpm_sample *)                            \
    CALL(gpm_sample, nvmlGpmSampleGet, false, nvml_device, nvml_gpm_sample)                     \
    CALL(gpm_sample_slice, nvmlGpmMigSampleGet, false, nvml_device, unsigned, nvml_gpm_sample)  \
    CALL(gpm_metrics, nvmlGpmMetricsGet, false, nvml_gpm_query *)

#define NVML_AS_MEMBER(member, symbol, needed, ...) nvml_status (*member)(__VA_ARGS__);

/* Filled once the library is loaded. A call that it lacks is NULL. */
extern struct nvml {
    NVML_CALLS(NVML_AS_MEMBER)
} nvml;

#endif
