/* The thresholds below which a receipt speaks of waste, and the site's help link. */
#ifndef SRECEIPT_SHARED_CONFIG_POLICY_H
#define SRECEIPT_SHARED_CONFIG_POLICY_H

#include <stdint.h>

struct policy {
    int64_t min_elapsed_s; /* shorter runs get no note on waste */
    int64_t cpu_low_percent;
    int64_t gpu_low_percent;
    int64_t mem_low_percent;
    int64_t time_low_percent;
    const char *help; /* NULL if the site has none */
};

#endif
