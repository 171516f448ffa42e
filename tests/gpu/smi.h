/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What nvidia-smi says, for comparison. */
#ifndef SRECEIPT_TESTS_GPU_SMI_H
#define SRECEIPT_TESTS_GPU_SMI_H

#include "shared/core/util/maybe.h"

/* Memory is in MiB, power in watts, and the others in percent. */
enum smi_figure {
    SMI_NONE,
    SMI_UTILISATION,
    SMI_MEMORY,
    SMI_MEMORY_TOTAL,
    SMI_WATTS,
    SMI_LIMIT_WATTS,
    SMI_POWER_CAPPED,
    SMI_THROTTLED,
    SMI_SM,
    SMI_TENSOR,
    SMI_BANDWIDTH,
    SMI_POWER_SHARE,
    SMI_COUNT,
};

/* A zeroed one has no samples. */
struct smi_means {
    double sums[SMI_COUNT];
    int counts[SMI_COUNT];
};

struct smi_gpu {
    char uuid[96];
    char description[256];
};

/* `id` is an index or a UUID. False if nvidia-smi does not list that GPU. */
bool smi_find(struct smi_gpu *gpu, const char *id);

/* Each adds one sample of some figures. That of activity takes a few seconds. */
void smi_sample(struct smi_means *means, const struct smi_gpu *gpu);
void smi_sample_activity(struct smi_means *means, const struct smi_gpu *gpu);

maybe_real smi_mean(const struct smi_means *means, enum smi_figure figure);

#endif
