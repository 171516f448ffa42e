/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Holds our declarations of NVML against NVIDIA's own header. It passes if it compiles. */
#include <nvml.h>
#include <stddef.h>

#include "plugin/root/gpu/nvml_api.h"
#include "shared/core/capture/usage.h"

#define SAME_VALUE(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define SAME_SIZE(ours, theirs) _Static_assert(sizeof(ours) == sizeof(theirs), #ours)
#define SAME_MEMBER(ours, theirs, member)                                      \
    _Static_assert(offsetof(ours, member) == offsetof(theirs, member) &&       \
                       sizeof((ours){0}.member) == sizeof((theirs){0}.member), \
                   #ours "." #member)

SAME_VALUE(NVML_STATUS_OK, NVML_SUCCESS);
SAME_VALUE(NVML_STATUS_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME_VALUE(NVML_STATUS_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME_VALUE(NVML_START_DETACHED, NVML_INIT_FLAG_NO_ATTACH);
SAME_VALUE(NVML_MODE_MIG, NVML_DEVICE_MIG_ENABLE);
SAME_VALUE(NVML_MEMORY_VERSION_2, nvmlMemory_v2);
SAME_VALUE(NVML_STATUS_TOO_SMALL, NVML_ERROR_INSUFFICIENT_SIZE);
SAME_VALUE(NVML_STATUS_LOST, NVML_ERROR_GPU_IS_LOST);
SAME_VALUE(NVML_HISTORY_OF_UTILISATION, NVML_GPU_UTILIZATION_SAMPLES);
SAME_VALUE(NVML_TYPE_UNSIGNED, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME_VALUE(NVML_ECC_CORRECTED, NVML_MEMORY_ERROR_TYPE_CORRECTED);
SAME_VALUE(NVML_ECC_UNCORRECTED, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME_VALUE(NVML_ECC_SINCE_LOAD, NVML_VOLATILE_ECC);
SAME_VALUE(NVML_GPM_VERSION, NVML_GPM_METRICS_GET_VERSION);
SAME_VALUE(NVML_GPM_VERSION, NVML_GPM_SUPPORT_VERSION);
SAME_VALUE(NVML_GPM_SM, NVML_GPM_METRIC_SM_UTIL);
SAME_VALUE(NVML_GPM_TENSOR, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME_VALUE(NVML_GPM_BANDWIDTH, NVML_GPM_METRIC_DRAM_BW_UTIL);
SAME_VALUE(NVML_SLOWED_BY_POWER_CAP, nvmlClocksEventReasonSwPowerCap);
SAME_VALUE(NVML_SLOWED_BY_HARDWARE, nvmlClocksThrottleReasonHwSlowdown);
SAME_VALUE(NVML_SLOWED_BY_HEAT, nvmlClocksEventReasonSwThermalSlowdown);
SAME_VALUE(NVML_SLOWED_BY_GREAT_HEAT, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME_VALUE(NVML_SLOWED_BY_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME_SIZE((struct gpu_usage){0}.uuid, char[NVML_DEVICE_UUID_V2_BUFFER_SIZE]);
SAME_SIZE((struct gpu_usage){0}.model, char[NVML_DEVICE_NAME_V2_BUFFER_SIZE]);
SAME_SIZE(nvml_status, nvmlReturn_t);
SAME_SIZE(nvml_device, nvmlDevice_t);

SAME_SIZE(nvml_utilisation, nvmlUtilization_t);
SAME_MEMBER(nvml_utilisation, nvmlUtilization_t, gpu);
SAME_MEMBER(nvml_utilisation, nvmlUtilization_t, memory);

SAME_SIZE(nvml_memory, nvmlMemory_t);
SAME_MEMBER(nvml_memory, nvmlMemory_t, total);
SAME_MEMBER(nvml_memory, nvmlMemory_t, used);

SAME_SIZE(nvml_memory_v2, nvmlMemory_v2_t);
SAME_MEMBER(nvml_memory_v2, nvmlMemory_v2_t, version);
SAME_MEMBER(nvml_memory_v2, nvmlMemory_v2_t, total);
SAME_MEMBER(nvml_memory_v2, nvmlMemory_v2_t, used);

SAME_SIZE(nvml_gpm_sample, nvmlGpmSample_t);

SAME_SIZE(nvml_sample, nvmlSample_t);
SAME_MEMBER(nvml_sample, nvmlSample_t, timeStamp);
SAME_MEMBER(nvml_sample, nvmlSample_t, sampleValue.uiVal);

SAME_SIZE(nvml_gpm_support, nvmlGpmSupport_t);
SAME_MEMBER(nvml_gpm_support, nvmlGpmSupport_t, version);
SAME_MEMBER(nvml_gpm_support, nvmlGpmSupport_t, isSupportedDevice);

SAME_SIZE(nvml_gpm_metric, nvmlGpmMetric_t);
SAME_MEMBER(nvml_gpm_metric, nvmlGpmMetric_t, metricId);
SAME_MEMBER(nvml_gpm_metric, nvmlGpmMetric_t, nvmlReturn);
SAME_MEMBER(nvml_gpm_metric, nvmlGpmMetric_t, value);

_Static_assert(sizeof(nvml_gpm_query) >= sizeof(nvmlGpmMetricsGet_t), "room for all metrics");
SAME_MEMBER(nvml_gpm_query, nvmlGpmMetricsGet_t, version);
SAME_MEMBER(nvml_gpm_query, nvmlGpmMetricsGet_t, numMetrics);
SAME_MEMBER(nvml_gpm_query, nvmlGpmMetricsGet_t, sample1);
SAME_MEMBER(nvml_gpm_query, nvmlGpmMetricsGet_t, sample2);
SAME_MEMBER(nvml_gpm_query, nvmlGpmMetricsGet_t, metrics[0]);

/* The types are alike, so with NVIDIA's in place of ours the prototypes must be the same. */
#define nvml_device nvmlDevice_t
#define nvml_utilisation nvmlUtilization_t
#define nvml_memory nvmlMemory_t
#define nvml_memory_v2 nvmlMemory_v2_t
#define nvml_sample nvmlSample_t
#define nvml_gpm_support nvmlGpmSupport_t
#define nvml_gpm_query nvmlGpmMetricsGet_t
#define nvml_gpm_sample nvmlGpmSample_t
#define nvml_process nvmlProcessInfo_t
#define SAME_PROTOTYPE(member, symbol, needed, ...) \
    _Static_assert(_Generic(&symbol, nvmlReturn_t(*)(__VA_ARGS__) : 1, default : 0), #symbol);

NVML_CALLS(SAME_PROTOTYPE)
