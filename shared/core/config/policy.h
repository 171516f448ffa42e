/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The thresholds below which a receipt speaks of waste, the site's rates, and its help link. */
#ifndef SRECEIPT_SHARED_CORE_CONFIG_POLICY_H
#define SRECEIPT_SHARED_CORE_CONFIG_POLICY_H

#include "shared/core/util/maybe.h"

/* As in "$0.05" or "0.05EUR". */
struct price {
    maybe_real amount; /* of one billing unit for one hour */
    char prefix[8];
    char suffix[8];
};

/* What a site's job_submit or cli_filter demands, as its settings state it. */
struct site_floors {
    maybe_int mem_bytes; /* in whichever option asks for memory */
    maybe_int time_s;
    maybe_int cpus; /* of the whole job */
};

struct policy {
    int64_t min_elapsed_s; /* shorter runs get no note on waste */
    int64_t cpu_low_percent;
    int64_t gpu_low_percent;
    int64_t mem_low_percent;
    int64_t time_low_percent;
    struct price price;
    maybe_real co2_g_per_kwh;
    const char *help; /* NULL if the site has none */
};

#endif
