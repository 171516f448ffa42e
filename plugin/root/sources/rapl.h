/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The energy counters of Intel's and AMD's processors, through the kernel's powercap files. */
#ifndef SRECEIPT_PLUGIN_ROOT_SOURCES_RAPL_H
#define SRECEIPT_PLUGIN_ROOT_SOURCES_RAPL_H

#include <stddef.h>

#include "shared/core/util/maybe.h"

#define RAPL_MAX_ZONES 64

struct rapl_zone {
    char folder[32]; /* such as "intel-rapl:0:1" */
    bool is_memory;  /* else it is a package */
    int64_t range_uj;
    maybe_int counter_uj; /* as last read */
};

struct rapl {
    size_t count;
    struct rapl_zone zones[RAPL_MAX_ZONES];
};

/* Finds the zones of packages and of memory, and reads them once. Other zones are parts of those,
 * or hold them. */
void rapl_open(struct rapl *rapl, const char *sysfs);

struct rapl_energy {
    bool is_known;
    int64_t packages_uj;
    int64_t memory_uj;
};

/* The energy since the last reading, which was `elapsed_ms` ago. It is unknown if a counter cannot
 * be read, stands still, or may have wrapped more than once. */
struct rapl_energy rapl_read(struct rapl *rapl, const char *sysfs, int64_t elapsed_ms);

#endif
